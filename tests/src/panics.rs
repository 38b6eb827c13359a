//! Panics that a test means to cause, kept out of its output.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// The message of [`planned_panic`]. No panic whose message contains it is printed.
pub const PLANNED: &str = "planned panic";

thread_local! {
    static EXPECTING_PANIC: Cell<bool> = const { Cell::new(false) };
}

/// Panics with the `&'static str` [`PLANNED`].
pub fn planned_panic() -> ! {
    panic::panic_any(PLANNED)
}

/// Runs `body`, which must panic, and returns the message without printing it.
#[track_caller]
pub fn panic_message<T>(body: impl FnOnce() -> T) -> String {
    silence_planned_panics();
    let was_expecting = EXPECTING_PANIC.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    EXPECTING_PANIC.set(was_expecting);
    match outcome {
        Ok(_) => panic!("the call returned, but should have panicked"),
        Err(payload) => text_of(&*payload).to_owned(),
    }
}

pub(crate) fn silence_planned_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !EXPECTING_PANIC.get() && !text_of(info.payload()).contains(PLANNED) {
                print(info);
            }
        }));
    });
}

fn text_of(payload: &(dyn Any + Send)) -> &str {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or_default()
}

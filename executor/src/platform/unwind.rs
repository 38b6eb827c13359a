//! Containing panics.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) type Payload = Box<dyn Any + Send>;

/// Runs user code. Its state is the user's to keep consistent, as after a thread's panic.
#[inline(always)]
pub(crate) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Payload> {
    catch_unwind(AssertUnwindSafe(body))
}

/// Drops a value whose destructor may panic, even with a payload whose destructor panics.
pub(crate) fn discard<T>(value: T) {
    if let Err(payload) = catch(|| drop(value))
        && let Err(nested) = catch(|| drop(payload))
    {
        std::mem::forget(nested);
    }
}

/// Runs `action` when the result is dropped, also during unwinding.
pub(crate) fn defer(action: impl FnOnce()) -> impl Drop {
    struct Deferred<F: FnOnce()>(Option<F>);

    impl<F: FnOnce()> Drop for Deferred<F> {
        fn drop(&mut self) {
            if let Some(action) = self.0.take() {
                action();
            }
        }
    }

    Deferred(Some(action))
}

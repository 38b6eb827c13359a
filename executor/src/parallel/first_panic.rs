//! Keeping a job's panic until all the others have ended.

use crate::platform::{Mutex, Payload, catch, discard};

#[derive(Default)]
pub(super) struct FirstPanic(Mutex<Option<Payload>>);

impl FirstPanic {
    /// Runs `body`, and returns whether it ended without a panic.
    #[inline]
    pub(super) fn contain(&self, body: impl FnOnce()) -> bool {
        let Err(payload) = catch(body) else { return true };
        let mut first = self.0.lock();
        let later = if first.is_none() { first.replace(payload) } else { Some(payload) };
        drop(first);
        discard(later);
        false
    }

    pub(super) fn resume_or<R>(&self, result: R) -> R {
        let first = self.0.lock().take();
        match first {
            Some(payload) => resume(payload, result),
            None => result,
        }
    }
}

/// Drops `result` before unwinding starts, where a panic of its destructor would abort.
#[cold]
pub(super) fn resume<R>(payload: Payload, result: R) -> ! {
    discard(result);
    std::panic::resume_unwind(payload)
}

//! Locks, guards and panics.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) type Payload = Box<dyn Any + Send>;

/// Locks without regard to poison: no user code runs under this crate's locks.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Payload> {
    catch_unwind(AssertUnwindSafe(body))
}

/// Runs user code whose panic has nobody to go to. The panic hook has already shown it.
pub(crate) fn contain(body: impl FnOnce()) {
    let mut body = Some(body);
    contain_erased(&mut || {
        if let Some(body) = body.take() {
            body();
        }
    });
}

fn contain_erased(body: &mut dyn FnMut()) {
    if let Err(payload) = catch(body) {
        let _ = catch(|| drop(payload)).map_err(std::mem::forget);
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> Option<&str> {
    payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str))
}

/// Runs `action` when the result is dropped, also during unwinding.
pub(crate) fn on_exit<F: FnOnce()>(action: F) -> OnExit<F> {
    OnExit(Some(action))
}

pub(crate) struct OnExit<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for OnExit<F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

//! Why a task has no output.

use std::any::Any;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::error::TaskPanic;
use crate::platform::Payload;

/// A task panicked or was cancelled.
///
/// ```
/// use framebeat::prelude::*;
///
/// let error = Executor::new().block_on(async {
///     new_task().name("boss").spawn(async { panic!("out of mana") }).await.unwrap_err()
/// });
/// assert!(error.is_panic());
/// assert_eq!(error.to_string(), "task `boss` panicked: out of mana");
/// ```
pub struct JoinError(Option<Box<Panicked>>);

struct Panicked {
    panic: TaskPanic,
    /// The mutex is never locked; it makes the error `Sync`.
    payload: Mutex<Payload>,
}

impl JoinError {
    pub(crate) fn cancelled() -> Self {
        Self(None)
    }

    pub(crate) fn panicked(panic: TaskPanic, payload: Payload) -> Self {
        Self(Some(Box::new(Panicked { panic, payload: Mutex::new(payload) })))
    }

    /// Whether the task was aborted, or dropped with its group, module or executor.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the task panicked, in a poll or in its destructor.
    pub fn is_panic(&self) -> bool {
        self.0.is_some()
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Errors
    ///
    /// Returns `self` if the task was cancelled.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        let panicked = self.0.ok_or(Self(None))?;
        Ok(panicked.payload.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("`into_panic` needs a panic; check `is_panic` first")
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(panicked) => panicked.panic.fmt(f),
            None => f.write_str("the task was cancelled"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(panicked) => f.debug_tuple("JoinError::Panic").field(&panicked.panic).finish(),
            None => f.write_str("JoinError::Cancelled"),
        }
    }
}

impl std::error::Error for JoinError {}

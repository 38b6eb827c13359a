//! Why a task has no output.

use std::any::Any;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

use crate::support::{Payload, lock, panic_message};

use super::Id;

/// A task panicked or was cancelled.
pub struct JoinError {
    id: Id,
    /// The mutex makes the error `Sync`.
    panic: Option<Box<Mutex<Payload>>>,
}

impl JoinError {
    pub(super) fn cancelled(id: Id) -> Self {
        Self { id, panic: None }
    }

    pub(super) fn panicked(id: Id, payload: Payload) -> Self {
        Self { id, panic: Some(Box::new(Mutex::new(payload))) }
    }

    /// Whether the task was aborted, or dropped with its runtime, set or group.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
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

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Errors
    ///
    /// Returns `self` if the task was cancelled.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        let payload = self.panic.ok_or(Self::cancelled(self.id))?;
        Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.id
    }

    pub(super) fn message(&self) -> Option<String> {
        panic_message(&**lock(self.panic.as_ref()?)).map(str::to_owned)
    }
}

// Both forms are tokio's, because logs are searched for them.
impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = if self.is_panic() { "panicked" } else { "was cancelled" };
        write!(f, "task {} {end}", self.id)?;
        self.message().map_or(Ok(()), |message| write!(f, " with message {message:?}"))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cancelled() {
            return write!(f, "JoinError::Cancelled({:?})", self.id);
        }
        let message = self.message().map(|message| format!("{message:?}, "));
        write!(f, "JoinError::Panic({:?}, {}...)", self.id, message.unwrap_or_default())
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error.to_string())
    }
}

//! What can go wrong.

use std::any::Any;
use std::sync::Arc;

/// Why an operation of the executor failed.
///
/// ```
/// use framebeat::{Error, Executor};
///
/// let error = Executor::<()>::builder().frame_rate(0.0).build().unwrap_err();
/// assert!(matches!(error, Error::InvalidSetting { setting: "frame_rate", .. }));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("invalid {setting}: {reason}")]
    #[non_exhaustive]
    InvalidSetting {
        /// The name of the method that set it.
        setting: &'static str,
        /// The value, and what it should have been.
        reason: String,
    },
    /// The operating system refused a thread.
    #[error("cannot start thread `{name}`: {cause}")]
    #[non_exhaustive]
    Thread {
        /// The thread's name.
        name: String,
        /// What the operating system said.
        cause: Arc<std::io::Error>,
    },
    /// A [`Local`](crate::Local) was used inside its own `with`.
    #[error(
        "`{state}` is already borrowed: `with` was called inside `with`; \
         pass on the reference that the outer call has"
    )]
    #[non_exhaustive]
    StateBorrowed {
        /// The state's type.
        state: &'static str,
    },
    /// The world was used while the host has it.
    #[error(
        "the world `{state}` is not lent just now; \
         use it from a task, during `tick`, `run`, `advance`, `pump` or `shutdown`"
    )]
    #[non_exhaustive]
    StateNotLent {
        /// The world's type.
        state: &'static str,
    },
    /// A [`Local`](crate::Local) outlived its state.
    #[error(
        "`{state}` is gone: its module has stopped or its executor was dropped; \
         use `try_with` in code that can run that late"
    )]
    #[non_exhaustive]
    StateGone {
        /// The state's type.
        state: &'static str,
    },
    /// A module's constructor failed or panicked.
    #[error("module `{name}` failed to start: {cause}")]
    #[non_exhaustive]
    ModuleStart {
        /// The module's name.
        name: String,
        /// The constructor's error, or its panic message.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// The executor has shut down.
    #[error("the executor has shut down")]
    Stopped,
    /// A task panicked under [`PanicPolicy::Fail`](crate::PanicPolicy::Fail).
    #[error(transparent)]
    TaskPanicked(TaskPanic),
    /// The error given to [`Handle::fail`](crate::Handle::fail).
    #[error("the executor failed: {0}")]
    Failed(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn invalid(setting: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidSetting { setting, reason: reason.into() }
    }
}

/// A panic that the executor caught, as [`FrameReport::panics`](crate::FrameReport::panics)
/// lists it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("task `{task}` panicked: {message}")]
#[non_exhaustive]
pub struct TaskPanic {
    /// The task's name or, if it has none, where it was spawned.
    pub task: String,
    /// The panic's message.
    pub message: String,
}

impl TaskPanic {
    pub(crate) fn new(task: String, payload: &(dyn Any + Send)) -> Self {
        Self { task, message: panic_message(payload).to_owned() }
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let literal = payload.downcast_ref::<&str>().copied();
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    literal.or_else(formatted).unwrap_or("(the payload is not text)")
}

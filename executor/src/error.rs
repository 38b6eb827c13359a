//! What can go wrong.

use std::any::Any;
use std::fmt;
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
    /// Nodes of a [`Graph`](crate::Graph) wait for each other.
    #[error(
        "the graph has a cycle, in which each node waits for the next: {}",
        listed(quoted(nodes))
    )]
    #[non_exhaustive]
    GraphCycle {
        /// The names of the nodes of one cycle. Each waits for the next, and the last for the first.
        nodes: Vec<String>,
    },
    /// Nodes of a [`Graph`](crate::Graph) panicked or were cancelled.
    #[error("the graph failed: {}; skipped: {}", listed(failed.iter()), listed(quoted(skipped)))]
    #[non_exhaustive]
    GraphFailed {
        /// The nodes that failed, in the order in which they were added.
        failed: Vec<NodeFailure>,
        /// The names of the nodes that did not run because of them, in the same order.
        skipped: Vec<String>,
    },
    /// The executor has shut down.
    #[error("the executor has shut down")]
    Stopped,
    /// A task panicked under [`PanicPolicy::Fail`](crate::PanicPolicy::Fail).
    #[error(transparent)]
    TaskPanicked(TaskPanic),
    /// A host that runs the phases itself made a call out of order. The call did nothing.
    #[error("`{call}` was called out of order; the next call must be {expected}")]
    #[non_exhaustive]
    OutOfOrder {
        /// The call, with its phase if it has one.
        call: String,
        /// The calls that could have come instead.
        expected: String,
    },
    /// The error given to [`Handle::fail`](crate::Handle::fail).
    #[error("the executor failed: {0}")]
    Failed(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn invalid(setting: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidSetting { setting, reason: reason.into() }
    }
}

pub(crate) fn quoted(names: &[String]) -> impl ExactSizeIterator<Item = String> {
    names.iter().map(|name| format!("`{name}`"))
}

/// A list for a message, cut short if it is long.
pub(crate) fn listed(items: impl ExactSizeIterator<Item: ToString>) -> String {
    const SHOWN: usize = 16;
    let count = items.len();
    let shown = Vec::from_iter(items.take(SHOWN).map(|item| item.to_string())).join(", ");
    match count {
        0 => "none".to_owned(),
        1..=SHOWN => shown,
        _ => format!("{shown} and {} more", count - SHOWN),
    }
}

/// A node that failed, as [`Error::GraphFailed`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeFailure {
    /// The node's name.
    pub node: String,
    /// The panic's message, or `None` if the node was cancelled with its group, module or executor.
    pub panic: Option<String>,
}

impl fmt::Display for NodeFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.panic {
            Some(message) => write!(f, "node `{}` panicked: {message}", self.node),
            None => write!(f, "node `{}` was cancelled", self.node),
        }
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

/// A task that was not done by its [deadline](crate::TaskBuilder::deadline), as
/// [`FrameReport::missed_deadlines`](crate::FrameReport::missed_deadlines) lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissedDeadline {
    /// The task's name or, if it has none, where it was spawned.
    pub task: String,
    /// How long after the deadline it ended, or was first found to be unfinished.
    pub late: std::time::Duration,
}

//! The lifecycle's state, and the record of what has gone wrong.

use std::sync::Weak;

use concurrent_queue::ConcurrentQueue;

use crate::error::Error;
use crate::platform::AtomicWaker;

/// Where an executor is in its life.
///
/// `Created → Running ⇄ Paused → Stopping → Stopped`, or `Failed` from any state but `Stopped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LifecycleState {
    /// Built, but not yet driven. Workers already run the tasks that are spawned.
    #[default]
    Created,
    /// Polling tasks.
    Running,
    /// Polling only `main` and `while_paused` tasks. Game time stands still.
    Paused,
    /// Shutting down, while the tasks that listen clean up.
    Stopping,
    /// Shut down.
    Stopped,
    /// Ended by an error, which [`ShutdownReport::failure`](crate::ShutdownReport::failure) holds.
    Failed,
}

impl LifecycleState {
    /// Whether the executor has stopped or failed. No change follows.
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Stopped | Self::Failed)
    }

    /// Whether shutdown has been asked for, or is over.
    pub const fn is_ending(self) -> bool {
        matches!(self, Self::Stopping) || self.is_final()
    }
}

/// What a panic in a task does to the executor. Either way it becomes the task's `JoinError`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PanicPolicy {
    /// Report it in the next [`FrameReport`](crate::FrameReport), and go on.
    #[default]
    Continue,
    /// Report it, and fail the executor with [`Error::TaskPanicked`].
    Fail,
}

#[derive(Default)]
pub(crate) struct Status {
    pub(crate) state: LifecycleState,
    pub(crate) failure: Option<Error>,
    pub(crate) subscribers: Vec<Weak<Subscriber>>,
}

/// The changes that one lifecycle stream has yet to yield. They are pushed under the status's
/// lock, which keeps them in order, and the waker is woken outside it.
pub(crate) struct Subscriber {
    pub(crate) changes: ConcurrentQueue<LifecycleState>,
    pub(crate) waker: AtomicWaker,
}

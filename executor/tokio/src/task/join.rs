//! Awaiting and aborting a task.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::local_queue::LocalTask;
use super::outcome::Outcome;
use super::{Id, JoinError, coop};

/// Awaits a task's result. Dropping it detaches the task, which runs on.
///
/// ```
/// # use framebeat_tokio as tokio;
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let endless = tokio::spawn(std::future::pending::<()>());
/// endless.abort();
/// assert!(endless.await.unwrap_err().is_cancelled());
/// # }
/// ```
pub struct JoinHandle<T> {
    pub(super) outcome: Arc<Outcome<T>>,
    control: Control<T>,
}

/// The type of the output, forgotten.
trait Progress: Send + Sync {
    fn is_finished(&self) -> bool;
}

impl<T: Send> Progress for Outcome<T> {
    fn is_finished(&self) -> bool {
        self.is_finished()
    }
}

/// Only a spawn knows that the output is `Send`, so it leaves this behind.
type Erase<T> = fn(Arc<Outcome<T>>) -> Arc<dyn Progress>;

#[derive(Clone)]
pub(super) enum Abort {
    Executor(framebeat::AbortHandle),
    Blocking(real_tokio::task::AbortHandle),
    /// The task was cancelled at its spawn.
    Needless,
}

impl Abort {
    fn abort(&self) {
        match self {
            Self::Executor(task) => task.abort(),
            Self::Blocking(task) => task.abort(),
            Self::Needless => {}
        }
    }
}

enum Control<T> {
    Shared(Abort, Erase<T>),
    Local(Arc<LocalTask>),
}

impl<T> JoinHandle<T> {
    pub(super) fn shared(outcome: Arc<Outcome<T>>, task: Abort) -> Self
    where
        T: Send + 'static,
    {
        Self { outcome, control: Control::Shared(task, |outcome| outcome) }
    }

    pub(super) fn local(outcome: Arc<Outcome<T>>, task: Arc<LocalTask>) -> Self {
        Self { outcome, control: Control::Local(task) }
    }

    /// Cancels the task at its next await. Await the handle to know when its future has been
    /// dropped. A task that has ended keeps its result, and so does a blocking closure that has
    /// started.
    pub fn abort(&self) {
        match &self.control {
            Control::Shared(task, _) => task.abort(),
            Control::Local(task) => task.abort(),
        }
    }

    /// Whether the task has ended and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.outcome.is_finished()
    }

    /// A handle that can abort the task, but not await it.
    #[must_use = "the handle aborts nothing by itself"]
    pub fn abort_handle(&self) -> AbortHandle {
        let target = match &self.control {
            Control::Shared(task, erase) => {
                Target::Shared(task.clone(), erase(self.outcome.clone()))
            }
            Control::Local(task) => Target::Local(task.clone()),
        };
        AbortHandle { id: self.id(), target }
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.outcome.id
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let budget = ready!(coop::poll_proceed(cx));
        if self.outcome.watch(cx.waker()) {
            return Poll::Pending;
        }
        budget.made_progress();
        Poll::Ready(self.outcome.claim().expect("a `JoinHandle` was polled after it had ended"))
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        self.outcome.detach();
    }
}

impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).finish()
    }
}

/// Aborts a task from anywhere. Dropping it does nothing to the task.
#[derive(Clone)]
pub struct AbortHandle {
    id: Id,
    target: Target,
}

#[derive(Clone)]
enum Target {
    Shared(Abort, Arc<dyn Progress>),
    Local(Arc<LocalTask>),
}

impl AbortHandle {
    /// As [`JoinHandle::abort`].
    pub fn abort(&self) {
        match &self.target {
            Target::Shared(task, _) => task.abort(),
            Target::Local(task) => task.abort(),
        }
    }

    /// As [`JoinHandle::is_finished`].
    pub fn is_finished(&self) -> bool {
        match &self.target {
            Target::Shared(_, progress) => progress.is_finished(),
            Target::Local(task) => task.is_finished(),
        }
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.id
    }
}

impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle").field("id", &self.id).finish()
    }
}

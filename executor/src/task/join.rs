//! Awaiting and aborting a task.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::runtime::observe::{Awaited, Note};
use crate::runtime::task::{Flags, Follower, ItemOutput, Output, Target, TaskRef, is_task_waker};
use crate::runtime::{running, threads};

use super::JoinError;

/// Awaits a task's result. Dropping it detaches the task, which runs on.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     assert_eq!(spawn(async { 6 * 7 }).await.unwrap(), 42);
///
///     let endless = spawn(std::future::pending::<()>());
///     endless.abort();
///     assert!(endless.await.unwrap_err().is_cancelled());
/// });
/// ```
pub struct JoinHandle<T>(Output<T>, Note);

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn new(output: Output<T>) -> Self {
        Self(output, Note::default())
    }

    pub(crate) fn of_item(item: ItemOutput<T>) -> Self {
        Self::new(Output::of_item(item))
    }

    /// Cancels the task, without blocking or running any of its code.
    ///
    /// A poll that has started finishes, and no other starts. The future is dropped soon after, on
    /// a thread that may poll it; await the handle to know when. A task that has ended keeps its
    /// result.
    pub fn abort(&self) {
        self.abort_handle().abort();
    }

    /// A handle that can abort the task, but not await it.
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.0.target())
    }

    /// Whether the task has ended and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.is_ready()
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(output, note) = &mut *self;
        let polled = if is_task_waker(cx.waker()) || output.is_ready() {
            output.poll(cx)
        } else {
            let waker = output.describe(|_, core| threads::contain_waker(core, cx.waker()));
            output.poll(&mut Context::from_waker(&waker))
        };
        if polled.is_pending() && is_exempt_task_running() {
            exempt(output.target());
        }
        note.follow(polled, Location::caller(), || output.either(Awaited::Task, Awaited::Item))
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        // The note knows the task by its address, which is free once the handle has let go.
        self.1.take_back();
    }
}

#[inline]
fn is_exempt_task_running() -> bool {
    let is_exempt =
        |task: Option<&TaskRef>| task.is_some_and(|task| task.flags().any(Flags::EXEMPT));
    running(|thread| thread.is_some_and(|thread| thread.poller.with_task(is_exempt)))
}

/// A save that waits for a paused task also waits for the task that this awaits, and for those before
/// that one in its ordered queue.
#[cold]
fn exempt(target: Target) {
    let task = match target {
        Target::Task(task) => Some(task),
        Target::Item(item) => {
            item.mark_wanted();
            item.owner().runner()
        }
        Target::Ended => None,
    };
    let Some(task) = task else { return };
    let line = task.follower().filter(|_| task.flags().is_parked());
    let before = line.map(|line| line.tasks_before(task.id())).unwrap_or_default();
    before.iter().filter_map(|task| task.follower()).for_each(Follower::want_all_items);
    // The last goes first, so that none is started before it is exempt.
    for task in std::iter::once(&task).chain(before.iter().rev()) {
        if task.scope().core().groups.exempt(task) {
            threads::wake(task);
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("task", &self.0.describe(|label, _| label()))
            .field("is_finished", &self.is_finished())
            .finish()
    }
}

/// Aborts a task from anywhere. It comes from [`JoinHandle::abort_handle`].
#[derive(Clone)]
pub struct AbortHandle(Target);

impl AbortHandle {
    /// As [`JoinHandle::abort`].
    pub fn abort(&self) {
        match &self.0 {
            Target::Task(task) => threads::abort(task),
            Target::Item(item) => item.abort(),
            Target::Ended => {}
        }
    }

    /// Whether the task's future has been dropped.
    pub fn is_finished(&self) -> bool {
        match &self.0 {
            Target::Task(task) => task.has_ended(),
            Target::Item(item) => item.has_ended(),
            Target::Ended => true,
        }
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = match &self.0 {
            Target::Task(task) => task.label(),
            Target::Item(item) => item.owner().site().to_string(),
            Target::Ended => "ended".to_owned(),
        };
        f.debug_tuple("AbortHandle").field(&label).finish()
    }
}

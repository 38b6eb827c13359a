//! Awaiting and aborting a task.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::runtime::task::{Flags, Output, TaskRef, is_task_waker};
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
pub struct JoinHandle<T>(pub(super) Output<T>);

impl<T> JoinHandle<T> {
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
        AbortHandle(self.0.task())
    }

    /// Whether the task has ended and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.is_ready()
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let output = &mut self.0;
        let polled = if is_task_waker(cx.waker()) || output.is_ready() {
            output.poll(cx)
        } else {
            let waker = threads::contain_waker(output.header().scope().core(), cx.waker());
            output.poll(&mut Context::from_waker(&waker))
        };
        if polled.is_pending() && is_exempt_task_running() {
            output.task().inspect(exempt);
        }
        polled
    }
}

#[inline]
fn is_exempt_task_running() -> bool {
    let is_exempt =
        |task: Option<&TaskRef>| task.is_some_and(|task| task.flags().any(Flags::EXEMPT));
    running(|thread| thread.is_some_and(|thread| thread.poller.with_task(is_exempt)))
}

/// A save that waits for a paused task also waits for the tasks that this awaits.
#[cold]
fn exempt(task: &TaskRef) {
    if task.scope().core().groups.exempt(task) {
        threads::wake(task);
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("task", &self.0.header().label())
            .field("is_finished", &self.is_finished())
            .finish()
    }
}

/// Aborts a task from anywhere. It comes from [`JoinHandle::abort_handle`].
#[derive(Clone)]
pub struct AbortHandle(Option<TaskRef>);

impl AbortHandle {
    /// As [`JoinHandle::abort`].
    pub fn abort(&self) {
        self.0.iter().for_each(threads::abort);
    }

    /// Whether the task's future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(|task| task.has_ended())
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AbortHandle")
            .field(&self.0.as_ref().map_or_else(|| "ended".into(), |task| task.label()))
            .finish()
    }
}

//! Awaiting and aborting a task.
#![allow(unsafe_code)]

use std::fmt;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::{Context, Poll};

use async_task::Task;

use crate::context::{Flags, Header, TaskPtr, TaskRef};
use crate::scheduler;

use super::JoinError;
use super::harness::Outcome;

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
pub struct JoinHandle<T> {
    task: ManuallyDrop<Task<Outcome<T>, Header>>,
    ptr: TaskPtr,
}

impl<T> JoinHandle<T> {
    /// # Safety
    ///
    /// `ptr` is the address of `task`.
    #[inline]
    pub(super) unsafe fn new(task: Task<Outcome<T>, Header>, ptr: TaskPtr) -> Self {
        Self { task: ManuallyDrop::new(task), ptr }
    }

    fn with_task<R>(&self, body: impl FnOnce(&TaskRef) -> R) -> R {
        // SAFETY: `self.task` keeps the task allocated.
        body(&*unsafe { self.ptr.borrow() })
    }

    /// Cancels the task, without blocking or running any of its code.
    ///
    /// A poll that has started finishes, and no other starts. The future is dropped soon after, on
    /// a thread that may poll it; await the handle to know when. A task that has ended keeps its
    /// result.
    pub fn abort(&self) {
        self.with_task(scheduler::abort);
    }

    /// A handle that can abort the task, but not await it.
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.with_task(TaskRef::clone))
    }

    /// Whether the task has ended and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.task.is_finished()
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let task = &mut *self.task;
        if scheduler::is_task_waker(cx.waker()) || task.is_finished() {
            return Pin::new(task).poll(cx).map(Outcome::claim);
        }
        let waker = scheduler::contain_waker(&task.metadata().scope.core, cx.waker());
        Pin::new(task).poll(&mut Context::from_waker(&waker)).map(Outcome::claim)
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::take(&mut self.task) }.detach();
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("task", &self.task.metadata().label())
            .field("is_finished", &self.is_finished())
            .finish()
    }
}

/// Aborts a task from anywhere. It comes from [`JoinHandle::abort_handle`].
#[derive(Clone)]
pub struct AbortHandle(TaskRef);

impl AbortHandle {
    /// As [`JoinHandle::abort`].
    pub fn abort(&self) {
        scheduler::abort(&self.0);
    }

    /// Whether the task's future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.flags().any(Flags::DONE)
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AbortHandle").field(&self.0.label()).finish()
    }
}

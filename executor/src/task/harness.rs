//! The future that async-task sees: the user's, wrapped so that no panic gets out.
//!
//! async-task aborts the process if a future's destructor or an unclaimed output's panics. The
//! harness drops the future itself, inside a poll, and wraps the output.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::context::{TaskPtr, TaskRef, ThreadContext, running};
use crate::error::TaskPanic;
use crate::platform::{Payload, catch, discard};
use crate::scheduler::{self, Verdict};

use super::JoinError;

/// Only async-task polls it, and always until it is ready, since a `Runnable` is never dropped and
/// a pending task is kept by its scope. So the future is dropped exactly once, in [`Self::end`].
pub(super) struct Harness<F>(ManuallyDrop<F>);

impl<F: Future> Harness<F> {
    /// # Safety
    ///
    /// The result is spawned with async-task, with a `Header` as its metadata, and polled by
    /// nothing else.
    #[inline]
    pub(super) unsafe fn new(future: F) -> Self {
        Self(ManuallyDrop::new(future))
    }

    /// # Safety
    ///
    /// The future is not used again.
    unsafe fn end(
        &mut self,
        task: &TaskRef,
        thread: Option<&ThreadContext>,
        mut result: Result<F::Output, JoinError>,
    ) -> Poll<Outcome<F::Output>> {
        // SAFETY: the caller's promise; it is dropped in place, as its pinning requires.
        let drop_future = || catch(|| unsafe { ManuallyDrop::drop(&mut self.0) });
        if let Err(payload) = as_task(thread, task, drop_future) {
            let error = caught(task, payload);
            // The first panic is the one to hand on.
            let lost = match &result {
                Err(first) if first.is_panic() => Err(error),
                _ => std::mem::replace(&mut result, Err(error)),
            };
            drop(Outcome::new(task, lost));
        }
        scheduler::retire(task, thread);
        Poll::Ready(Outcome::new(task, result))
    }
}

impl<F: Future> Future for Harness<F> {
    type Output = Outcome<F::Output>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: by `new`'s contract this is async-task's waker for this task, which the
        // `Runnable` that is being run keeps allocated.
        let task = &*unsafe { TaskPtr::from_ptr(cx.waker().data()).borrow() };
        // SAFETY: the future is not moved.
        let this = unsafe { self.get_unchecked_mut() };

        running(|thread| {
            // A task runs outside its executor's loops only to be cancelled in place.
            let (verdict, thread) = match thread {
                Some(own) if !scheduler::needs_admission(task, own) => (Verdict::Poll, thread),
                Some(own) if Arc::ptr_eq(&own.core, &task.scope.core) => {
                    (scheduler::admit(task, own), thread)
                }
                _ => (Verdict::Cancel, None),
            };
            let polled = match verdict {
                Verdict::Poll => {
                    // SAFETY: it is pinned as `self` is, and not dropped until `end`.
                    let future = unsafe { Pin::new_unchecked(&mut *this.0) };
                    let poll = |waker: &_| future.poll(&mut Context::from_waker(waker));
                    match as_task(thread, task, || catch(|| scheduler::task_waker(task, poll))) {
                        Ok(polled) => polled.map(Ok),
                        Err(payload) => Poll::Ready(Err(caught(task, payload))),
                    }
                }
                Verdict::Hold => Poll::Pending,
                Verdict::Cancel => Poll::Ready(Err(JoinError::cancelled())),
            };
            let Poll::Ready(result) = polled else {
                scheduler::stays_pending(task);
                return Poll::Pending;
            };
            // SAFETY: async-task does not poll a future that has returned `Ready`.
            unsafe { this.end(task, thread, result) }
        })
    }
}

#[inline(always)]
fn as_task<R>(thread: Option<&ThreadContext>, task: &TaskRef, body: impl FnOnce() -> R) -> R {
    match thread {
        Some(thread) => thread.as_task(task, body),
        None => body(),
    }
}

#[cold]
fn caught(task: &TaskRef, payload: Payload) -> JoinError {
    let panic = TaskPanic::new(task.label(), &*payload);
    scheduler::report_panic(&task.scope.core, panic.clone());
    JoinError::panicked(panic, payload)
}

/// A task's result. If nobody claims it, a panic in its destructor is reported as the task's.
pub(super) struct Outcome<T> {
    result: Option<Result<T, JoinError>>,
    /// Present if the value has a destructor. It makes no cycle: async-task drops an output when
    /// the handle goes, not when the last reference does.
    task: Option<TaskRef>,
}

impl<T> Outcome<T> {
    #[inline]
    fn new(task: &TaskRef, result: Result<T, JoinError>) -> Self {
        Self { result: Some(result), task: std::mem::needs_drop::<T>().then(|| task.clone()) }
    }

    #[inline]
    pub(super) fn claim(mut self) -> Result<T, JoinError> {
        self.result.take().expect("an outcome holds its result until it is claimed")
    }
}

impl<T> Drop for Outcome<T> {
    #[inline]
    fn drop(&mut self) {
        match (self.result.take(), &self.task) {
            (Some(Ok(value)), Some(task)) => {
                if let Err(payload) = catch(|| drop(value)) {
                    discard(caught(task, payload));
                }
            }
            (Some(Err(error)), _) => discard(error),
            _ => {}
        }
    }
}

//! The future that async-task sees: the user's, wrapped so that no panic gets out.
//!
//! async-task aborts the process if a future's destructor or an unclaimed output's panics. The
//! harness drops the future itself, inside a poll, and wraps the output.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::context::{Place, TaskPtr, TaskRef, ThreadContext, running};
use crate::error::TaskPanic;
use crate::platform::{HAS_THREADS, Payload, catch, discard};
use crate::scheduler::{self, Verdict};

use super::JoinError;

const NO_BLOCKING_THREAD: &str = "`spawn_blocking` cannot run, as this platform has no threads; \
                                  use a background task that awaits `checkpoint`";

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

    /// `polled` is `None` if the task is cancelled.
    ///
    /// # Safety
    ///
    /// The future is not used again.
    #[inline(never)]
    unsafe fn end(
        &mut self,
        task: &TaskRef,
        thread: Option<&ThreadContext>,
        polled: Option<Result<F::Output, Payload>>,
    ) -> Poll<Outcome<F::Output>> {
        let mut result = match polled {
            Some(result) => result.map_err(|payload| caught(task, payload)),
            // A real panic would end the program there, as nothing unwinds.
            None if !HAS_THREADS && task.traits.place() == Place::Blocking => {
                Err(caught(task, Box::new(NO_BLOCKING_THREAD)))
            }
            None => Err(JoinError::cancelled()),
        };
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

        running(
            #[inline(always)]
            |thread| {
                let thread = match thread {
                    Some(thread) if !scheduler::needs_admission(task, thread) => thread,
                    _ => match admit(task, thread) {
                        (Verdict::Poll, Some(thread)) => thread,
                        (Verdict::Hold, _) => return stay_pending(task),
                        // SAFETY: async-task does not poll a future that has returned `Ready`.
                        (_, thread) => return unsafe { this.end(task, thread, None) },
                    },
                };
                // SAFETY: it is pinned as `self` is, and not dropped until `end`.
                let future = unsafe { Pin::new_unchecked(&mut *this.0) };
                let polled = thread.as_outermost_task(
                    task,
                    #[inline(always)]
                    || {
                        let waker = scheduler::task_waker(task);
                        catch(
                            #[inline(always)]
                            || future.poll(&mut Context::from_waker(&waker)),
                        )
                    },
                );
                let result = match polled {
                    Ok(Poll::Pending) => return stay_pending(task),
                    Ok(Poll::Ready(output)) => Ok(output),
                    Err(payload) => Err(payload),
                };
                // SAFETY: as for the `end` above.
                unsafe { this.end(task, Some(thread), Some(result)) }
            },
        )
    }
}

/// Also returns `thread`, if that is of the task's executor. A task runs outside its executor's
/// loops, or inside another task, only to be cancelled in place.
#[cold]
fn admit<'a>(
    task: &TaskRef,
    thread: Option<&'a ThreadContext>,
) -> (Verdict, Option<&'a ThreadContext>) {
    let thread = thread.filter(|thread| Arc::ptr_eq(&thread.core, &task.scope.core));
    (thread.map_or(Verdict::Cancel, |thread| scheduler::admit(task, thread)), thread)
}

#[inline(always)]
fn stay_pending<T>(task: &TaskRef) -> Poll<T> {
    scheduler::stays_pending(task);
    Poll::Pending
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

//! Polling a task's future where async-task keeps it, so that no panic gets out.
//!
//! async-task's `run` costs four atomic operations a wake, and aborts the process if a destructor
//! panics. So it is used only for the first poll, which checks where the future lies, and to hand
//! over the output. Every poll goes through the task's schedule function, which async-task calls
//! with no atomic operation at all. The harness drops the future itself, and wraps the output.
#![allow(unsafe_code)]

use std::marker::PhantomPinned;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_task::ScheduleInfo;

use crate::context::{Flags, Header, Place, TaskPtr, TaskRef, ThreadContext, running};
use crate::error::TaskPanic;
use crate::platform::{HAS_THREADS, Payload, catch, discard};
use crate::scheduler::{self, Verdict};

use super::JoinError;

const NO_BLOCKING_THREAD: &str = "`spawn_blocking` cannot run, as this platform has no threads; \
                                  use a background task that awaits `checkpoint`";

/// It holds the future until `Flags::DONE`, and then the outcome.
///
/// A task is always polled until it ends, since a `Runnable` is never dropped and a pending task is
/// kept by its scope. So the future is dropped exactly once, in [`Self::end`].
#[repr(C)]
pub(super) union Harness<F: Future> {
    future: ManuallyDrop<F>,
    outcome: ManuallyDrop<Outcome<F::Output>>,
    /// So that async-task's `&mut` allows the access through the task's pointer.
    _pinned: PhantomPinned,
}

impl<F: Future> Harness<F> {
    /// # Safety
    ///
    /// The result is spawned with async-task, with a `Header` as its metadata and
    /// [`Self::schedule`] as its schedule function, and is run only by `Runnable::run`.
    #[inline]
    pub(super) unsafe fn new(future: F) -> Self {
        Self { future: ManuallyDrop::new(future) }
    }

    /// Where async-task puts a future: straight after the metadata.
    #[inline(always)]
    fn of(task: &TaskRef) -> *mut Self {
        let start = task.ptr().as_ptr().cast::<Self>().cast_mut();
        let header_end = std::ptr::from_ref::<Header>(task).addr() + size_of::<Header>();
        start.wrapping_byte_add((header_end - start.addr()).next_multiple_of(align_of::<Self>()))
    }

    /// Polls the task once, unless async-task is handing its `Runnable` back after the first poll.
    ///
    /// # Safety
    ///
    /// `raw` is of a task that is made of a `Self`, and the caller holds that task's claim.
    #[inline(always)]
    pub(super) unsafe fn schedule(raw: async_task::Runnable<Header>, info: ScheduleInfo) {
        // SAFETY: the reference of the `Runnable` is kept until the task has ended.
        let task = &*unsafe { TaskPtr::from_ptr(raw.into_raw().as_ptr()).borrow() };
        if info.woken_while_running {
            return;
        }
        let polled = running(
            #[inline(always)]
            // SAFETY: the task has not ended, and its first poll has checked `of`.
            |thread| unsafe { Self::poll_future(task, thread) },
        );
        // The first poll is inside `run` already.
        if polled.is_ready() && task.flags().any(Flags::STARTED) {
            // SAFETY: this is the last use of the `Runnable`, and of `task`.
            ManuallyDrop::into_inner(unsafe { task.ptr().view() }).run();
        }
    }

    /// # Safety
    ///
    /// [`Self::of`] gives the task's harness, which holds the future and is the caller's alone.
    #[inline(always)]
    unsafe fn poll_future(task: &TaskRef, thread: Option<&ThreadContext>) -> Poll<()> {
        let thread = match thread {
            Some(thread) if !scheduler::needs_admission(task, thread) => thread,
            _ => match admit(task, thread) {
                (Verdict::Poll, Some(thread)) => thread,
                (Verdict::Hold, _) => return stay_pending(task),
                // SAFETY: the caller's promise.
                (_, thread) => return unsafe { Self::end(task, thread, None) },
            },
        };
        // SAFETY: the caller's promise. A task's memory never moves.
        let future = unsafe { Pin::new_unchecked(&mut *Self::future(task)) };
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
        // SAFETY: the caller's promise.
        unsafe { Self::end(task, Some(thread), Some(result)) }
    }

    #[inline(always)]
    fn future(task: &TaskRef) -> *mut F {
        Self::of(task).cast()
    }

    /// Replaces the future with the outcome. `polled` is `None` if the task is cancelled.
    ///
    /// # Safety
    ///
    /// As for [`Self::poll_future`].
    #[inline(never)]
    unsafe fn end(
        task: &TaskRef,
        thread: Option<&ThreadContext>,
        polled: Option<Result<F::Output, Payload>>,
    ) -> Poll<()> {
        let mut result = match polled {
            Some(result) => result.map_err(|payload| caught(task, payload)),
            // A real panic would end the program there, as nothing unwinds.
            None if !HAS_THREADS && task.traits.place() == Place::Blocking => {
                Err(caught(task, Box::new(NO_BLOCKING_THREAD)))
            }
            None => Err(JoinError::cancelled()),
        };
        // SAFETY: the caller's promise; it is dropped in place, as its pinning requires.
        let drop_future = || catch(|| unsafe { Self::future(task).drop_in_place() });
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
        let outcome = ManuallyDrop::new(Outcome::new(task, result));
        // SAFETY: the caller's promise.
        unsafe { Self::of(task).write(Self { outcome }) };
        Poll::Ready(())
    }
}

impl<F: Future> Future for Harness<F> {
    type Output = Outcome<F::Output>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: by `new`'s contract this is async-task's waker for this task, which the
        // `Runnable` that is being run keeps allocated.
        let task = &*unsafe { TaskPtr::from_ptr(cx.waker().data()).borrow() };
        assert!(std::ptr::eq(&*self, Self::of(task)), "async-task has changed its layout");
        if !task.flags().any(Flags::STARTED) {
            // SAFETY: as above; the schedule function leaves the reference as it is.
            ManuallyDrop::into_inner(unsafe { task.ptr().view() }).schedule();
            if !task.flags().any(Flags::DONE) {
                task.set(Flags::STARTED);
                // This has async-task hand its `Runnable` back, for good.
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
        // SAFETY: the task has ended, and async-task does not poll again after `Ready`.
        Poll::Ready(unsafe { Self::of(task).cast::<Outcome<F::Output>>().read() })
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

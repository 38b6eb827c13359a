//! Running two closures, perhaps side by side.
//!
//! Offering every second closure would make fine recursion pay for a lock per call. So a `join`
//! only links a [`Fork`] into a list on its own thread. A few of the oldest forks, which stand for
//! the most work, are kept on offer, and each `join` tops them up as helpers take them.
#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, UnsafeCell};
use std::ptr::NonNull;

use crate::context::{Current, Job, JobBody, TaskPtr, TaskRef, ThreadContext, current};
use crate::platform::atomic::Ordering;
use crate::platform::{Payload, catch};
use crate::scheduler;

use super::first_panic::resume;

/// Runs `a` on this thread, and `b` on another if one is free in time, and returns both results.
///
/// It is cheap enough to call at every node of a recursion.
///
/// # Panics
///
/// If either closure does, once both have ended. If both do, it is `a`'s panic.
///
/// ```
/// # use framebeat::prelude::*;
/// fn sum(values: &[u64]) -> u64 {
///     if values.len() <= 100 {
///         return values.iter().sum();
///     }
///     let (left, right) = values.split_at(values.len() / 2);
///     let (left, right) = parallel::join(|| sum(left), || sum(right));
///     left + right
/// }
///
/// let exec = Executor::new();
/// let _entered = exec.handle().enter();
/// assert_eq!(sum(&Vec::from_iter(1..=1000)), 500_500);
/// ```
#[inline]
#[track_caller]
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    let second = Second(UnsafeCell::new(Progress::Waiting(b)));
    let a = current("parallel::join", |current| {
        let task = current.task.map(TaskRef::ptr);
        let fork = Fork { body: &second, task, older: Cell::new(None), job: OnceCell::new() };
        // SAFETY: `catch` keeps anything from unwinding between the two.
        unsafe { fork.begin(current) };
        let a = catch(a);
        fork.end(current);
        a
    });
    let b = match second.0.into_inner() {
        Progress::Waiting(b) => catch(b),
        Progress::Ended(result) => result,
        Progress::Running => unreachable!("`Fork::end` waits for the helper"),
    };
    match (a, b) {
        (Ok(a), Ok(b)) => (a, b),
        (Err(payload), other) => resume(payload, other),
        (other, Err(payload)) => resume(payload, other),
    }
}

enum Progress<F, R> {
    Waiting(F),
    Running,
    Ended(Result<R, Payload>),
}

/// The second closure, and then its result.
struct Second<F, R>(UnsafeCell<Progress<F, R>>);

// SAFETY: a single-piece job gets at most one helper, and the owner looks only once that has left.
unsafe impl<F: Send, R: Send> Sync for Second<F, R> {}

impl<F: FnOnce() -> R + Send, R: Send> JobBody for Second<F, R> {
    fn help(&self, _: &dyn Fn() -> bool) {
        // SAFETY: see `Sync` above.
        let progress = unsafe { &mut *self.0.get() };
        if let Progress::Waiting(second) = std::mem::replace(progress, Progress::Running) {
            *progress = Progress::Ended(catch(second));
        }
    }

    fn has_work(&self) -> bool {
        // Only its helper asks, when it leaves.
        false
    }
}

/// A `join` whose first closure is running. Those on offer are older than all that are not.
struct Fork<'a> {
    body: &'a dyn JobBody,
    task: Option<TaskPtr>,
    older: Cell<Option<NonNull<()>>>,
    job: OnceCell<Job<'a>>,
}

impl<'a> Fork<'a> {
    /// # Safety
    ///
    /// The fork stays where it is until [`Self::end`] has been called, on this thread and after the
    /// ends of all forks that begin later.
    #[inline]
    unsafe fn begin(&self, current: Current<'a>) {
        let Some(thread) = current.thread else {
            // SAFETY: the caller's promise.
            return unsafe { self.offer_from_guest(current) };
        };
        self.older.set(thread.jobs.forks.replace(Some(NonNull::from(self).cast())));
        if thread.jobs.offered.load(Ordering::Relaxed) < thread.jobs.most_offered {
            self.offer_oldest(current, thread);
        }
    }

    #[inline]
    fn end(&self, current: Current<'_>) {
        if let Some(thread) = current.thread {
            thread.jobs.forks.set(self.older.get());
        }
        if let Some(job) = self.job.get() {
            scheduler::conclude(current, job);
        }
    }

    #[cold]
    fn offer_oldest(&self, current: Current<'a>, thread: &'a ThreadContext) {
        let older = |fork: &&Self| {
            // SAFETY: the list holds the forks that have begun and not ended, which are further up
            // this stack, where the thread's context is borrowed too.
            let older = unsafe { fork.older.get()?.cast::<Self>().as_ref() };
            // Another task's fork, below a `tick` or a cancellation, would outlive this origin.
            (older.task == self.task && older.job.get().is_none()).then_some(older)
        };
        let oldest = std::iter::successors(Some(self), older).last().unwrap_or(self);
        let offered = Some(&*thread.jobs.offered);
        let job =
            oldest.job.get_or_init(|| Job::new(oldest.body, scheduler::origin(current), offered));
        scheduler::want_helpers(current);
        // SAFETY: that fork's `end` concludes the job.
        unsafe { scheduler::offer(current.core(), job, 1) };
    }

    /// A thread that has only entered the executor has no list, and offers every fork.
    ///
    /// # Safety
    ///
    /// As for [`Self::begin`].
    #[cold]
    unsafe fn offer_from_guest(&self, current: Current<'a>) {
        let offered = Some(&current.core().guest_offers);
        let job = self.job.get_or_init(|| Job::new(self.body, scheduler::origin(current), offered));
        // SAFETY: `end` concludes the job.
        unsafe { scheduler::offer(current.core(), job, 1) };
    }
}

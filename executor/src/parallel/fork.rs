//! The joins that are in progress on a thread, and which of them are on offer.
//!
//! Offering every second closure would make fine recursion pay for a lock per call. So a `join`
//! only links a [`Fork`] into a list on its own thread. A few of the oldest forks, which stand for
//! the most work, are kept on offer, and later joins top them up as helpers take them.
#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::platform::atomic::AtomicUsize;
use crate::runtime::jobs::{Job, JobBody, Origin};
use crate::runtime::task::TaskRef;
use crate::runtime::threads;
use crate::runtime::{Current, ThreadContext};

pub(super) struct Fork<'a> {
    body: &'a dyn JobBody,
    task: Option<&'a TaskRef>,
    older: Cell<Option<NonNull<()>>>,
    /// Its thread has moved on to the second closure.
    is_taken_back: Cell<bool>,
    /// A concluded job owns nothing, so a join need not check for one again to drop it.
    job: ManuallyDrop<OnceCell<Job<'a>>>,
}

impl<'a> Fork<'a> {
    #[inline]
    pub(super) fn new(body: &'a dyn JobBody, current: Current<'a>) -> Self {
        Self {
            body,
            task: current.task,
            older: Cell::new(None),
            is_taken_back: Cell::new(false),
            job: ManuallyDrop::default(),
        }
    }

    /// # Safety
    ///
    /// The fork stays where it is until [`Self::take_back`] and [`Self::end`] have been called, on
    /// this thread and after the ends of all forks that begin later.
    #[inline]
    pub(super) unsafe fn begin(&self, current: Current<'a>) {
        let Some(thread) = current.thread else {
            // A thread that has only entered the executor has no list, and offers every fork.
            return self.offer(current, current.core().board.guest_offers());
        };
        // SAFETY: the caller's promise.
        let older = unsafe { thread.jobs.replace_fork(Some(NonNull::from(self).cast())) };
        self.older.set(older);
        if thread.jobs.should_offer(older.is_none()) {
            self.offer_oldest(thread);
        }
    }

    /// Makes sure that no other thread has the second closure, now or later.
    #[inline]
    pub(super) fn take_back(&self, current: Current<'_>) {
        self.is_taken_back.set(true);
        if let Some(job) = self.job.get() {
            threads::conclude(current.core(), current.thread, job);
        }
    }

    #[inline]
    pub(super) fn end(&self, current: Current<'_>) {
        if let Some(thread) = current.thread {
            // SAFETY: that fork is further up this stack, and has not ended.
            unsafe { thread.jobs.replace_fork(self.older.get()) };
        }
    }

    #[cold]
    fn offer_oldest(&self, thread: &'a ThreadContext) {
        let older = |fork: &&Self| {
            // SAFETY: the list holds the forks that have begun and not ended, which are further up
            // this stack, where the thread's context is borrowed too.
            let older = unsafe { fork.older.get()?.cast::<Self>().as_ref() };
            // Another task's fork, below a `tick` or a cancellation, would outlive this origin.
            (older.task.map(|task| task.id()) == self.task.map(|task| task.id())
                && older.job.get().is_none())
            .then_some(older)
        };
        let open = std::iter::successors(Some(self), older).filter(|f| !f.is_taken_back.get());
        let oldest = open.last().unwrap_or(self);
        Current::on(thread, |current| oldest.offer(current, thread.jobs.begin_offer()));
    }

    /// The fork has begun, and has been neither offered nor taken back.
    #[cold]
    fn offer(&self, current: Current<'_>, offered: &'a AtomicUsize) {
        let origin = Origin::of(current.thread, self.task);
        let job = self.job.get_or_init(|| Job::new(self.body, origin, Some(offered)));
        threads::want_helpers(current);
        // SAFETY: `take_back` concludes the job, by the contract of `begin`.
        unsafe { threads::offer(current.core(), job, 1) };
    }
}

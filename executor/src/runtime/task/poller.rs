//! One thread's right to poll tasks, and its record of the poll that it is in.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::BitOr;
use std::ptr::NonNull;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::platform::defer;

use super::home::{Allowed, Identity};
use super::{Claim, CurrentPoll, ExecutorId, Header, HomeKey, TaskId, TaskRef};

/// What has happened during the current poll.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks(u8);

impl Marks {
    /// The task has woken itself. Nothing else records that wake.
    pub(crate) const SELF_WOKEN: Self = Self(1);
    pub(crate) const YIELDED: Self = Self(2);
    /// It is the task's first poll since a pause held it or put off its step.
    pub(crate) const RESUMED: Self = Self(4);
    /// It is the task's first poll since a pause put off its step.
    pub(crate) const POSTPONED: Self = Self(8);
    /// It has passed a checkpoint, and so has begun a slice.
    pub(crate) const SLICED: Self = Self(16);
    /// It has read the wall clock for the record of a timer.
    pub(crate) const DATED: Self = Self(32);
    /// It runs a queue's items, and has gone on to another.
    pub(crate) const NEW_ITEM: Self = Self(64);
    /// A wait for game time has ended in it.
    pub(crate) const TIMED: Self = Self(128);
}

impl BitOr for Marks {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The pointer in `running` keeps it on the thread that made it, as its identity requires.
pub(crate) struct Poller {
    identity: Identity,
    /// The task whose code is running. A thread that helps with a parallel job runs such code
    /// without a claim.
    running: Cell<Option<NonNull<Header>>>,
    /// The task whose claim this thread has taken up.
    claimed: Cell<TaskId>,
    /// Wakes of this task are dropped, because it is about to get its step.
    muted: Cell<TaskId>,
    marks: Cell<Marks>,
    shown: Arc<CachePadded<CurrentPoll>>,
}

impl Poller {
    pub(crate) fn new(
        executor: ExecutorId,
        key: Option<HomeKey>,
        shown: Arc<CachePadded<CurrentPoll>>,
    ) -> Self {
        Self {
            identity: Identity::new(executor, key),
            running: Cell::new(None),
            claimed: Cell::default(),
            muted: Cell::default(),
            marks: Cell::default(),
            shown,
        }
    }

    /// This is the one check that keeps a task with its executor, and a `!Send` one on its thread.
    #[inline(always)]
    pub(super) fn may_poll(&self, task: &Header) -> bool {
        self.identity.is_among(task.allowed)
    }

    #[inline]
    pub(super) fn only_here(&self) -> Option<Allowed> {
        self.identity.only_here()
    }

    /// Begins the record of a poll. Until the claim sleeps or its task ends, a wake of that task on
    /// this thread is only marked.
    #[inline(always)]
    pub(crate) fn take_up(&self, claim: &Claim) {
        self.clear_marks();
        self.claimed.set(claim.id());
    }

    /// Ends the record of a poll, and returns whether the task has woken itself.
    #[inline(always)]
    pub(super) fn put_down(&self) -> bool {
        self.claimed.set(TaskId::NONE);
        self.is_marked(Marks::SELF_WOKEN)
    }

    /// The task's address may soon be another's. It may have been cancelled inside another's poll.
    #[inline]
    pub(super) fn forget(&self, ended: TaskId) {
        if self.claimed.get() == ended {
            self.put_down();
        }
    }

    #[inline]
    pub(crate) fn mark(&self, marks: Marks) {
        self.marks.set(self.marks.get() | marks);
    }

    #[inline(always)]
    pub(crate) fn clear_marks(&self) {
        self.marks.set(Marks::default());
    }

    #[inline]
    pub(crate) fn is_marked(&self, marks: Marks) -> bool {
        self.marks.get().0 & marks.0 != 0
    }

    /// Runs `body`, and keeps none of the marks that it makes, except for a wake.
    pub(crate) fn without_marking(&self, body: impl FnOnce()) {
        let before = self.marks.get();
        body();
        self.marks.set(before | Marks(self.marks.get().0 & Marks::SELF_WOKEN.0));
    }

    /// Tells watchers that this thread is not stuck, though it has not left its poll or its destructor.
    #[inline]
    pub(crate) fn note_progress(&self) {
        self.shown.renew();
    }

    /// Whether this thread is in a task's code, or on its way into or out of it.
    pub(crate) fn is_busy(&self) -> bool {
        self.running.get().is_some() || self.claimed.get() != TaskId::NONE
    }

    /// Runs `body`, which does not unwind, and drops the wakes of `task` that it makes.
    pub(crate) fn muting(&self, task: TaskId, body: impl FnOnce()) {
        self.muted.set(task);
        body();
        self.muted.set(TaskId::NONE);
    }

    /// Wakes `task` from this thread, and returns its claim if it is now to be queued.
    #[inline(always)]
    pub(super) fn wake(&self, task: &TaskRef) -> Option<Claim> {
        if self.claimed.get() == task.id() {
            self.mark(Marks::SELF_WOKEN);
            return None;
        }
        if self.muted.get() == task.id() { None } else { task.claim() }
    }

    /// Runs `body` as code of `task`, on a thread that is in no other task's code.
    #[inline(always)]
    pub(super) fn as_outermost_task<R>(&self, task: &TaskRef, body: impl FnOnce() -> R) -> R {
        debug_assert!(self.running.get().is_none());
        self.running.set(Some(task.as_ptr()));
        self.shown.enter(task.id().address(), task.site_to_show());
        let _leave = defer(|| {
            self.running.set(None);
            self.shown.leave();
        });
        body()
    }

    /// Runs `body` as code of `task`.
    #[inline]
    pub(crate) fn as_task<R>(&self, task: &TaskRef, body: impl FnOnce() -> R) -> R {
        let Some(outer) = self.running.get() else { return self.as_outermost_task(task, body) };
        self.running.set(Some(task.as_ptr()));
        let _restore = defer(|| self.running.set(Some(outer)));
        body()
    }

    /// Calls `body` with the task whose code is running.
    #[inline(always)]
    pub(crate) fn with_task<R>(&self, body: impl FnOnce(Option<&TaskRef>) -> R) -> R {
        // SAFETY: `running` is set only within the two functions above. One of them is further up
        // this stack, and borrows a reference to the task.
        let task = self.running.get().map(|task| unsafe { TaskRef::borrow(task) });
        body(task.as_deref())
    }
}

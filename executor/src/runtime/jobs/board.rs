//! The parallel jobs that other threads may help with.
//!
//! A [`Job`] lives on its owner's stack. The owner lists it, works on it, and before it returns
//! takes it off the board and waits until no helper is left. A thread becomes a helper only under
//! the board's lock and only of a listed job, and its last touch of the job is to count itself
//! out. So no thread can reach a job whose owner has returned.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::platform::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::platform::atomic::{AtomicBool, AtomicUsize};
use crate::platform::{Mutex, ThreadWaker};
use crate::runtime::lanes::SharedLanes;
use crate::runtime::step::BorrowedStep;
use crate::runtime::task::TaskRef;
use crate::runtime::{Lane, Lanes};

/// The work of a job. None of it may unwind.
pub(crate) trait JobBody: Sync {
    /// Does pieces of the work until none is left or, between two, `should_leave`.
    fn help(&self, should_leave: &dyn Fn() -> bool);

    /// Whether a piece is left that no thread has started.
    fn has_work(&self) -> bool;
}

/// Where a job comes from. Its helpers act as the owner would.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) lane: Lane,
    /// The task whose poll made the job.
    pub(crate) task: Option<&'a TaskRef>,
    pub(crate) step: Option<BorrowedStep>,
    /// The job that the owner is helping with. It outlives this one.
    pub(super) parent: Option<JobPtr>,
}

pub(crate) struct Job<'a> {
    body: &'a dyn JobBody,
    origin: Origin<'a>,
    /// If the job is a single piece: its owner's count of such jobs that are listed.
    single: Option<&'a AtomicUsize>,
    /// Changes under the board's lock.
    helpers: AtomicUsize,
    /// The owner, if it is parked. Used under the board's lock.
    sleeper: Cell<Option<ThreadWaker>>,
}

// SAFETY: `sleeper` is used only under the board's lock, and the other fields are `Sync`.
unsafe impl Sync for Job<'_> {}

impl<'a> Job<'a> {
    pub(crate) fn new(
        body: &'a dyn JobBody,
        origin: Origin<'a>,
        single: Option<&'a AtomicUsize>,
    ) -> Self {
        Self { body, origin, single, helpers: AtomicUsize::new(0), sleeper: Cell::new(None) }
    }

    pub(crate) fn origin(&self) -> Origin<'a> {
        self.origin
    }

    /// Does pieces of the work until none is left or, between two, `should_leave`.
    pub(crate) fn help(&self, should_leave: &dyn Fn() -> bool) {
        self.body.help(should_leave);
    }

    pub(crate) fn ptr(&self) -> JobPtr {
        JobPtr(NonNull::from(self).cast())
    }

    /// If not, all that helpers did happens before the return.
    pub(crate) fn has_helpers(&self) -> bool {
        self.helpers.load(Acquire) > 0
    }

    /// This job, the one that its owner is helping with, and so on.
    fn ancestry(&self) -> impl Iterator<Item = &Job<'_>> {
        // SAFETY: it is `self`, with a shorter lifetime.
        std::iter::successors(Some(unsafe { self.ptr().get() }), |job| {
            // SAFETY: a job's owner is a helper of its parent for as long as the job lives.
            job.origin.parent.map(|parent| unsafe { parent.get() })
        })
    }
}

/// The address of a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct JobPtr(NonNull<Job<'static>>);

// SAFETY: a `Job` is `Sync`.
unsafe impl Send for JobPtr {}
// SAFETY: as above.
unsafe impl Sync for JobPtr {}

impl JobPtr {
    /// # Safety
    ///
    /// The job lives for `'a`.
    pub(crate) unsafe fn get<'a>(self) -> &'a Job<'a> {
        // SAFETY: the caller's promise.
        unsafe { self.0.cast().as_ref() }
    }
}

#[derive(Default)]
pub(crate) struct Board {
    /// Oldest first, which for recursive work is largest first.
    listed: Mutex<Vec<JobPtr>>,
    lanes: SharedLanes,
    /// Changes under the lock.
    is_closed: AtomicBool,
    /// How many forks of threads with no context are listed.
    guest_offers: AtomicUsize,
    /// A step has made a parallel call that could use help.
    wants_helpers: AtomicBool,
}

impl Board {
    pub(crate) fn with_room_for(threads: usize) -> Self {
        Self { listed: Mutex::new(Vec::with_capacity(4 * threads)), ..Self::default() }
    }

    pub(crate) fn guest_offers(&self) -> &AtomicUsize {
        &self.guest_offers
    }

    pub(crate) fn want_helpers(&self) {
        if !self.wants_helpers.load(Relaxed) {
            self.wants_helpers.store(true, Relaxed);
        }
    }

    /// Whether helpers were wanted since the last call.
    pub(crate) fn take_want_of_helpers(&self) -> bool {
        self.wants_helpers.load(Relaxed) && self.wants_helpers.swap(false, Relaxed)
    }

    /// The lanes with a listed job, at a glance. The answer may be stale.
    #[inline]
    pub(crate) fn glance(&self) -> Lanes {
        self.lanes.get()
    }

    /// The same under the lock, as `idle::sleepers` needs it.
    pub(crate) fn occupied(&self) -> Lanes {
        let _listed = self.listed.lock();
        self.lanes.get()
    }

    /// Lists `job` unless it is listed, and wakes the owners that wait for it or for a job above it.
    ///
    /// # Safety
    ///
    /// The job is neither moved nor dropped until [`Self::withdraw`] has returned `true` for it,
    /// later than this call.
    pub(crate) unsafe fn list(&self, job: &Job<'_>) {
        let mut listed = self.listed.lock();
        if let Some(count) = job.single {
            count.fetch_add(1, Relaxed);
        }
        if !listed.contains(&job.ptr()) {
            listed.push(job.ptr());
            self.show(self.lanes.get() | job.origin.lane.only());
        }
        job.ancestry().filter_map(|job| job.sleeper.take()).for_each(|owner| owner.unpark());
    }

    /// Takes `job` off the board, and returns whether it has no helper.
    pub(crate) fn withdraw(&self, job: &Job<'_>) -> bool {
        let mut listed = self.listed.lock();
        self.unlist(&mut listed, job);
        // A job need not be dropped, and the last helper may have left before this was set.
        job.sleeper.take();
        // Still under the lock: after it, a helper could list the job again and leave.
        !job.has_helpers()
    }

    fn unlist(&self, listed: &mut Vec<JobPtr>, job: &Job<'_>) {
        let Some(position) = listed.iter().rposition(|&other| other == job.ptr()) else { return };
        listed.remove(position);
        if let Some(count) = job.single {
            count.fetch_sub(1, Relaxed);
        }
        self.show(jobs(listed).fold(Lanes::NONE, |lanes, job| lanes | job.origin.lane.only()));
    }

    /// The caller holds the lock.
    fn show(&self, lanes: Lanes) {
        self.lanes.set(if self.is_closed.load(Relaxed) { Lanes::NONE } else { lanes });
    }

    /// Leaves all jobs to their owners, so that no job can hold up the thread that shuts down.
    pub(crate) fn close(&self) {
        let _listed = self.listed.lock();
        self.is_closed.store(true, Relaxed);
        self.show(Lanes::NONE);
    }

    /// Joins the oldest job in `lane`.
    pub(crate) fn join_in(&self, lane: Lane) -> Option<Helping> {
        let is_wanted = |job: &Job<'_>| job.origin.lane == lane && !self.is_closed.load(Relaxed);
        self.join(&mut self.listed.lock(), is_wanted)
    }

    /// For an owner that waits for helpers: joins a job that is part of its own. If there is none
    /// and `sleeper` is given, that is woken when there is one or the last helper has left.
    pub(crate) fn join_within(
        &self,
        own: &Job<'_>,
        sleeper: Option<ThreadWaker>,
    ) -> Option<Helping> {
        let mut listed = self.listed.lock();
        let helping =
            self.join(&mut listed, |job| job.ancestry().any(|job| ptr::addr_eq(job, own)));
        own.sleeper.set(sleeper.filter(|_| helping.is_none()));
        helping
    }

    fn join(
        &self,
        listed: &mut Vec<JobPtr>,
        is_wanted: impl Fn(&Job<'_>) -> bool,
    ) -> Option<Helping> {
        let found = jobs(listed).find(|job| is_wanted(job))?.ptr();
        // SAFETY: it is listed, and then it counts this helper.
        let job = unsafe { found.get() };
        job.helpers.fetch_add(1, Relaxed);
        if job.single.is_some() {
            self.unlist(listed, job);
        }
        Some(Helping(found))
    }

    pub(crate) fn leave(&self, helping: Helping) {
        let mut listed = self.listed.lock();
        let job = helping.job();
        if !job.body.has_work() {
            self.unlist(&mut listed, job);
        }
        let owner = job.sleeper.take();
        // The owner may return at once, so no reference to the job is alive across this.
        let helpers = &raw const job.helpers;
        // SAFETY: the job is alive until this very change, and an atomic is interior-mutable.
        unsafe { (*helpers).fetch_sub(1, Release) };
        drop(listed);
        owner.inspect(ThreadWaker::unpark);
    }
}

/// `listed` is the board's list, whose lock the caller holds.
fn jobs(listed: &[JobPtr]) -> impl Iterator<Item = &Job<'_>> {
    // SAFETY: a listed job is alive, by the contract of `Board::list`.
    listed.iter().map(|job| unsafe { job.get() })
}

/// A thread's place among a job's helpers. It must be given to [`Board::leave`].
#[must_use]
pub(crate) struct Helping(JobPtr);

impl Helping {
    pub(crate) fn job(&self) -> &Job<'_> {
        // SAFETY: the owner waits for as long as the job counts this helper.
        unsafe { self.0.get() }
    }
}

#[cfg(all(test, loom))]
mod models {
    use std::rc::Rc;

    use super::*;
    use crate::priority::Priority;

    struct Endless;

    impl JobBody for Endless {
        fn help(&self, _: &dyn Fn() -> bool) {}

        fn has_work(&self) -> bool {
            true
        }
    }

    /// As when a job of a scope spawns another, and its thread is then called away.
    #[test]
    fn a_job_that_a_helper_lists_again_is_off_the_board_once_withdrawn() {
        loom::model(|| {
            let (board, lane) = (Rc::new(Board::default()), Lane::free(Priority::Low));
            let origin = Origin { lane, task: None, step: None, parent: None };
            let job = Job::new(&Endless, origin, None);
            // SAFETY: the job outlives the helper, and nothing else uses the board.
            unsafe { board.list(&job) };
            let shared = board.clone();
            let helper = loom::thread::spawn(move || {
                if let Some(helping) = shared.join_in(lane) {
                    // SAFETY: as above.
                    unsafe { shared.list(helping.job()) };
                    shared.leave(helping);
                }
            });
            let is_withdrawn = board.withdraw(&job);
            helper.join().unwrap();
            assert!(!is_withdrawn || board.occupied().is_empty());
            assert!(board.withdraw(&job));
        });
    }
}

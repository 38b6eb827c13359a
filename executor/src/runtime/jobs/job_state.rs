//! One thread's part in parallel calls.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::Location;
use std::ptr::NonNull;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::platform::atomic::{AtomicUsize, Ordering};
use crate::platform::{Instant, defer};
use crate::priority::Priority;
use crate::runtime::task::TaskRef;
use crate::runtime::{Lane, ThreadContext};

use super::{Job, JobPtr, Origin};

pub(crate) struct JobState {
    /// The job that the thread is helping with.
    helping: Cell<Option<JobPtr>>,
    /// The newest `join` that is in progress in this poll or job. `parallel::fork` knows its type.
    forks: Cell<Option<NonNull<()>>>,
    /// How many of the thread's forks are on the board, and how many it keeps there.
    offered: CachePadded<AtomicUsize>,
    most_offered: usize,
    throttle: Throttle,
    item_costs: ItemCosts,
}

impl JobState {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            helping: Cell::new(None),
            forks: Cell::new(None),
            offered: CachePadded::default(),
            // Each helper offers forks of its own, so one per doubling of the threads feeds them all.
            most_offered: workers.checked_ilog2().map_or(0, |doublings| doublings as usize + 2),
            throttle: Throttle::default(),
            item_costs: ItemCosts(std::array::from_fn(|_| Cell::new((0, 0.0)))),
        }
    }

    #[inline]
    pub(crate) fn is_helping(&self) -> bool {
        self.helping.get().is_some()
    }

    /// Runs `body` as a helper of `job`, with no forks of its own yet.
    pub(crate) fn as_helper_of(&self, job: &Job<'_>, body: impl FnOnce()) {
        let (outer_job, outer_forks) = (self.helping.replace(Some(job.ptr())), self.forks.take());
        let _restore = defer(|| {
            self.forks.set(outer_forks);
            self.helping.set(outer_job);
        });
        body();
    }

    /// Makes `fork` the newest, and returns the one that was.
    ///
    /// # Safety
    ///
    /// It is a `parallel::fork::Fork`, which stays in place for as long as it is in the list.
    #[inline]
    pub(crate) unsafe fn replace_fork(&self, fork: Option<NonNull<()>>) -> Option<NonNull<()>> {
        self.forks.replace(fork)
    }

    /// Whether a new fork is a reason to put one more on the board.
    #[inline]
    pub(crate) fn should_offer(&self, is_outermost: bool) -> bool {
        self.offered.load(Ordering::Relaxed) < self.most_offered
            && (is_outermost || self.throttle.lets_through())
    }

    /// Notes an offer, and returns the count that the board is to keep of it.
    pub(crate) fn begin_offer(&self) -> &AtomicUsize {
        self.throttle.note_offer();
        &self.offered
    }

    pub(crate) fn item_costs(&self) -> &ItemCosts {
        &self.item_costs
    }
}

impl<'a> Origin<'a> {
    /// What a job that `task` makes now, on `thread`, takes over from it.
    pub(crate) fn of(thread: Option<&ThreadContext>, task: Option<&'a TaskRef>) -> Self {
        let step = thread.and_then(|thread| thread.stepper.lend());
        let parent = thread.and_then(|thread| thread.jobs.helping.get());
        let lane = match (task.map(|task| task.ring()), parent) {
            (Some(ring), _) if step.is_some() && ring.is_frame_ring() => Lane::step(ring),
            (Some(ring), _) => Lane::free(ring),
            // SAFETY: `as_helper_of` is further up this stack, and borrows the job.
            (None, Some(parent)) => unsafe { parent.get() }.origin().lane,
            // The host waits, and the next frame with it. No frame waits for any other thread.
            (None, None) if thread.is_some_and(ThreadContext::is_frame_thread) => {
                Lane::step(Priority::Normal)
            }
            (None, None) => Lane::free(Priority::Normal),
        };
        Self { lane, task, step, parent }
    }
}

/// Spaces out a thread's offers of forks while they come too fast to be worth a helper's trip.
#[derive(Default)]
struct Throttle {
    last_offer: Cell<Option<Instant>>,
    /// How many offers in a row have come hard on the heels of the one before.
    hasty: Cell<u32>,
    joins_to_skip: Cell<u32>,
}

impl Throttle {
    /// Several times what it costs to hand a job over.
    const INTERVAL: Duration = Duration::from_micros(10);
    /// So many may come at once, as they do on the way down a tree of long jobs.
    const BURST: u32 = 8;
    /// It bounds how long a recursion whose joins have turned slow goes unshared.
    const MOST_SKIPPED: u32 = 256;

    #[inline]
    fn lets_through(&self) -> bool {
        self.joins_to_skip.replace(self.joins_to_skip.get().saturating_sub(1)) == 0
    }

    fn note_offer(&self) {
        let now = Instant::now();
        let is_hasty =
            self.last_offer.replace(Some(now)).is_some_and(|at| now - at < Self::INTERVAL);
        self.hasty.set(if is_hasty { self.hasty.get().saturating_add(1) } else { 0 });
        let excess = self.hasty.get().saturating_sub(Self::BURST);
        self.joins_to_skip.set(excess.saturating_pow(3).min(Self::MOST_SKIPPED));
    }
}

/// How many nanoseconds an item took in the latest loop at each call site. A collision forgets one.
pub(crate) struct ItemCosts([Cell<(usize, f32)>; 61]);

impl ItemCosts {
    fn slot(&self, site: &Location<'_>) -> (&Cell<(usize, f32)>, usize) {
        let key = std::ptr::from_ref(site).addr();
        (&self.0[key % self.0.len()], key)
    }

    pub(crate) fn get(&self, site: &Location<'_>) -> Option<f32> {
        let (slot, key) = self.slot(site);
        Some(slot.get()).filter(|&(owner, _)| owner == key).map(|(_, cost)| cost)
    }

    pub(crate) fn set(&self, site: &Location<'_>, cost: f32) {
        let (slot, key) = self.slot(site);
        slot.set((key, cost));
    }
}

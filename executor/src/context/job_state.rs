//! One thread's part in parallel calls.

use std::cell::Cell;
use std::panic::Location;
use std::ptr::NonNull;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::platform::Instant;
use crate::platform::atomic::AtomicUsize;

use super::JobPtr;

pub(crate) struct JobState {
    /// The job that the thread is helping with.
    pub(crate) helping: Cell<Option<JobPtr>>,
    /// The newest `join` that is in progress in this poll or job. `parallel::fork` knows its type.
    pub(crate) forks: Cell<Option<NonNull<()>>>,
    /// How many of the thread's forks are on the board, and how many it keeps there.
    pub(crate) offered: CachePadded<AtomicUsize>,
    pub(crate) most_offered: usize,
    pub(crate) throttle: Throttle,
    pub(crate) item_costs: ItemCosts,
}

impl JobState {
    pub(super) fn new(workers: usize) -> Self {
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
}

/// Spaces out a thread's offers of forks while they come too fast to be worth a helper's trip.
#[derive(Default)]
pub(crate) struct Throttle {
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
    pub(crate) fn lets_through(&self) -> bool {
        self.joins_to_skip.replace(self.joins_to_skip.get().saturating_sub(1)) == 0
    }

    pub(crate) fn note_offer(&self) {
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

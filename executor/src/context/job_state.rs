//! One thread's part in parallel calls.

use std::cell::Cell;
use std::panic::Location;
use std::ptr::NonNull;

use crossbeam_utils::CachePadded;

use crate::platform::atomic::AtomicUsize;

use super::JobPtr;

pub(crate) struct JobState {
    /// The job that the thread is helping with.
    pub(crate) helping: Cell<Option<JobPtr>>,
    /// The newest `join` that is in progress in this poll or job. `parallel::join` knows its type.
    pub(crate) forks: Cell<Option<NonNull<()>>>,
    /// How many of the thread's forks are on the board, and how many it keeps there.
    pub(crate) offered: CachePadded<AtomicUsize>,
    pub(crate) most_offered: usize,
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
            item_costs: ItemCosts(std::array::from_fn(|_| Cell::new((0, 0.0)))),
        }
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

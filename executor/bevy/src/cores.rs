//! Sharing the cores with bevy's pools.
//!
//! The executor keeps background work away from the parts of a frame in which it needs its
//! workers itself. It cannot see when bevy's pools need the cores, so the workers stand aside for
//! all of bevy's frame. The row `bevy/cores` of the benchmarks measures the alternatives.

use std::num::NonZero;
use std::time::Duration;

use framebeat::Handle;
use framebeat::time::Instant;

/// Workers would get next to nothing done in a gap that is shorter than this.
const USEFUL_GAP: Duration = Duration::from_millis(1);

/// As many as bevy gives its own pool for background work, but none on a single core.
pub(crate) fn default_workers() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    ((cores + 2) / 4).clamp(1, 4).min(cores - 1)
}

/// Lets the workers take work only between two of bevy's frames.
pub(crate) struct GapsOnly {
    handle: Handle,
    gap_start: Option<Instant>,
}

impl GapsOnly {
    pub(crate) fn new(handle: Handle) -> Self {
        Self { handle, gap_start: None }
    }

    pub(crate) fn begin_frame(&self) {
        // An app whose frames leave no gap would starve its background work, so one worker stays.
        let had_gap = self.gap_start.is_some_and(|start| start.elapsed() >= USEFUL_GAP);
        self.allow(if had_gap { 0 } else { 1 });
    }

    pub(crate) fn begin_gap(&mut self) {
        self.allow(usize::MAX);
        self.gap_start = Some(Instant::now());
    }

    fn allow(&self, workers: usize) {
        // Setting the number wakes every worker, even if it is the same.
        if self.handle.active_workers() != workers.min(self.handle.workers()) {
            self.handle.set_active_workers(workers);
        }
    }
}

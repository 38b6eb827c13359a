//! The frame thread's outlook, where the workers can see it, and having them awake when it says.

use crate::platform::affinity::{current_core, step_off};
use crate::platform::atomic::{AtomicU64, Ordering::Relaxed};
use crate::platform::{Mutex, MutexGuard};
use crate::runtime::queue::{Ready, queued_lanes};
use crate::runtime::{Core, Lane, Lanes, idle};

use super::kinds::Kinds;
use super::{Headroom, Line, Outlook, Rest};

#[derive(Default)]
pub(crate) struct Forecast {
    /// Counts the changes of the outlook, under the lock.
    edition: AtomicU64,
    /// One more than `oversized.due_at()`, or zero. It changes under the lock.
    line_due_at: AtomicU64,
    state: Mutex<ForecastState>,
    pub(super) kinds: Kinds,
    headroom: Mutex<Headroom>,
}

/// A worker notes here what it has decided from the outlook, under the same lock, so the frame
/// thread knows whom a new outlook must wake.
#[derive(Default)]
pub(super) struct ForecastState {
    pub(super) outlook: Outlook,
    /// A worker has turned away from background work.
    pub(super) has_deferred: bool,
    /// The latest that a worker which is to be ready for demands has planned to sleep until.
    latest_alarm: u64,
    /// By lane, and then by latest start.
    pub(super) oversized: Line<(usize, u64), (Lane, Ready)>,
}

impl Forecast {
    pub(super) fn lock(&self) -> MutexGuard<'_, ForecastState> {
        self.state.lock()
    }

    pub(super) fn edition(&self) -> u64 {
        self.edition.load(Relaxed)
    }

    /// When the first oversized slice in line may start, if any waits.
    #[inline]
    pub(super) fn line_due_at(&self) -> Option<u64> {
        self.line_due_at.load(Relaxed).checked_sub(1)
    }

    /// Follows a change to the line.
    pub(super) fn show_line(&self, state: &ForecastState) {
        let due_at = state.oversized.due_at().map_or(0, |due_at| due_at.saturating_add(1));
        self.line_due_at.store(due_at, Relaxed);
    }

    pub(crate) fn headroom(&self) -> Headroom {
        *self.headroom.lock()
    }

    /// Notes the share of its period that frame `index` left over.
    pub(crate) fn note_headroom(&self, index: u64, share: f32) -> Headroom {
        let mut headroom = self.headroom.lock();
        *headroom = headroom.after(index, share);
        *headroom
    }
}

/// Gives the workers a new outlook, and wakes one for the work that the old one held back.
pub(crate) fn publish(core: &Core, outlook: Outlook) {
    let mut state = core.forecast.lock();
    state.outlook = outlook;
    core.forecast.edition.fetch_add(1, Relaxed);
    let has_deferred = std::mem::take(&mut state.has_deferred);
    drop(state);
    if has_deferred {
        let waiting = queued_lanes(core) & Lanes::BACKGROUND;
        if !waiting.is_empty() {
            idle::rouse_for(core, waiting);
        }
    }
}

/// Follows the publication of `outlook`, and wakes the workers that would sleep through its demand.
pub(super) fn wake_oversleepers(core: &Core, outlook: Outlook) {
    core.idle.frame_seat().report_core(current_core());
    let mut state = core.forecast.lock();
    if outlook != Outlook::default() && state.latest_alarm > outlook.demand_at {
        state.latest_alarm = 0;
        drop(state);
        let ready = core.settings.ready_workers.min(core.idle.active_workers());
        core.idle.worker_seats()[..ready].iter().for_each(|seat| seat.unpark());
    }
}

/// How the worker at `index`, which has found nothing to do, should wait.
pub(crate) fn plan_rest(core: &Core, index: usize) -> Rest {
    if index > core.settings.ready_workers {
        return Rest::Sleep;
    }
    let now = core.wall.now();
    let mut state = core.forecast.lock();
    let rest = state.outlook.rest(now);
    state.latest_alarm = match rest {
        Rest::Spin => state.latest_alarm,
        Rest::SleepUntil(alarm) => state.latest_alarm.max(alarm),
        Rest::Sleep => u64::MAX,
    };
    drop(state);
    // Linux tends to keep two threads that mostly sleep on one core, where the worker would spin
    // only until the frame thread took its place.
    if let Some(taken) = core.idle.frame_seat().last_core().filter(|_| rest != Rest::Sleep) {
        step_off(taken);
    }
    if rest == Rest::Spin {
        core.wall.spin();
    }
    rest
}

//! What lies ahead: the frame thread's forecast, where the workers can see it, and tasks' deadlines.

mod deadlines;

use crate::platform::Mutex;
use crate::platform::atomic::AtomicU64;
use crate::policy::{Outlook, Turns};
use crate::protocol::Lane;

use super::Ready;
use deadlines::Deadlines;

#[derive(Default)]
pub(crate) struct Forecast {
    /// Counts the changes of the outlook, under the lock.
    pub(crate) edition: AtomicU64,
    /// One more than `turns.due_at()`, or zero. It changes under the lock.
    pub(crate) turn_due_at: AtomicU64,
    pub(crate) state: Mutex<ForecastState>,
    deadlines: Deadlines,
}

/// A worker notes here what it has decided from the outlook, under the same lock, so the frame
/// thread knows whom a new outlook must wake.
#[derive(Default)]
pub(crate) struct ForecastState {
    pub(crate) outlook: Outlook,
    /// A worker has turned away from background work.
    pub(crate) has_deferred: bool,
    /// The latest that a worker which is to be ready for demands has planned to sleep until.
    pub(crate) latest_alarm: u64,
    /// The oversized slices, by lane and by latest start.
    pub(crate) turns: Turns<(usize, u64), (Lane, Ready)>,
}

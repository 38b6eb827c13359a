//! The frame thread's forecast, where the workers can see it.

use crate::platform::Mutex;
use crate::platform::atomic::AtomicU64;
use crate::policy::Outlook;

#[derive(Default)]
pub(crate) struct Forecast {
    /// Counts the changes of the outlook, under the lock.
    pub(crate) edition: AtomicU64,
    pub(crate) state: Mutex<ForecastState>,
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
    /// Until when a thread is taken to be in an oversized slice.
    pub(crate) oversized_until: u64,
}

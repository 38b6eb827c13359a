//! Wall time, as nanoseconds since the executor was built.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::platform::{Instant, Parker, later, nanos};

/// What a test puts in place of the system's clock, for the frame thread and the workers.
///
/// The timer thread, the watchdog and a shutdown still wait in real time.
pub trait ManualClock: Send + Sync {
    /// The time. It never goes back, and reading it never blocks.
    fn now(&self) -> Instant;

    /// Blocks until `is_unparked` returns `true` or `deadline` comes, and tells whether it was the
    /// first. Nothing announces an unpark, so the clock must keep asking.
    fn park(&self, deadline: Option<Instant>, is_unparked: &dyn Fn() -> bool) -> bool;

    /// Lets a moment pass, for a thread that waits for the time without parking.
    fn spin(&self);
}

pub(crate) struct WallClock {
    epoch: Instant,
    /// The time that tasks see in a deterministic run.
    virtual_now: Option<AtomicU64>,
    manual: OnceLock<Arc<dyn ManualClock>>,
}

impl WallClock {
    pub(crate) fn new(is_virtual: bool) -> Self {
        let virtual_now = is_virtual.then(AtomicU64::default);
        Self { epoch: Instant::now(), virtual_now, manual: OnceLock::new() }
    }

    pub(crate) fn set_manual(&self, clock: Arc<dyn ManualClock>) {
        assert!(self.manual.set(clock).is_ok(), "the executor has a manual clock already");
    }

    #[inline]
    pub(crate) fn offset(&self, instant: Instant) -> u64 {
        nanos(instant.saturating_duration_since(self.epoch))
    }

    #[inline]
    pub(crate) fn is_virtual(&self) -> bool {
        self.virtual_now.is_some()
    }

    /// The time that timers and deadlines go by.
    #[inline]
    pub(crate) fn shown(&self) -> Instant {
        match &self.virtual_now {
            Some(now) => self.instant(now.load(Ordering::Relaxed)),
            None => self.read(),
        }
    }

    /// Moves virtual time on. Only the frame thread does.
    pub(crate) fn advance(&self, nanos: u64) {
        if let Some(now) = &self.virtual_now {
            now.store(now.load(Ordering::Relaxed).saturating_add(nanos), Ordering::Relaxed);
        }
    }

    /// The time for measuring and pacing, which is real in a deterministic run too.
    #[inline]
    pub(crate) fn read(&self) -> Instant {
        self.manual.get().map_or_else(Instant::now, |clock| clock.now())
    }

    /// The same, as an offset.
    pub(crate) fn now(&self) -> u64 {
        self.offset(self.read())
    }

    /// The system's time under a manual clock too, for telling how long a thread has been stuck.
    pub(crate) fn real_now(&self) -> u64 {
        self.offset(Instant::now())
    }

    /// Parks until `deadline` at the latest, and tells whether the thread was unparked.
    pub(crate) fn park(&self, parker: &Parker, deadline: Option<Instant>) -> bool {
        match (self.manual.get(), deadline) {
            (Some(clock), _) => clock.park(deadline, &|| parker.park_until(Instant::now())),
            (None, Some(deadline)) => parker.park_until(deadline),
            (None, None) => {
                parker.park();
                true
            }
        }
    }

    /// One turn of a loop that waits for the time.
    pub(crate) fn spin(&self) {
        self.manual.get().map_or_else(std::hint::spin_loop, |clock| clock.spin());
    }

    pub(crate) fn instant(&self, offset: u64) -> Instant {
        later(self.epoch, Duration::from_nanos(offset))
    }
}

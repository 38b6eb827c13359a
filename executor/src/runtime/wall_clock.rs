//! Wall time, as nanoseconds since the executor was built.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::platform::{Instant, later, nanos};

pub(crate) struct WallClock {
    epoch: Instant,
    /// The time that tasks see in a deterministic run.
    virtual_now: Option<AtomicU64>,
}

impl WallClock {
    pub(crate) fn new(is_virtual: bool) -> Self {
        Self { epoch: Instant::now(), virtual_now: is_virtual.then(AtomicU64::default) }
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
            None => Instant::now(),
        }
    }

    /// Moves virtual time on. Only the frame thread does.
    pub(crate) fn advance(&self, nanos: u64) {
        if let Some(now) = &self.virtual_now {
            now.store(now.load(Ordering::Relaxed).saturating_add(nanos), Ordering::Relaxed);
        }
    }

    /// The real time, for measuring.
    pub(crate) fn now(&self) -> u64 {
        self.offset(Instant::now())
    }

    pub(crate) fn instant(&self, offset: u64) -> Instant {
        later(self.epoch, Duration::from_nanos(offset))
    }
}

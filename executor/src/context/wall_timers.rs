//! The timers that count wall time.

use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::time::Duration;

use crate::platform::{Instant, Mutex, Thread, Unparker, later, nanos};
use crate::protocol::TimerQueue;

pub(crate) struct WallTimers {
    epoch: Instant,
    /// The time that tasks see, in a deterministic run. No thread fires its timers.
    virtual_now: Option<AtomicU64>,
    pub(crate) state: Mutex<WallState>,
}

#[derive(Default)]
pub(crate) struct WallState {
    pub(crate) queue: TimerQueue<Waker>,
    /// Room for the timers that are being fired, each with its deadline and serial.
    pub(crate) due: Vec<(u64, u64, Waker)>,
    /// The thread that fires timers. It starts with the first one.
    pub(crate) thread: Option<(Thread, Unparker)>,
    /// The deadline that the thread sleeps until. An earlier timer must unpark it.
    pub(crate) alarm: u64,
    /// How many threads have taken timers out of the queue and have yet to wake them.
    pub(crate) firing: usize,
    pub(crate) stopped: bool,
}

impl WallTimers {
    pub(crate) fn new(is_virtual: bool) -> Self {
        let virtual_now = is_virtual.then(AtomicU64::default);
        Self { epoch: Instant::now(), virtual_now, state: Mutex::default() }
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

//! The timers that count wall time.

use std::task::Waker;
use std::time::{Duration, Instant};

use crate::platform::{Mutex, Thread, Unparker, later, nanos};
use crate::protocol::TimerQueue;

pub(crate) struct WallTimers {
    epoch: Instant,
    pub(crate) state: Mutex<WallState>,
}

#[derive(Default)]
pub(crate) struct WallState {
    pub(crate) queue: TimerQueue<Waker>,
    /// The thread that fires timers. It starts with the first one.
    pub(crate) thread: Option<(Thread, Unparker)>,
    /// The deadline that the thread sleeps until. An earlier timer must unpark it.
    pub(crate) alarm: u64,
    /// How many threads have taken timers out of the queue and have yet to wake them.
    pub(crate) firing: usize,
    pub(crate) stopped: bool,
}

impl WallTimers {
    pub(crate) fn new() -> Self {
        Self { epoch: Instant::now(), state: Mutex::default() }
    }

    #[inline]
    pub(crate) fn offset(&self, instant: Instant) -> u64 {
        nanos(instant.saturating_duration_since(self.epoch))
    }

    pub(crate) fn now(&self) -> u64 {
        self.offset(Instant::now())
    }

    pub(crate) fn instant(&self, offset: u64) -> Instant {
        later(self.epoch, Duration::from_nanos(offset))
    }
}

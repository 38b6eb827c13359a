//! The timers that count wall time.

use std::task::Waker;
use std::time::{Duration, Instant};

use crate::platform::{Mutex, Thread, Unparker, later, nanos};
use crate::protocol::TimerQueue;

pub(crate) struct WallTimers {
    epoch: Instant,
    pub(crate) state: Mutex<WallState>,
    /// Held while due timers are woken, so that whoever takes it next knows that they have been.
    pub(crate) firing: Mutex<Vec<Waker>>,
}

#[derive(Default)]
pub(crate) struct WallState {
    pub(crate) queue: TimerQueue<Waker>,
    /// The thread that fires timers. It starts with the first one.
    pub(crate) thread: Option<(Thread, Unparker)>,
    /// The deadline that the thread sleeps until. An earlier timer must unpark it.
    pub(crate) alarm: u64,
    pub(crate) stopped: bool,
}

impl WallTimers {
    pub(crate) fn new() -> Self {
        Self { epoch: Instant::now(), state: Mutex::default(), firing: Mutex::default() }
    }

    #[inline]
    pub(crate) fn offset(&self, instant: Instant) -> u64 {
        nanos(instant.saturating_duration_since(self.epoch))
    }

    pub(crate) fn instant(&self, offset: u64) -> Instant {
        later(self.epoch, Duration::from_nanos(offset))
    }
}

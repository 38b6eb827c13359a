//! Waiting: parking with a precise deadline, and spinning.

use std::cell::RefCell;
use std::time::Duration;

#[cfg(loom)]
use super::loom_parking as parking;
#[cfg(all(windows, not(loom)))]
use super::windows as parking;
use super::{HAS_THREADS, Instant};

pub(crate) use parking::Unparker;

/// How late the shortest sleep usually ends, however it is asked for.
pub(crate) const SLEEP_GRAIN: Duration =
    Duration::from_micros(if cfg!(windows) { 1000 } else { 50 });

/// Timers expire only at moments this far apart, so a thread that must be up in time sets its alarm
/// this much earlier.
pub(crate) const TIMER_STEP: Duration = Duration::from_micros(if cfg!(windows) { 500 } else { 0 });

/// Blocks its thread until an [`Unparker`] is used. An early unpark is remembered.
#[derive(Debug, Default)]
pub(crate) struct Parker(RefCell<parking::Parker>);

impl Parker {
    pub(crate) fn unparker(&self) -> Unparker {
        self.0.borrow().unparker()
    }

    /// Each takes over the other's unparkers, and any unpark that it has remembered.
    pub(crate) fn swap(&self, other: &Self) {
        self.0.swap(&other.0);
    }

    /// # Panics
    ///
    /// With no threads, where nothing could end the wait. Only `block_on` gets this far there.
    pub(crate) fn park(&self) {
        if !HAS_THREADS {
            panic!(
                "`block_on` would have to wait, and this platform has no threads that can; \
                 spawn the future, and call `tick` or `pump` from the host's loop"
            );
        }
        self.0.borrow().park();
    }

    /// Uses up an unpark, if one is remembered.
    pub(crate) fn take_unpark(&self) -> bool {
        self.0.borrow().park_timeout(Duration::ZERO)
    }

    /// Parks for about `length`, with no last leg, and tells whether it was unparked.
    pub(crate) fn park_for(&self, length: Duration) -> bool {
        if cfg!(loom) {
            return self.park_until(Instant::now());
        }
        self.0.borrow().park_timeout(length)
    }

    /// Parks until `deadline` at the latest, and tells whether it was unparked.
    #[cfg(not(loom))]
    pub(crate) fn park_until(&self, deadline: Instant) -> bool {
        // macOS lets a timer run late by a share of its length, and a deeply idle processor is
        // slow to wake. A short last leg keeps both errors small.
        const LAST_LEG: Duration = Duration::from_micros(300);

        // Nothing can unpark the only thread.
        if !HAS_THREADS {
            if super::CAN_SLEEP {
                #[allow(clippy::disallowed_methods, reason = "a browser does not get here")]
                std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
            }
            // In a browser, this is only ever a grace period or a patience that the host asked for.
            while Instant::now() < deadline {
                std::hint::spin_loop();
            }
            return false;
        }
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            // Windows's timers are too coarse for a last leg, which would only end later.
            let leg = if cfg!(windows) || left <= 2 * LAST_LEG {
                left
            } else if cfg!(target_vendor = "apple") {
                left / 2
            } else {
                left - LAST_LEG
            };
            if self.0.borrow().park_timeout(leg) {
                return true;
            }
            if Instant::now() >= deadline {
                return false;
            }
        }
    }

    /// Loom has no clock, so the deadline passes at once.
    #[cfg(loom)]
    pub(crate) fn park_until(&self, _: Instant) -> bool {
        // Loom is not fair, and would follow for ever a schedule that starves the awaited thread.
        const EXPLORED_TIMEOUTS: u32 = 2;
        loom::thread_local!(static TIMEOUTS: std::cell::Cell<u32> = std::cell::Cell::new(0));

        if TIMEOUTS.with(|count| count.replace(count.get() + 1)) == EXPLORED_TIMEOUTS {
            loom::skip_branch();
        }
        loom::thread::yield_now();
        false
    }
}

/// A bounded spin, cut into pauses between which the caller looks for work.
pub(crate) struct Spin {
    end: Option<Instant>,
}

impl Spin {
    /// About what a few looks at other threads' cache lines cost them.
    pub(crate) const PAUSE: Duration = Duration::from_micros(2);

    pub(crate) fn new(length: Duration) -> Self {
        Self { end: (!length.is_zero()).then(|| Instant::now() + length) }
    }

    /// Spins for one pause, or until `ready`. Returns `false` once the whole spin is used up.
    pub(crate) fn pause(&mut self, ready: impl Fn() -> bool) -> bool {
        self.pause_for(|_| Self::PAUSE, ready)
    }

    /// The same, for as long as `length` says, given the time.
    pub(crate) fn pause_for(
        &mut self,
        length: impl FnOnce(Instant) -> Duration,
        ready: impl Fn() -> bool,
    ) -> bool {
        let Some(end) = self.end else { return false };
        let start = Instant::now();
        if start >= end {
            return false;
        }
        let length = length(start);
        while !ready() && start.elapsed() < length {
            std::hint::spin_loop();
        }
        true
    }
}

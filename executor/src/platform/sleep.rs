//! Waiting: parking with a precise deadline, and spinning.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::time::Duration;
#[cfg(target_os = "linux")]
use std::{cell::Cell, num::NonZeroU64};

#[cfg(loom)]
use super::loom_parking as parking;
use super::{HAS_THREADS, Instant};

pub(crate) use parking::Unparker;

/// How late the shortest sleep usually ends, however it is asked for.
pub(crate) const SLEEP_GRAIN: Duration =
    Duration::from_micros(if cfg!(windows) { 1000 } else { 50 });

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

    /// Parks for about `length`, in one system call, and tells whether it was unparked.
    pub(crate) fn park_for(&self, length: Duration) -> bool {
        if cfg!(loom) {
            return self.park_until(Instant::now());
        }
        self.0.borrow().park_timeout(length)
    }

    /// Parks until `deadline` at the latest, and tells whether it was unparked.
    #[cfg(not(loom))]
    pub(crate) fn park_until(&self, deadline: Instant) -> bool {
        // A timed wait on Windows ends on a 15.6 ms tick. `thread::sleep` has a finer timer, but
        // cannot be interrupted, so the end of the wait is a row of short sleeps.
        const WINDOWS_TICK: Duration = Duration::from_millis(17);
        const WINDOWS_NAP: Duration = Duration::from_micros(500);
        // macOS lets a timer run late by a share of its length, and a deeply idle processor is
        // slow to wake. A short last leg keeps both errors small.
        const LAST_LEG: Duration = Duration::from_micros(300);

        // Only a grace period or a patience that the host asked for is waited out like this.
        if !HAS_THREADS {
            while Instant::now() < deadline {
                std::hint::spin_loop();
            }
            return false;
        }
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let leg = if cfg!(windows) {
                if left <= WINDOWS_TICK {
                    #[allow(clippy::disallowed_methods, reason = "Windows has threads")]
                    std::thread::sleep(left.min(WINDOWS_NAP));
                }
                left.saturating_sub(WINDOWS_TICK)
            } else if left <= 2 * LAST_LEG {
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

/// While it lives, Linux does not add its usual 50 µs of slack to this thread's sleeps.
pub(crate) struct PreciseTimers(PhantomData<*const ()>);

#[cfg(target_os = "linux")]
std::thread_local! {
    /// How many are alive, since they may end in any order, and the slack from before the first.
    static SLACK: Cell<(usize, Option<NonZeroU64>)> = const { Cell::new((0, None)) };
}

impl PreciseTimers {
    pub(crate) fn request() -> Self {
        #[cfg(target_os = "linux")]
        SLACK.set(match SLACK.get() {
            (0, _) => {
                let previous = rustix::thread::current_timer_slack().ok();
                // A refusal only costs precision, which the pacer's margin makes up for.
                let _ = rustix::thread::set_current_timer_slack(Some(NonZeroU64::MIN));
                (1, previous.and_then(NonZeroU64::new))
            }
            (alive, previous) => (alive + 1, previous),
        });
        Self(PhantomData)
    }
}

#[cfg(target_os = "linux")]
impl Drop for PreciseTimers {
    fn drop(&mut self) {
        let (alive, previous) = SLACK.get();
        SLACK.set((alive - 1, previous));
        if alive == 1 {
            let _ = rustix::thread::set_current_timer_slack(previous);
        }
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

//! Ticking at a steady rate.

use std::fmt;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::sleep::Timer;
use super::{Instant, MissedTickBehavior};

/// A tick that is less late than this is not missed. The figure is tokio's.
const TOLERANCE: Duration = Duration::from_millis(5);

/// Ticks now, and then once every `period`.
///
/// ```
/// # use framebeat_tokio as tokio;
/// # #[tokio::main] async fn main() {
/// let period = tokio::time::Duration::from_micros(250);
/// let mut ticks = tokio::time::interval(period);
/// let first = ticks.tick().await;
/// assert_eq!(ticks.tick().await, first + period);
/// # }
/// ```
///
/// # Panics
///
/// If `period` is zero, there is no current runtime, or that has no timers.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Ticks at `start`, and then once every `period`.
///
/// # Panics
///
/// As for [`interval`].
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "`period` must be non-zero.");
    Interval { timer: Timer::new(start), period, when_missed: MissedTickBehavior::default() }
}

/// The ticks of [`interval`] and [`interval_at`].
pub struct Interval {
    timer: Timer,
    period: Duration,
    when_missed: MissedTickBehavior,
}

impl Interval {
    /// Waits for the next tick, and returns when that was due. Dropping the future loses no tick.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// As [`tick`](Self::tick), for a `poll` function. Only the latest waker is woken.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(self.timer.poll(cx));
        let (due, now) = (self.timer.deadline, Instant::now());
        let next = match self.when_missed {
            MissedTickBehavior::Delay if now - due > TOLERANCE => now.after(self.period),
            MissedTickBehavior::Skip if now - due > TOLERANCE => {
                let into_period = (now - due).as_nanos() % self.period.as_nanos();
                (now - Duration::from_nanos(into_period as u64)).after(self.period)
            }
            _ => due.after(self.period),
        };
        self.timer.reset(next);
        Poll::Ready(due)
    }

    /// Makes the next tick due one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now.
    pub fn reset_immediately(&mut self) {
        self.reset_at(Instant::now());
    }

    /// Makes the next tick due `after` from now.
    pub fn reset_after(&mut self, after: Duration) {
        self.reset_at(Instant::now().after(after));
    }

    /// Makes the next tick due at `deadline`.
    pub fn reset_at(&mut self, deadline: Instant) {
        self.timer.reset(deadline);
    }

    /// What follows a tick that is more than 5 ms late. The default is to catch up.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.when_missed
    }

    /// Sets [`missed_tick_behavior`](Self::missed_tick_behavior).
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.when_missed = behavior;
    }

    /// The time between two ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// When the next tick is due.
    pub fn deadline(&self) -> Instant {
        self.timer.deadline
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interval")
            .field("deadline", &self.deadline())
            .field("period", &self.period)
            .field("missed_tick_behavior", &self.when_missed)
            .finish()
    }
}

//! A repeating timer on wall time.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::stream::{FusedStream, Stream};

use crate::platform::{Instant, later, nanos};

use super::{Sleep, now, sleep, sleep_until};

/// Ticks now, and then once per `period`.
///
/// # Panics
///
/// If `period` is zero.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let mut heartbeat = time::interval(Duration::from_millis(2));
///     let (first, second) = (heartbeat.tick().await, heartbeat.tick().await);
///     assert_eq!(second - first, Duration::from_millis(2));
/// });
/// ```
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    repeat(sleep(Duration::ZERO), period)
}

/// Ticks at `start`, and then once per `period`.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    repeat(sleep_until(start), period)
}

#[track_caller]
fn repeat(first: Sleep, period: Duration) -> Interval {
    assert!(!period.is_zero(), "`interval` needs a period above zero; loop on `yield_now` instead");
    Interval { next: first, period, behavior: MissedTickBehavior::default() }
}

/// What an [`Interval`] does when a tick is taken late: by more than 5 ms, or by more than the
/// period if that is shorter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MissedTickBehavior {
    /// Ticks as fast as it can until it has caught up.
    #[default]
    Burst,
    /// Starts again, one period from now.
    Delay,
    /// Leaves out the ticks that it missed, and stays on its schedule.
    Skip,
}

/// The timer of [`interval`]. It is also a [`Stream`] that never ends.
#[derive(Debug)]
#[must_use = "a timer does nothing unless it is polled"]
pub struct Interval {
    next: Sleep,
    period: Duration,
    behavior: MissedTickBehavior,
}

impl Interval {
    /// Ordinary lateness, which must not make `Delay` drift.
    const TOLERANCE: Duration = Duration::from_millis(5);

    /// Waits for the next tick, and returns when it was due. Dropping the future loses none.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// As [`Interval::tick`], for hand-written futures.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.next).poll(cx));
        let (due, now) = (self.next.deadline(), now());
        let late = now - due;
        let last = match self.behavior {
            _ if late <= Self::TOLERANCE.min(self.period) => due,
            MissedTickBehavior::Burst => due,
            MissedTickBehavior::Delay => now,
            MissedTickBehavior::Skip => {
                now - Duration::from_nanos(nanos(late) % nanos(self.period))
            }
        };
        self.next.reset(later(last, self.period));
        Poll::Ready(due)
    }

    /// Moves the next tick to one period from now.
    pub fn reset(&mut self) {
        self.next.reset(later(now(), self.period));
    }

    /// The time between two ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// What it does when a tick is taken late.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.behavior
    }

    /// Sets what it does when a tick is taken late.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.behavior = behavior;
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.poll_tick(cx).map(Some)
    }
}

impl FusedStream for Interval {
    fn is_terminated(&self) -> bool {
        false
    }
}

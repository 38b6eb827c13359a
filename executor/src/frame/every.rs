//! A repeating timer on game time.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::stream::{FusedStream, Stream};

use crate::platform::nanos;
use crate::runtime::current;
use crate::runtime::group::{Axis, Clock};
use crate::runtime::phase::TaskClock;

use super::Wait;
use super::wait::start_of_wait;

/// Ticks once per `period` of game time, the first time one period after its first poll.
///
/// It never drifts: tick `n` is due at `n × period`, however late earlier ones were taken. Ticks
/// that are overdue come at once, so a period shorter than a frame ticks several times in it.
/// After about a million in one poll the rest wait for the next frame, which is reported as a
/// [cut](crate::Overrun::ChainCut).
///
/// # Panics
///
/// If `period` is zero.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::<u32>::builder().build()?;
/// let shots = exec.world();
/// exec.spawn_local(async move {
///     let mut trigger = every(Duration::from_millis(100));
///     loop {
///         trigger.tick().await;
///         shots.with(|shots| *shots += 1);
///     }
/// });
/// let mut fired = 0;
/// exec.advance(&mut fired, Duration::from_secs(10));
/// assert_eq!(fired, 100);
/// # Ok::<(), framebeat::Error>(())
/// ```
#[track_caller]
pub fn every(period: Duration) -> Every {
    assert!(!period.is_zero(), "`every` needs a period above zero; loop on `next_frame` instead");
    Every { period: nanos(period), next: None, site: Location::caller() }
}

/// The timer of [`every`]. It is also a [`Stream`] that never ends.
#[derive(Debug)]
#[must_use = "a timer does nothing unless it is polled"]
pub struct Every {
    period: u64,
    next: Option<NextTick>,
    site: &'static Location<'static>,
}

#[derive(Debug)]
struct NextTick {
    axis: Axis,
    moment: u64,
    clock: Arc<Clock>,
    wait: Wait,
}

impl Every {
    /// Waits for the next tick. Dropping the future loses none.
    pub async fn tick(&mut self) {
        poll_fn(|cx| self.poll_tick(cx)).await;
    }

    fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let next = self.next.get_or_insert_with(|| {
            current("every", |current| {
                let own = TaskClock::of(current);
                self.period = own.span(self.period);
                let (axis, moment) =
                    (own.axis(), start_of_wait(current, &own).saturating_add(self.period));
                let clock = TaskClock::for_timers(current).clone();
                NextTick {
                    axis,
                    moment,
                    wait: Wait::until(axis, moment, clock.clone(), self.site),
                    clock,
                }
            })
        });
        ready!(Pin::new(&mut next.wait).poll(cx));
        next.moment = next.moment.saturating_add(self.period);
        next.wait = Wait::until(next.axis, next.moment, next.clock.clone(), self.site);
        Poll::Ready(())
    }
}

impl Stream for Every {
    type Item = ();

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<()>> {
        self.poll_tick(cx).map(Some)
    }
}

impl FusedStream for Every {
    fn is_terminated(&self) -> bool {
        false
    }
}

//! Waits that are made of other waits.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::Either;
use pin_project_lite::pin_project;

use crate::platform::nanos;
use crate::runtime::current;

use super::wait::game_now;
use super::{next_frame, wait};

/// Waits for the first of two futures, and drops the other. `a` wins a tie.
///
/// ```
/// use framebeat::prelude::*;
///
/// let winner = Executor::new().block_on(race(std::future::pending::<()>(), async { "b" }));
/// assert!(matches!(winner, Either::Right("b")));
/// ```
pub fn race<A: Future, B: Future>(
    a: A,
    b: B,
) -> impl Future<Output = Either<A::Output, B::Output>> {
    Race::Running { a, b }
}

pin_project! {
    #[project = RaceProjection]
    enum Race<A, B> {
        Running { #[pin] a: A, #[pin] b: B },
        Decided,
    }
}

impl<A: Future, B: Future> Future for Race<A, B> {
    type Output = Either<A::Output, B::Output>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let RaceProjection::Running { a, b } = self.as_mut().project() else {
            panic!("a `race` was polled after it had ended");
        };
        let winner = match a.poll(cx) {
            Poll::Ready(a) => Either::Left(a),
            Poll::Pending => Either::Right(std::task::ready!(b.poll(cx))),
        };
        self.set(Self::Decided);
        Poll::Ready(winner)
    }
}

/// Gives `future` `limit` of game time, and drops it and returns `None` if that runs out first.
/// The future wins a tie.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let parry = exec.spawn(within(Duration::from_millis(200), wait(Duration::from_secs(1))));
/// exec.advance(&mut (), Duration::from_millis(200));
/// assert_eq!(exec.block_on(parry).unwrap(), None);
/// ```
pub fn within<F: Future>(limit: Duration, future: F) -> impl Future<Output = Option<F::Output>> {
    race(future, wait(limit)).map(|winner| match winner {
        Either::Left(output) => Some(output),
        Either::Right(()) => None,
    })
}

/// Calls `apply` once a frame, from the next, with the share of `duration` that has passed in game
/// time. The last call gets exactly 1.0, and no other does.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::<f32>::builder().build()?;
/// let door = exec.world();
/// exec.spawn_local(tween(Duration::from_secs(2), move |t| door.with(|angle| *angle = 90.0 * t)));
/// let mut angle = 0.0;
/// exec.advance(&mut angle, Duration::from_secs(1));
/// assert_eq!(angle, 45.0);
/// # Ok::<(), framebeat::Error>(())
/// ```
pub async fn tween(duration: Duration, mut apply: impl FnMut(f32)) {
    let executor = || current("tween", |current| current.core().id);
    let (mut start, duration, mut passed) = (game_now("tween"), nanos(duration), 0_u64);
    let mut timed_by = executor();
    loop {
        let frame = next_frame().await.0;
        // Another executor's clock says nothing about when the tween began.
        if std::mem::replace(&mut timed_by, executor()) == timed_by {
            passed = passed.saturating_add(frame.elapsed.saturating_sub(start));
            start = start.max(frame.elapsed);
        } else {
            (passed, start) = (passed.saturating_add(frame.dt), frame.elapsed);
        }
        if passed >= duration {
            return apply(1.0);
        }
        apply(((passed as f64 / duration as f64) as f32).min(1.0_f32.next_down()));
    }
}

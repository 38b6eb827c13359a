//! Waits that are made of other waits.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::Either;
use pin_project_lite::pin_project;

use super::wait;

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
    #[track_caller]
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
#[track_caller]
pub fn within<F: Future>(limit: Duration, future: F) -> impl Future<Output = Option<F::Output>> {
    race(future, wait(limit)).map(|winner| match winner {
        Either::Left(output) => Some(output),
        Either::Right(()) => None,
    })
}

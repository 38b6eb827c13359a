//! Giving a future a limited time.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;

use crate::budget;
use crate::task::coop::has_budget_remaining;

use super::error::Elapsed;
use super::{Instant, Sleep, sleep_until};

/// Gives `future` until `duration` has passed. It wins if both are ready.
///
/// ```
/// # use framebeat_tokio as tokio;
/// use tokio::time::{Duration, timeout};
///
/// # #[tokio::main] async fn main() {
/// assert!(timeout(Duration::from_millis(1), std::future::pending::<()>()).await.is_err());
/// assert_eq!(timeout(Duration::ZERO, async { 7 }).await, Ok(7));
/// # }
/// ```
///
/// # Panics
///
/// If there is no current runtime, or that has no timers.
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    match Instant::now().checked_add(duration) {
        Some(deadline) => timeout_at(deadline, future),
        // It does not saturate, because a paused clock would jump to that deadline.
        None => Timeout { future: future.into_future(), limit: None },
    }
}

/// Gives `future` until `deadline`. It wins if both are ready.
///
/// # Panics
///
/// If there is no current runtime, or that has no timers.
#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout { future: future.into_future(), limit: Some(sleep_until(deadline)) }
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "a timeout does nothing unless it is awaited"]
    pub struct Timeout<T> {
        #[pin]
        future: T,
        #[pin]
        limit: Option<Sleep>,
    }
}

impl<T> Timeout<T> {
    /// The future inside.
    pub fn get_ref(&self) -> &T {
        &self.future
    }

    /// The future inside.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.future
    }

    /// The future inside, without the limit.
    pub fn into_inner(self) -> T {
        self.future
    }
}

impl<T: Future> Future for Timeout<T> {
    type Output = Result<T::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (this, had_a_chance) = (self.project(), has_budget_remaining());
        if let Poll::Ready(output) = this.future.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        let Some(limit) = this.limit.as_pin_mut() else { return Poll::Pending };
        // A future that uses up the budget in every poll must still run out of time.
        let is_starved = had_a_chance && !has_budget_remaining();
        let polled = if is_starved { budget::unlimited(|| limit.poll(cx)) } else { limit.poll(cx) };
        polled.map(|()| Err(Elapsed(())))
    }
}

//! The two ways to listen.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use super::inbox::Listener;

/// The future of [`Signal::next`](super::Signal::next). It gives `None` if every clone of the
/// signal is dropped before an event comes.
#[must_use = "dropping it stops listening"]
pub struct NextEvent<T>(pub(super) Listener<T>);

impl<T> Future for NextEvent<T> {
    type Output = Option<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.0.poll(cx.waker())
    }
}

impl<T> fmt::Debug for NextEvent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextEvent").finish_non_exhaustive()
    }
}

/// The stream of [`Signal::subscribe`](super::Signal::subscribe). It ends when every clone of the
/// signal has been dropped and the events that it kept have been read.
///
/// ```
/// use framebeat::Signal;
///
/// let score = Signal::new();
/// let mut latest = score.subscribe_with_capacity(1);
/// (1..=3).for_each(|points| score.emit(points));
/// assert_eq!((latest.try_recv(), latest.missed()), (Some(3), 2));
/// ```
#[must_use = "dropping it stops listening"]
pub struct Subscription<T>(pub(super) Listener<T>);

impl<T> Subscription<T> {
    /// Waits for the oldest unread event, as `StreamExt::next` does. Dropping the future loses none.
    pub async fn recv(&mut self) -> Option<T> {
        std::future::poll_fn(|cx| self.0.poll(cx.waker())).await
    }

    /// The oldest unread event, if there is one. Use it to drain the events once a frame.
    pub fn try_recv(&mut self) -> Option<T> {
        self.0.try_read()
    }

    /// How many events, in all, were dropped unread to make room for newer ones.
    pub fn missed(&self) -> u64 {
        self.0.missed()
    }
}

impl<T> Stream for Subscription<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.0.poll(cx.waker())
    }
}

impl<T> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").field("missed", &self.missed()).finish_non_exhaustive()
    }
}

//! The two ways to listen.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use crate::runtime::observe::{Awaited, Note, noted};

use super::inbox::Listener;

/// A listener, and what a dump shows of it.
pub(super) struct Listening<T> {
    listener: Listener<T>,
    site: &'static Location<'static>,
    note: Note,
}

impl<T> Listening<T> {
    #[track_caller]
    pub(super) fn new(listener: Listener<T>) -> Self {
        Self { listener, site: Location::caller(), note: Note::default() }
    }

    fn poll(&mut self, cx: &Context<'_>) -> Poll<Option<T>> {
        self.note.follow(self.listener.poll(cx.waker()), self.site, Self::awaited)
    }

    fn awaited() -> Awaited {
        Awaited::Signal(std::any::type_name::<T>())
    }
}

/// The future of [`Signal::next`](super::Signal::next). It gives `None` if every clone of the
/// signal is dropped before an event comes.
#[must_use = "dropping it stops listening"]
pub struct NextEvent<T>(pub(super) Listening<T>);

impl<T> Future for NextEvent<T> {
    type Output = Option<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.0.poll(cx)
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
pub struct Subscription<T>(pub(super) Listening<T>);

impl<T> Subscription<T> {
    /// Waits for the oldest unread event, as `StreamExt::next` does. Dropping the future loses none.
    #[track_caller]
    pub fn recv(&mut self) -> impl Future<Output = Option<T>> {
        self.0.note.take_back();
        let next = async { std::future::poll_fn(|cx| self.0.listener.poll(cx.waker())).await };
        noted(Listening::<T>::awaited(), next)
    }

    /// The oldest unread event, if there is one. Use it to drain the events once a frame.
    pub fn try_recv(&mut self) -> Option<T> {
        self.0.note.take_back();
        self.0.listener.try_read()
    }

    /// How many events, in all, were dropped unread to make room for newer ones.
    pub fn missed(&self) -> u64 {
        self.0.listener.missed()
    }
}

impl<T> Stream for Subscription<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.0.poll(cx)
    }
}

impl<T> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").field("missed", &self.missed()).finish_non_exhaustive()
    }
}

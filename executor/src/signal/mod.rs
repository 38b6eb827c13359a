//! Typed events to await or subscribe to.
//!
//! Each listener has an inbox, and the signal lists the open ones in the order in which they were
//! made. The list's lock is taken before an inbox's. Under either, events and wakers are only
//! moved: they are cloned before, and woken or dropped after.

mod inbox;
mod listeners;

use std::fmt;
use std::sync::Arc;
use std::task::Waker;

use crate::platform::{catch, discard};

use inbox::{Listener, Registry};
use listeners::Listening;
pub use listeners::{NextEvent, Subscription};

/// An event that any number of tasks can wait for. It needs no executor.
///
/// Every listener gets its own clone of each event, and an event that nobody listens for is lost.
/// Clones of a signal are the same signal; when the last is dropped, its listeners get `None`.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let alarm = Signal::new();
///     let guard = spawn(alarm.next()); // It is listening already.
///     alarm.emit("east gate");
///     assert_eq!(guard.await.unwrap(), Some("east gate"));
/// });
/// ```
pub struct Signal<T>(Arc<Emitter<T>>);

/// What the clones of a signal share, and its listeners do not.
struct Emitter<T>(Arc<Registry<T>>);

impl<T> Signal<T> {
    const DEFAULT_CAPACITY: usize = 1024;

    /// A signal with no listeners.
    pub fn new() -> Self {
        Self(Arc::new(Emitter(Arc::new(Registry::new()))))
    }

    fn registry(&self) -> &Arc<Registry<T>> {
        &self.0.0
    }

    /// Gives `event` to every listener, and wakes them in the order in which they began to listen.
    ///
    /// It never waits for a reader. Events from several threads reach all listeners in one order.
    /// If cloning the event panics, nobody gets it. A panic in a listener's waker is contained.
    pub fn emit(&self, event: T)
    where
        T: Clone,
    {
        self.registry().deliver(event);
    }

    /// Waits for the first event after this call, even one that comes before the first poll.
    ///
    /// A loop around `next` misses what is emitted between its calls; use
    /// [`subscribe`](Self::subscribe) to see every event.
    #[track_caller]
    pub fn next(&self) -> NextEvent<T> {
        NextEvent(Listening::new(Listener::once(self.registry())))
    }

    /// A stream of the events after this call. It keeps the newest 1,024 that have not been read,
    /// and counts those it has [missed](Subscription::missed).
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use futures::StreamExt;
    ///
    /// let damage = Signal::new();
    /// let hits = damage.subscribe();
    /// damage.emit(3);
    /// damage.emit(4);
    /// drop(damage);
    /// assert_eq!(Executor::new().block_on(hits.collect::<Vec<_>>()), [3, 4]);
    /// ```
    #[track_caller]
    pub fn subscribe(&self) -> Subscription<T> {
        self.subscribe_with_capacity(Self::DEFAULT_CAPACITY)
    }

    /// As [`subscribe`](Self::subscribe), keeping the newest `capacity` events. Memory is taken
    /// only as they arrive.
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn subscribe_with_capacity(&self, capacity: usize) -> Subscription<T> {
        assert!(capacity > 0, "a subscription's capacity must be at least 1, not 0");
        Subscription(Listening::new(Listener::lasting(self.registry(), capacity)))
    }

    /// How many listeners an event would reach just now.
    pub fn listener_count(&self) -> usize {
        self.registry().len()
    }
}

impl<T> Drop for Emitter<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<T> Clone for Signal<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Signal<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Signal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signal").field("listeners", &self.listener_count()).finish()
    }
}

/// Wakes each in turn, so that one that panics costs no other its wake.
pub(crate) fn wake_each(wakers: impl IntoIterator<Item = Waker>) {
    for waker in wakers {
        if let Err(payload) = catch(|| waker.wake()) {
            discard(payload);
        }
    }
}

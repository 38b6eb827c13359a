//! Getting an event from an emitter to each listener.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::platform::Mutex;

use super::wake_each;

/// A signal's open inboxes.
pub(super) struct Registry<T>(Mutex<Listed<T>>);

struct Listed<T> {
    inboxes: BTreeMap<u64, Arc<Mutex<Inbox<T>>>>,
    next_number: u64,
}

struct Inbox<T> {
    /// The oldest unread event. It is apart from the others so that one event needs no buffer.
    oldest: Option<T>,
    newer: VecDeque<T>,
    /// `None` if the inbox closes at its first event.
    capacity: Option<usize>,
    missed: u64,
    is_open: bool,
    waker: Option<Waker>,
}

impl<T> Inbox<T> {
    fn pop(&mut self) -> Option<T> {
        mem::replace(&mut self.oldest, self.newer.pop_front())
    }

    /// Returns the event that had to make room.
    fn push(&mut self, event: T) -> Option<T> {
        let is_full = self.oldest.is_some() && self.capacity == Some(self.newer.len() + 1);
        let evicted = if is_full { self.pop() } else { None };
        self.missed += u64::from(is_full);
        match self.oldest {
            Some(_) => self.newer.push_back(event),
            None => self.oldest = Some(event),
        }
        self.is_open = self.capacity.is_some();
        evicted
    }

    fn read(&mut self) -> Poll<Option<T>> {
        match self.pop() {
            None if self.is_open => Poll::Pending,
            event => Poll::Ready(event),
        }
    }
}

impl<T> Registry<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Listed { inboxes: BTreeMap::new(), next_number: 0 }))
    }

    pub(super) fn len(&self) -> usize {
        self.0.lock().inboxes.len()
    }

    pub(super) fn deliver(&self, event: T)
    where
        T: Clone,
    {
        let listed = self.0.lock();
        let (count, first_latecomer) = (listed.inboxes.len(), listed.next_number);
        drop(listed);
        // Those who were listening can only get fewer while the lock is open.
        let mut copies = vec![event; count];
        let (mut wakers, mut evicted) = (Vec::with_capacity(count), Vec::new());
        self.0.lock().inboxes.retain(|&number, inbox| {
            let Some(copy) = copies.pop_if(|_| number < first_latecomer) else { return true };
            let mut inbox = inbox.lock();
            evicted.extend(inbox.push(copy));
            wakers.extend(inbox.waker.take());
            inbox.is_open
        });
        wake_each(wakers);
    }

    pub(super) fn close(&self) {
        let inboxes = mem::take(&mut self.0.lock().inboxes);
        wake_each(inboxes.values().filter_map(|inbox| {
            let mut inbox = inbox.lock();
            inbox.is_open = false;
            inbox.waker.take()
        }));
    }
}

/// The reading end of an inbox.
pub(super) struct Listener<T> {
    registry: Arc<Registry<T>>,
    number: u64,
    inbox: Arc<Mutex<Inbox<T>>>,
}

impl<T> Listener<T> {
    pub(super) fn once(registry: &Arc<Registry<T>>) -> Self {
        Self::new(registry, None)
    }

    pub(super) fn lasting(registry: &Arc<Registry<T>>, capacity: usize) -> Self {
        Self::new(registry, Some(capacity))
    }

    fn new(registry: &Arc<Registry<T>>, capacity: Option<usize>) -> Self {
        let inbox = Arc::new(Mutex::new(Inbox {
            oldest: None,
            newer: VecDeque::new(),
            capacity,
            missed: 0,
            is_open: true,
            waker: None,
        }));
        let mut listed = registry.0.lock();
        let number = listed.next_number;
        listed.next_number += 1;
        listed.inboxes.insert(number, inbox.clone());
        Self { registry: registry.clone(), number, inbox }
    }

    pub(super) fn try_read(&self) -> Option<T> {
        self.inbox.lock().pop()
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<Option<T>> {
        let mut inbox = self.inbox.lock();
        let read = inbox.read();
        if read.is_ready() || inbox.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
            return read;
        }
        drop(inbox);
        let mut spare = Some(waker.clone());
        let mut inbox = self.inbox.lock();
        let read = inbox.read();
        if read.is_pending() {
            mem::swap(&mut inbox.waker, &mut spare);
        }
        drop(inbox);
        read
    }

    pub(super) fn missed(&self) -> u64 {
        self.inbox.lock().missed
    }
}

impl<T> Drop for Listener<T> {
    fn drop(&mut self) {
        let is_open = self.inbox.lock().is_open;
        if is_open {
            self.registry.0.lock().inboxes.remove(&self.number);
        }
        // An emitter may yet let go of the inbox last, under its lock, so it is emptied here.
        let mut inbox = self.inbox.lock();
        let contents = (inbox.oldest.take(), mem::take(&mut inbox.newer), inbox.waker.take());
        drop(inbox);
        drop(contents);
    }
}

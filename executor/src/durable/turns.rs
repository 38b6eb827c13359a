//! Jobs that wait for other jobs: a parent for its children, and each in a queue for its turn.
//!
//! Both keep the condition and the waker under one lock, and wake outside it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::platform::Mutex;

/// The children of one job.
pub(super) struct Family {
    /// The parent's serial number.
    pub(super) parent: u64,
    /// How many are alive, and the parent if it waits for them.
    state: Mutex<(usize, Option<Waker>)>,
}

impl Family {
    pub(super) fn new(parent: u64) -> Arc<Self> {
        Arc::new(Self { parent, state: Mutex::default() })
    }

    /// Counts a child, until [`Self::leave`].
    pub(super) fn join(self: &Arc<Self>) -> Arc<Self> {
        self.state.lock().0 += 1;
        self.clone()
    }

    pub(super) fn leave(&self) {
        let mut state = self.state.lock();
        state.0 -= 1;
        let parent = if state.0 == 0 { state.1.take() } else { None };
        drop(state);
        parent.into_iter().for_each(Waker::wake);
    }

    pub(super) fn poll_empty(&self, waker: &Waker) -> Poll<()> {
        let mut state = self.state.lock();
        if state.0 == 0 {
            return Poll::Ready(());
        }
        state.1.get_or_insert_with(|| waker.clone());
        Poll::Pending
    }
}

/// The jobs of one queue, by serial number. It is the first one's turn.
type Line = BTreeMap<u64, Option<Waker>>;

/// The ordered queues that have jobs, by name.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<Arc<str>, Line>>);

impl Queues {
    /// Adds a job. Its number is drawn under the lock, so that it cannot get ahead of one that runs.
    pub(super) fn join(&self, queue: &Arc<str>, serial: impl FnOnce() -> u64) -> u64 {
        let mut lines = self.0.lock();
        let serial = serial();
        lines.entry(queue.clone()).or_default().insert(serial, None);
        serial
    }

    pub(super) fn poll_turn(&self, queue: &str, serial: u64, waker: &Waker) -> Poll<()> {
        let mut lines = self.0.lock();
        let line = lines.get_mut(queue).expect("a queue lasts as long as its jobs");
        if line.keys().next() == Some(&serial) {
            return Poll::Ready(());
        }
        line.entry(serial).or_default().get_or_insert_with(|| waker.clone());
        Poll::Pending
    }

    pub(super) fn leave(&self, queue: &str, serial: u64) {
        let mut lines = self.0.lock();
        let line = lines.get_mut(queue).expect("a queue lasts as long as its jobs");
        let own = line.remove(&serial);
        let next = line.first_entry().map(|mut first| first.get_mut().take());
        if next.is_none() {
            lines.remove(queue);
        }
        drop((lines, own));
        next.flatten().into_iter().for_each(Waker::wake);
    }
}

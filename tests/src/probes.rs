//! Records of what tasks did, readable from any thread. Clones share one record.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

/// Counts events.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// A counter at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts one event.
    pub fn bump(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    /// The number of events so far.
    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

/// Keeps events in the order in which they happened.
#[derive(Clone, Debug)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone> Log<T> {
    /// An empty log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends one event.
    pub fn push(&self, event: T) {
        self.0.lock().unwrap().push(event);
    }

    /// A copy of the events so far.
    pub fn events(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    /// Removes and returns the events so far.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Hands out [`DropProbe`]s, and records where they are dropped.
#[derive(Clone, Debug, Default)]
pub struct Drops(Log<ThreadId>);

impl Drops {
    /// A record with no drops.
    pub fn new() -> Self {
        Self::default()
    }

    /// A value that reports its drop to this record.
    pub fn probe(&self) -> DropProbe {
        DropProbe { drops: self.clone(), panics: false }
    }

    /// A value that reports its drop to this record, and then panics.
    pub fn panicking_probe(&self) -> DropProbe {
        DropProbe { drops: self.clone(), panics: true }
    }

    /// The number of drops so far.
    pub fn count(&self) -> usize {
        self.threads().len()
    }

    /// The thread of each drop so far.
    pub fn threads(&self) -> Vec<ThreadId> {
        self.0.events()
    }
}

/// A value for a future to own, made by [`Drops`].
#[derive(Debug)]
pub struct DropProbe {
    drops: Drops,
    panics: bool,
}

impl Drop for DropProbe {
    fn drop(&mut self) {
        self.drops.0.push(thread::current().id());
        if self.panics {
            crate::planned_panic();
        }
    }
}

//! A run of phase waiters that any number of threads take from, one waiter at a time.
//!
//! Queues move whole batches, so their locks are paid for once per [`Batch::CAPACITY`] steps. The
//! cursor's cache line stays with one thread unless that thread is slow and another joins it. So
//! no waiter is ever stuck behind a slow neighbour.
#![allow(unsafe_code)]

use crate::platform::atomic::{AtomicUsize, Ordering};

use super::{TaskPtr, TaskRef};

/// Aligned so that the cursors of two batches never share a cache line.
#[repr(align(64))]
pub(crate) struct Batch {
    /// Each entry at or after the cursor owns a reference to its task.
    tasks: Vec<TaskPtr>,
    cursor: AtomicUsize,
    /// Whether these tasks' game timers are due, rather than their phase.
    pub(crate) of_timers: bool,
}

impl Batch {
    pub(crate) const CAPACITY: usize = 256;
    /// How many steps ahead a task's memory is requested: enough to hide a miss to DRAM.
    const PREFETCH_DISTANCE: usize = 16;

    pub(crate) fn new() -> Self {
        let tasks = Vec::with_capacity(Self::CAPACITY);
        Self { tasks, cursor: AtomicUsize::new(0), of_timers: false }
    }

    pub(crate) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn room(&self) -> usize {
        Self::CAPACITY.saturating_sub(self.len())
    }

    /// Adds to a batch that nobody has claimed from yet.
    pub(crate) fn extend(&mut self, tasks: impl Iterator<Item = TaskRef>) {
        self.tasks.extend(tasks.map(TaskRef::into_ptr));
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.cursor.load(Ordering::Relaxed) >= self.tasks.len()
    }

    /// It changes once for each few claims, so a thief can tell slow steps from quick ones.
    pub(crate) fn progress(&self) -> u32 {
        (self.cursor.load(Ordering::Relaxed) / 32) as u32
    }

    /// Requests the memory of the tasks that [`Self::claim`] is too late to ask for.
    pub(crate) fn warm_up(&self) {
        let rest = self.tasks.iter().skip(self.cursor.load(Ordering::Relaxed));
        rest.take(Self::PREFETCH_DISTANCE).copied().for_each(TaskPtr::prefetch);
    }

    #[inline]
    pub(crate) fn claim(&self) -> Option<TaskRef> {
        // The queue that shared the batch has ordered the entries before this.
        let index = self.cursor.fetch_add(1, Ordering::Relaxed);
        let task = *self.tasks.get(index)?;
        if let Some(&ahead) = self.tasks.get(index + Self::PREFETCH_DISTANCE) {
            ahead.prefetch();
        }
        // SAFETY: the cursor gives each index to one caller, who takes over its reference.
        Some(unsafe { task.adopt() })
    }

    /// Moves to the cursor the waiter that `roll` picks among those that are left.
    pub(crate) fn bring_forward(&mut self, roll: impl FnOnce(usize) -> usize) {
        let cursor = self.cursor.load(Ordering::Relaxed);
        if let Some(left) = self.tasks.get_mut(cursor..).filter(|left| !left.is_empty()) {
            left.swap(0, roll(left.len()));
        }
    }

    pub(crate) fn reset(&mut self) {
        while self.claim().is_some() {}
        self.tasks.clear();
        self.of_timers = false;
        self.cursor.store(0, Ordering::Relaxed);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.reset();
    }
}

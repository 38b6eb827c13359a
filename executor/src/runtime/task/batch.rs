//! A run of phase waiters that any number of threads take from, one waiter at a time.
//!
//! Queues move whole batches, so their locks are paid for once per [`Batch::CAPACITY`] steps. The
//! cursor's cache line stays with one thread unless that thread is slow and another joins it. So
//! no waiter is ever stuck behind a slow neighbour.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use crate::platform::atomic::{AtomicUsize, Ordering};
use crate::platform::prefetch;

use super::task_ref::prefetch_task;
use super::{Header, TaskRef};

/// Aligned so that the cursors of two batches never share a cache line.
#[repr(align(64))]
pub(crate) struct Batch {
    /// Each entry at or after the cursor owns a count of its task.
    tasks: Vec<NonNull<Header>>,
    /// The address of each task's group, if they are in many. A step reads its group's mode, and another
    /// thread may have freed a task that lies ahead, so its header cannot be asked for this.
    groups: Vec<usize>,
    cursor: AtomicUsize,
    is_of_timers: bool,
    is_sorted: bool,
}

// SAFETY: the entries stand for `TaskRef`s, and the cursor gives each to one thread.
unsafe impl Send for Batch {}
// SAFETY: as above.
unsafe impl Sync for Batch {}

impl Batch {
    pub(crate) const CAPACITY: usize = 256;
    /// How many steps ahead a task's memory is requested: enough to hide a miss to DRAM.
    const PREFETCH_DISTANCE: usize = 16;

    pub(crate) fn new() -> Self {
        let tasks = Vec::with_capacity(Self::CAPACITY);
        Self {
            tasks,
            groups: Vec::new(),
            cursor: AtomicUsize::new(0),
            is_of_timers: false,
            is_sorted: false,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn room(&self) -> usize {
        Self::CAPACITY.saturating_sub(self.len())
    }

    /// Whether these tasks' game timers may be due, rather than their phase.
    pub(crate) fn is_of_timers(&self) -> bool {
        self.is_of_timers
    }

    /// Only batches of tasks with deadlines are ever sorted.
    pub(crate) fn is_sorted(&self) -> bool {
        self.is_sorted
    }

    pub(crate) fn mark_as_timers(&mut self) {
        self.is_of_timers = true;
    }

    /// Adds to a batch that nobody has taken from yet.
    pub(crate) fn extend(&mut self, tasks: impl Iterator<Item = TaskRef>) {
        self.tasks.extend(tasks.map(TaskRef::into_ptr));
        self.is_sorted = false;
        self.note_groups();
    }

    fn note_groups(&mut self) {
        if self.cursor.load(Ordering::Relaxed) > 0 {
            return;
        }
        let group = |task: &NonNull<Header>| {
            // SAFETY: nobody has taken an entry, so each owns a count.
            unsafe { task.as_ref() }.group().map_or(0, |group| Arc::as_ptr(group).addr())
        };
        if self.tasks.first().map(group) != self.tasks.last().map(group) {
            self.groups.reserve_exact(Self::CAPACITY - self.groups.len().min(Self::CAPACITY));
            self.groups.extend(self.tasks[self.groups.len()..].iter().map(group));
        }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.cursor.load(Ordering::Relaxed) >= self.tasks.len()
    }

    /// It changes once for each few waiters, so a thief can tell slow steps from quick ones.
    pub(crate) fn progress(&self) -> u32 {
        (self.cursor.load(Ordering::Relaxed) / 32) as u32
    }

    /// Requests the memory of the tasks that [`Self::take`] is too late to ask for.
    pub(crate) fn warm_up(&self) {
        let rest = self.tasks.iter().skip(self.cursor.load(Ordering::Relaxed));
        rest.take(Self::PREFETCH_DISTANCE).copied().for_each(prefetch_task);
    }

    #[inline]
    pub(crate) fn take(&self) -> Option<TaskRef> {
        // The queue that shared the batch has ordered the entries before this.
        let index = self.cursor.fetch_add(1, Ordering::Relaxed);
        let Some(&task) = self.tasks.get(index) else {
            // However often a spent batch is asked, the cursor must not wrap round to its entries.
            self.cursor.store(self.tasks.len(), Ordering::Relaxed);
            return None;
        };
        if let Some(&ahead) = self.tasks.get(index + Self::PREFETCH_DISTANCE) {
            prefetch_task(ahead);
            if let Some(&group) = self.groups.get(index + Self::PREFETCH_DISTANCE) {
                prefetch(std::ptr::without_provenance(group));
            }
        }
        // SAFETY: the cursor gives each index to one caller, who takes over its count.
        Some(unsafe { TaskRef::adopt(task) })
    }

    fn untaken(&mut self) -> &mut [NonNull<Header>] {
        self.tasks.get_mut(self.cursor.load(Ordering::Relaxed)..).unwrap_or_default()
    }

    /// Moves to the cursor the waiter that `pick` chooses among those that are left.
    pub(crate) fn bring_forward(&mut self, pick: impl FnOnce(usize) -> usize) {
        let left = self.untaken();
        if !left.is_empty() {
            left.swap(0, pick(left.len()));
        }
    }

    /// Puts tasks with a deadline in the order in which they are to step, and returns the first and
    /// the last of their keys.
    pub(crate) fn sort_by_latest_start(&mut self) -> Option<(u64, u64)> {
        // SAFETY: an entry that nobody has taken owns a count.
        let key = |task: &NonNull<Header>| unsafe { task.as_ref() }.latest_start();
        let was_sorted = std::mem::replace(&mut self.is_sorted, true);
        let left = self.untaken();
        if !was_sorted && !left.is_sorted_by_key(key) {
            // Another thread may change a key meanwhile, so each is read once.
            left.sort_by_cached_key(key);
        }
        Some((key(left.first()?), key(left.last()?)))
    }

    /// Takes all that are left, without an atomic operation for each.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = TaskRef> {
        let taken = self.cursor.swap(0, Ordering::Relaxed);
        self.groups.clear();
        // SAFETY: the entries from the cursor on own a count each, and they leave the batch.
        self.tasks.drain(..).skip(taken).map(|task| unsafe { TaskRef::adopt(task) })
    }

    pub(crate) fn reset(&mut self) {
        self.drain().for_each(drop);
        (self.is_of_timers, self.is_sorted) = (false, false);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.reset();
    }
}

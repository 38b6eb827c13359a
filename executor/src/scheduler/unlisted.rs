//! The waiters that a thread collects privately, and handing them in to the roster.
//!
//! The roster's lock is the one thing that all stepping threads share. A thread takes it once for
//! [`FullBatch::MOST_KEPT`] batches, and once when it runs out of steps.

use std::sync::Arc;

use crate::context::{Batch, Column, FullBatch, Slot, TaskRef, ThreadContext};

/// Returns the index of the list.
#[inline(always)]
fn mark_dirty(thread: &ThreadContext, slot: Slot, column: Column) -> usize {
    let index = slot.index() * Column::COUNT + column.index();
    thread.dirty.set(thread.dirty.get() | 1 << index);
    index
}

#[inline(always)]
pub(super) fn keep_unlisted(thread: &ThreadContext, slot: Slot, column: Column, task: TaskRef) {
    let index = mark_dirty(thread, slot, column);
    let list = &mut thread.unlisted.borrow_mut()[index];
    list.push(task);
    if list.len() == Batch::CAPACITY {
        seal(thread, slot, column, list);
    }
}

/// Waiters of one column that have taken their step and wait again, all for one slot. They join
/// the thread's lists when it is dropped.
pub(super) struct Run<'a> {
    thread: &'a ThreadContext,
    column: Column,
    /// It stays `None` for local tasks, which must not be overtaken by a wait that is listed
    /// during a later poll.
    slot: Option<Slot>,
    tasks: Vec<TaskRef>,
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub(super) fn new(thread: &'a ThreadContext, column: Column) -> Self {
        Self { thread, column, slot: None, tasks: thread.run_buffer.take() }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, slot: Slot, task: TaskRef) {
        if self.slot == Some(slot) {
            self.tasks.push(task);
        } else {
            self.push_other(slot, task);
        }
    }

    #[inline(never)]
    fn push_other(&mut self, slot: Slot, task: TaskRef) {
        if self.slot.is_none() && !self.column.is_local() {
            self.slot = Some(slot);
            return self.tasks.push(task);
        }
        keep_unlisted(self.thread, slot, self.column, task);
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let Self { thread, column, .. } = *self;
        match self.slot {
            // Cutting batches anew in each frame would scatter tasks that are neighbours in memory.
            Some(slot) if self.tasks.len() >= Batch::CAPACITY * 3 / 4 => {
                mark_dirty(thread, slot, column);
                seal(thread, slot, column, &mut self.tasks);
            }
            Some(slot) => {
                self.tasks.drain(..).for_each(|task| keep_unlisted(thread, slot, column, task));
            }
            None => {}
        }
        thread.run_buffer.set(std::mem::take(&mut self.tasks));
    }
}

/// Moves a list to a batch, if possible the one that this thread has just spent.
#[inline(never)]
fn seal(thread: &ThreadContext, slot: Slot, column: Column, list: &mut Vec<TaskRef>) {
    let mut batch = match thread.spare_batch.take() {
        Some(spare) if Arc::strong_count(&spare) == 1 => spare,
        shared => {
            let pool = &mut thread.core.roster.lock().pool;
            shared.into_iter().for_each(|batch| pool.put(batch));
            pool.take()
        }
    };
    let unshared = Arc::get_mut(&mut batch).expect("no queue holds a spent batch");
    unshared.reset();
    unshared.extend(list.drain(..));
    let full = &mut *thread.full_batches.borrow_mut();
    full.push(FullBatch { slot, column, batch });
    if full.len() == FullBatch::MOST_KEPT {
        list_in_roster(thread, full, &mut [], 0);
    }
}

/// Hands in all the waiters that this thread has collected.
#[inline(never)]
pub(super) fn hand_in(thread: &ThreadContext) {
    let (mut full, mut lists) = (thread.full_batches.borrow_mut(), thread.unlisted.borrow_mut());
    list_in_roster(thread, &mut full, &mut *lists, thread.dirty.take());
}

/// Empties `full`, and then the `lists` that have a bit in `dirty`.
fn list_in_roster(
    thread: &ThreadContext,
    full: &mut Vec<FullBatch>,
    lists: &mut [Vec<TaskRef>],
    mut dirty: u64,
) {
    let mut guard = thread.core.roster.lock();
    let (roster, filler) = (&mut *guard, thread.index().unwrap_or_default());
    if roster.closed {
        drop(guard);
        full.clear();
        return lists.iter_mut().for_each(Vec::clear);
    }
    for FullBatch { slot, column, batch } in full.drain(..) {
        roster.slots[slot.index()].batches[column.index()].push((filler, batch));
    }
    while dirty != 0 {
        let index = dirty.trailing_zeros() as usize;
        dirty &= dirty - 1;
        let (column, tasks) = (Column::from_index(index % Column::COUNT), lists[index].drain(..));
        roster.slots[index / Column::COUNT].append(column, filler, tasks, &mut roster.pool);
    }
}

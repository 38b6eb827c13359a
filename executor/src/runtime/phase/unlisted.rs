//! The waiters that a thread collects privately, and handing them in to the roster.
//!
//! The roster's lock is the one thing that all stepping threads share. A thread takes it once for
//! [`MOST_FULL_BATCHES`] batches, and once when it runs out of steps.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crate::runtime::ThreadContext;
use crate::runtime::task::{Batch, TaskRef};

use super::{Column, Slot};

const MOST_FULL_BATCHES: usize = 16;
const LISTS: usize = Slot::COUNT * Column::COUNT;

type FullBatch = (Slot, Column, Arc<Batch>);

pub(crate) struct Unlisted {
    /// By slot, and then by column.
    lists: RefCell<Box<[Vec<TaskRef>; LISTS]>>,
    /// These come before the lists. A list's bit in `dirty` stays set for them too.
    full: RefCell<Vec<FullBatch>>,
    /// A bit for each of the lists that may hold something.
    dirty: Cell<u128>,
    /// Room for the waiters of one batch.
    buffer: Cell<Vec<TaskRef>>,
}

impl Unlisted {
    pub(crate) fn new(takes_steps: bool) -> Self {
        let room =
            |is_used| Vec::with_capacity(if takes_steps && is_used { Batch::CAPACITY } else { 0 });
        // A list may be first used after many frames, and must not allocate then.
        let lists = std::array::from_fn(|list| {
            let column = Column::at(list % Column::COUNT);
            room(column.is_kept_by_thread() && column.lane().is_step())
        });
        Self {
            lists: RefCell::new(Box::new(lists)),
            full: RefCell::new(Vec::with_capacity(MOST_FULL_BATCHES)),
            dirty: Cell::new(0),
            buffer: Cell::new(room(true)),
        }
    }

    /// Returns the index of the list.
    #[inline(always)]
    fn mark_dirty(&self, slot: Slot, column: Column) -> usize {
        let index = slot.index() * Column::COUNT + column.index();
        self.dirty.set(self.dirty.get() | 1 << index);
        index
    }
}

#[inline(always)]
pub(super) fn keep_unlisted(thread: &ThreadContext, slot: Slot, column: Column, task: TaskRef) {
    let index = thread.unlisted.mark_dirty(slot, column);
    let list = &mut thread.unlisted.lists.borrow_mut()[index];
    list.push(task);
    if list.len() == Batch::CAPACITY {
        seal(thread, slot, column, list);
    }
}

/// The waiters of one batch that have taken their step and wait again, all for one slot. They join
/// the thread's lists when this is dropped.
pub(crate) struct Returning<'a> {
    thread: &'a ThreadContext,
    column: Column,
    /// It stays `None` for local tasks, which must not be overtaken by a wait that is listed
    /// during a later poll.
    slot: Option<Slot>,
    tasks: Vec<TaskRef>,
}

impl<'a> Returning<'a> {
    /// The thread has entered the step of `first`, which keeps the phase from changing.
    #[inline(always)]
    pub(crate) fn new(thread: &'a ThreadContext, first: &TaskRef) -> Self {
        thread.with_beat(|beat| thread.timetable.work_out(beat));
        let (column, tasks) = (Column::of(&thread.core, first), thread.unlisted.buffer.take());
        Self { thread, column, slot: None, tasks }
    }

    /// Runs `poll` as the turn of `task`. If the task waits again, its reference is used for that.
    #[inline(always)]
    pub(crate) fn give_turn<R>(&mut self, task: TaskRef, poll: impl FnOnce() -> R) -> R {
        let (result, slot) = self.thread.as_turn(&task, poll);
        match slot {
            Some(slot) if self.slot == Some(slot) => self.tasks.push(task),
            Some(slot) => self.push_other(slot, task),
            None => drop(task),
        }
        result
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

impl Drop for Returning<'_> {
    fn drop(&mut self) {
        let Self { thread, column, .. } = *self;
        match self.slot {
            // Cutting batches anew in each frame would scatter tasks that are neighbours in memory,
            // and would mix up ranges of deadlines.
            Some(slot) if self.tasks.len() >= Batch::CAPACITY * 3 / 4 => {
                thread.unlisted.mark_dirty(slot, column);
                seal(thread, slot, column, &mut self.tasks);
            }
            Some(slot) => {
                self.tasks.drain(..).for_each(|task| keep_unlisted(thread, slot, column, task))
            }
            None => {}
        }
        thread.unlisted.buffer.set(std::mem::take(&mut self.tasks));
    }
}

/// Moves a list to a batch, if possible the one that this thread has just spent.
#[inline(never)]
fn seal(thread: &ThreadContext, slot: Slot, column: Column, list: &mut Vec<TaskRef>) {
    let mut batch = thread.picker.empty_batch(&thread.core);
    let unshared = Arc::get_mut(&mut batch).expect("nothing else refers to an empty batch");
    unshared.extend(list.drain(..));
    if column.has_deadline() {
        // The tasks are in this thread's cache, and the frame thread would do it alone.
        unshared.sort_by_latest_start();
    }
    let full = &mut *thread.unlisted.full.borrow_mut();
    full.push((slot, column, batch));
    if full.len() == MOST_FULL_BATCHES {
        list_in_roster(thread, full, &mut [], 0);
    }
}

/// Hands in all the waiters that this thread has collected.
#[inline]
pub(crate) fn hand_in(thread: &ThreadContext) {
    #[inline(never)]
    fn hand_in_dirty(thread: &ThreadContext, Unlisted { lists, full, dirty, .. }: &Unlisted) {
        list_in_roster(thread, &mut full.borrow_mut(), &mut **lists.borrow_mut(), dirty.take());
    }

    if thread.unlisted.dirty.get() != 0 {
        hand_in_dirty(thread, &thread.unlisted);
    }
}

/// Empties `full`, and then the `lists` that have a bit in `dirty`.
fn list_in_roster(
    thread: &ThreadContext,
    full: &mut Vec<FullBatch>,
    lists: &mut [Vec<TaskRef>],
    mut dirty: u128,
) {
    let (core, filler) = (&thread.core, thread.index().unwrap_or_default());
    let mut roster = core.roster.lock();
    if roster.slot(0).is_none() {
        drop(roster);
        full.clear();
        return lists.iter_mut().for_each(Vec::clear);
    }
    for (slot, column, batch) in full.drain(..) {
        if let Some(enlisted) = roster.slot(slot.index()) {
            enlisted.push(core, column, filler, batch);
        }
    }
    while dirty != 0 {
        let index = dirty.trailing_zeros() as usize;
        dirty &= dirty - 1;
        if let Some(enlisted) = roster.slot(index / Column::COUNT) {
            enlisted.append(
                core,
                Column::at(index % Column::COUNT),
                filler,
                lists[index].drain(..),
            );
        }
    }
}

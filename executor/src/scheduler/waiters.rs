//! Listing the waits for a phase.

use std::sync::Arc;
use std::task::Waker;

use crate::context::{
    Batch, Beat, Column, Current, Relay, Slot, TaskRef, ThreadContext, Traits, Waiter,
};
use crate::phase::Phase;

use super::waker::is_waker_of;

/// Lists a wait for the occurrence of `phase` that `target` picks, and returns that occurrence.
/// Returns `None`, and lists nothing, if it has already begun.
///
/// `is_new` says whether the current task does not count this wait yet.
#[inline(always)]
pub(crate) fn enlist(
    current: Current<'_>,
    phase: Phase,
    target: impl Fn(&Beat) -> u64,
    waker: &Waker,
    is_new: bool,
) -> Option<u64> {
    if let (Some(thread), Some(task)) = (current.thread, current.task)
        && (thread.step.get().is_some() || thread.is_frame_thread())
        // This thread may be helping with a job of a module's task, which it must never poll.
        && task.traits.is_paced()
    {
        // The phase cannot change under this thread.
        let (number, begun, target) =
            thread.with_beat(|beat| (beat.number, beat.begun(phase), target(beat)));
        if target <= begun {
            return None;
        }
        let slot = Slot::of(phase, target);
        if task.begin_wait(number, slot.index(), is_new) {
            keep_unlisted(thread, slot, Column::of(task), task.clone());
        }
        if !is_direct(task, waker) {
            list_relay(thread, slot, task, waker);
        }
        return Some(target);
    }
    enlist_under_lock(current, phase, &target, waker, is_new)
}

/// Whether listing the task does all that waking `waker` would. See `Relay::new` for deadlines.
#[inline(always)]
fn is_direct(task: &TaskRef, waker: &Waker) -> bool {
    is_waker_of(waker, task.ptr()) && !task.traits.any(Traits::DEADLINE)
}

#[inline]
fn list_index(slot: Slot, column: Column) -> usize {
    slot.index() * Column::COUNT + column.index()
}

#[inline(always)]
pub(super) fn keep_unlisted(thread: &ThreadContext, slot: Slot, column: Column, task: TaskRef) {
    let index = list_index(slot, column);
    thread.dirty.set(thread.dirty.get() | 1 << index);
    let list = &mut thread.unlisted.borrow_mut()[index];
    list.push(task);
    if list.len() == Batch::CAPACITY {
        hand_in_full(thread, slot, column, list);
    }
}

/// Waiters of one column that have taken their step and wait again, all for one slot. Its drop
/// keeps them as [`keep_unlisted`] would.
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
        }
        keep_unlisted(self.thread, slot, self.column, task);
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let Self { thread, column, .. } = *self;
        if let Some(slot) = self.slot {
            let index = list_index(slot, column);
            thread.dirty.set(thread.dirty.get() | 1 << index);
            let list = &mut thread.unlisted.borrow_mut()[index];
            let room = Batch::CAPACITY - list.len();
            if self.tasks.len() >= room {
                list.extend(self.tasks.drain(..room));
                hand_in_full(thread, slot, column, list);
            }
            list.append(&mut self.tasks);
        }
        thread.run_buffer.set(std::mem::take(&mut self.tasks));
    }
}

/// Fills a batch outside the roster's lock, which all threads want once for each batch.
#[inline(never)]
fn hand_in_full(thread: &ThreadContext, slot: Slot, column: Column, list: &mut Vec<TaskRef>) {
    let roster = &thread.core.roster;
    let mut batch = match thread.spare_batch.take() {
        Some(spare) if Arc::strong_count(&spare) == 1 => spare,
        shared => {
            let pool = &mut roster.lock().pool;
            shared.into_iter().for_each(|batch| pool.put(batch));
            pool.take()
        }
    };
    let unshared = Arc::get_mut(&mut batch).expect("no queue holds a spent batch");
    unshared.reset();
    unshared.extend(list.drain(..));
    let mut roster = roster.lock();
    if !roster.closed {
        let filler = thread.index().unwrap_or_default();
        roster.slots[slot.index()].batches[column.index()].push((filler, batch));
    }
}

#[cold]
fn list_relay(thread: &ThreadContext, slot: Slot, task: &TaskRef, waker: &Waker) {
    let relay = Relay::new(waker.clone(), Some(task));
    let mut roster = thread.core.roster.lock();
    if !roster.closed {
        roster.slots[slot.index()].relays.push(relay);
    }
}

#[inline(never)]
fn enlist_under_lock(
    current: Current<'_>,
    phase: Phase,
    target: &dyn Fn(&Beat) -> u64,
    waker: &Waker,
    is_new: bool,
) -> Option<u64> {
    let Waiter { task, relay } = waiter_for(current, waker);
    let mut guard = current.core().roster.lock();
    let roster = &mut *guard;
    let target = target(&roster.beat);
    if target <= roster.beat.begun(phase) {
        return None;
    }
    if !roster.closed {
        let slot = Slot::of(phase, target);
        let enlisted = &mut roster.slots[slot.index()];
        enlisted.relays.extend(relay.map(|waker| Relay::new(waker, task.as_ref())));
        if let Some(task) = task
            && task.begin_wait(roster.beat.number, slot.index(), is_new)
        {
            let thread = current.thread.and_then(ThreadContext::index).unwrap_or_default();
            enlisted.append(Column::of(&task), thread, [task].into_iter(), &mut roster.pool);
        }
    }
    Some(target)
}

/// Hands in all the waiters that this thread has collected.
#[inline(never)]
pub(super) fn hand_in(thread: &ThreadContext) {
    let mut lists = thread.dirty.take();
    let mut unlisted = thread.unlisted.borrow_mut();
    let mut guard = thread.core.roster.lock();
    let roster = &mut *guard;
    if roster.closed {
        drop(guard);
        return unlisted.iter_mut().for_each(Vec::clear);
    }
    while lists != 0 {
        let index = lists.trailing_zeros() as usize;
        lists &= lists - 1;
        roster.slots[index / Column::COUNT].append(
            Column::from_index(index % Column::COUNT),
            thread.index().unwrap_or_default(),
            unlisted[index].drain(..),
            &mut roster.pool,
        );
    }
}

/// What must be woken for a wait that is polled with `waker`.
#[inline]
pub(crate) fn waiter_for(current: Current<'_>, waker: &Waker) -> Waiter {
    let task = current.task.filter(|task| task.traits.is_paced());
    let is_direct = task.is_some_and(|task| is_direct(task, waker));
    Waiter { task: task.cloned(), relay: (!is_direct).then(|| waker.clone()) }
}

/// Whether `waiter` does what [`waiter_for`] would make now.
pub(crate) fn wakes_as(waiter: &Waiter, current: Current<'_>, waker: &Waker) -> bool {
    let task = current.task.filter(|task| task.traits.is_paced()).map(TaskRef::ptr);
    waiter.task.as_ref().map(TaskRef::ptr) == task
        && match &waiter.relay {
            Some(relay) => relay.will_wake(waker),
            None => task.is_some_and(|task| is_waker_of(waker, task)),
        }
}

/// Makes the rest of the current poll a step. A task that was woken for another reason may find
/// its phase begun before its turn has come, and the phase must wait for what it then causes.
#[inline]
pub(crate) fn join_phase(current: Current<'_>) {
    if let Some(thread) = current.thread
        && thread.step.get().is_none()
        && current.task.is_some_and(|task| task.takes_steps())
        && thread.core.phase.steps.try_join()
    {
        thread.step.set(Some(0));
    }
}

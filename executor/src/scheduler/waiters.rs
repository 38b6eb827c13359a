//! Listing the waits for a phase.

use std::task::Waker;

use crate::context::{Beat, Column, Current, Relay, Slot, TaskRef, ThreadContext, Traits, Waiter};
use crate::phase::Phase;

use super::unlisted::keep_unlisted;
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

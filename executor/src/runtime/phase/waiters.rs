//! Listing the waits for a phase.

use std::task::Waker;

use crate::phase::Phase;
use crate::runtime::group::{Waiter, Wanted};
use crate::runtime::task::{Marks, TaskRef, is_waker_of};
use crate::runtime::{Core, Current, ThreadContext};

use super::slot::{Relay, goes_by_relay};
use super::unlisted::keep_unlisted;
use super::{Beat, Column, Goal, Slot, TaskClock};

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
    if let (Some(thread), Some(task)) = (current.thread, paced_task(current))
        && thread.holds_the_phase()
    {
        let (number, begun, target) =
            thread.with_beat(|beat| (beat.number, beat.begun(phase), target(beat)));
        if target <= begun {
            return None;
        }
        let slot = Slot::of(phase, target);
        if task.waits().begin(number, slot.index(), is_new) {
            keep_unlisted(thread, slot, Column::of(&thread.core, task), task.clone());
        }
        if !is_direct(&thread.core, task, waker) {
            list_relay(&thread.core, slot, task, waker);
        }
        return Some(target);
    }
    enlist_under_lock(current, phase, &target, waker, is_new)
}

/// Lists a wait of this `kind` for a round of the current phase, if the task's clock has one coming.
/// Returns what the wait is then for.
pub(crate) fn join_round(
    current: Current<'_>,
    clock: &TaskClock,
    kind: Goal,
    waker: &Waker,
) -> Option<Goal> {
    // Only a step knows that the phase cannot end before it has been listed.
    let thread = current.thread.filter(|thread| thread.stepper.is_in_step())?;
    let (round, goal) = thread
        .with_beat(|beat| Some((clock.next_round(kind.phase())?, kind.in_round_after(beat))))?;
    let wants = |phase| kind.phase() == phase && !kind.only_watches();
    let wanted = Wanted { frame: wants(Phase::Update), step: wants(Phase::Fixed) };
    thread.core.groups.agenda().join_round(round, waiter_for(current, waker), wanted);
    Some(goal)
}

/// The current task, if a batch may hold it. This thread may be helping with a job of a module's task.
#[inline(always)]
fn paced_task(current: Current<'_>) -> Option<&TaskRef> {
    current.task.filter(|task| task.traits().is_paced())
}

/// Whether listing the task does all that waking `waker` would.
#[inline(always)]
fn is_direct(core: &Core, task: &TaskRef, waker: &Waker) -> bool {
    is_waker_of(waker, task.id()) && !goes_by_relay(core, task)
}

#[cold]
fn list_relay(core: &Core, slot: Slot, task: &TaskRef, waker: &Waker) {
    let relay = Relay::new(core, waker.clone(), Some(task));
    if let Some(enlisted) = core.roster.lock().slot(slot.index()) {
        enlisted.relays.push(relay);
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
    let (core, Waiter { task, relay }) = (current.core(), waiter_for(current, waker));
    let mut roster = core.roster.lock();
    let (number, target) = (roster.beat().number, target(roster.beat()));
    if target <= roster.beat().begun(phase) {
        return None;
    }
    let slot = Slot::of(phase, target);
    if let Some(enlisted) = roster.slot(slot.index()) {
        enlisted.relays.extend(relay.map(|waker| Relay::new(core, waker, task.as_ref())));
        if let Some(task) = task
            && task.waits().begin(number, slot.index(), is_new)
        {
            let thread = current.thread.and_then(ThreadContext::index).unwrap_or_default();
            enlisted.append(core, Column::of(core, &task), thread, [task].into_iter());
        }
    }
    Some(target)
}

/// What the current executor must wake for a wait that is polled with `waker`.
#[inline]
pub(crate) fn waiter_for(current: Current<'_>, waker: &Waker) -> Waiter {
    let task = paced_task(current);
    let is_direct = task.is_some_and(|task| is_direct(current.core(), task, waker));
    Waiter { task: task.cloned(), relay: (!is_direct).then(|| waker.clone()) }
}

/// Whether `waiter` does what [`waiter_for`] would make now.
pub(crate) fn wakes_as(waiter: &Waiter, current: Current<'_>, waker: &Waker) -> bool {
    let task = paced_task(current).map(|task| task.id());
    waiter.task.as_ref().map(|task| task.id()) == task
        && match &waiter.relay {
            Some(relay) => relay.will_wake(waker),
            None => task.is_some_and(|task| is_waker_of(waker, task)),
        }
}

/// Makes the rest of the current poll a step. A task that was woken for another reason may find
/// its phase begun before its turn has come, and the phase must wait for what it then causes.
#[inline]
pub(crate) fn join_phase(current: Current<'_>) {
    if let Some(thread) =
        current.thread.filter(|_| current.task.is_some_and(|task| task.takes_steps()))
    {
        thread.stepper.try_join();
    }
}

/// Whether the current poll is the first since a pause, and is of a task whose steps keep to phases.
pub(crate) fn is_resuming(current: Current<'_>) -> bool {
    current.thread.is_some_and(|thread| thread.poller.is_marked(Marks::RESUMED))
        && current.task.is_some_and(|task| task.takes_steps())
}

//! Polling what has been picked, and accounting for it.

use crate::context::{
    Batch, Flags, Marks, Place, Popped, Ready, Runnable, TaskRef, ThreadContext, Traits,
};
use crate::platform::atomic::Ordering;
use crate::protocol::{Lane, Lanes};

use super::admission::tell_of_end;
use super::jobs::help_between_polls;
use super::pick::{Picked, pick, put_down_carried};
use super::protect::{is_measured, run_measured};
use super::route::{enqueue, next_generation};
use super::waiters::hand_in;

/// How many polls in a row may wake their own task and still count as its step. `FuturesUnordered`
/// does that once when it has polled all its futures; a task that keeps doing it is yielding.
const SELF_WAKES_PER_STEP: u8 = 3;

/// Runs one piece of this thread's own work, or of more urgent work. `false` if it has none.
#[inline]
pub(super) fn run_next(thread: &ThreadContext) -> bool {
    pick(thread).map(|picked| run(thread, picked)).is_some()
}

#[inline]
pub(super) fn run(thread: &ThreadContext, (lane, popped): Picked) {
    if !lane.is_step() {
        settle_steps(thread);
    }
    match popped {
        Popped::Task(ready) if is_measured(thread, lane, ready.runnable.header()) => {
            run_measured(thread, lane, ready);
        }
        Popped::Task(ready) => run_task(thread, lane, ready),
        Popped::Batch(batch) if lane.is_step() => run_steps(thread, lane, &batch),
        // Background waiters are only queued here, since each must be judged before it runs.
        Popped::Batch(batch) => std::iter::from_fn(|| batch.claim()).for_each(TaskRef::wake),
        Popped::Job(helping) => help_between_polls(thread, lane, helping),
        Popped::Spent(_) => unreachable!("a pick recycles spent batches"),
    }
}

#[inline]
pub(super) fn run_task(thread: &ThreadContext, lane: Lane, ready: Ready) {
    thread.step.set(lane.is_step().then_some(ready.generation));
    if let Some((lane, ready)) = poll(thread, ready.runnable, ready.self_wakes) {
        let traits = ready.runnable.header().traits;
        if lane.is_step() || traits.place() != Place::Pool || traits.any(Traits::DEADLINE) {
            enqueue(Some(thread), lane, ready);
        } else {
            thread.picker.carried.set(Some((lane, ready)));
        }
    }
    end_step(thread);
}

/// The hot loop of a frame: no queue, lock or shared counter is touched per step.
#[inline(never)]
fn run_steps(thread: &ThreadContext, lane: Lane, batch: &Batch) {
    let reach = thread.picker.reach.get();
    let (shared, local) = (reach.shared & lane.above(), reach.local & lane.above());
    let (hints, mailbox) = (&thread.core.notices.hints, thread.mailbox().map(|mail| &mail.queue));
    batch.warm_up();
    while let Some(task) = batch.claim() {
        thread.step.set(Some(0));
        run_waiter(thread, task, batch);
        thread.step.set(None);
        thread.credit.earn();
        let mail = mailbox.map_or(Lanes::NONE, |mailbox| mailbox.glance());
        if !((hints.get() & shared) | (mail & local)).is_empty() {
            break;
        }
    }
}

/// Wakes a waiter and, if that makes it ready, polls it on the spot.
#[inline(always)]
fn run_waiter(thread: &ThreadContext, task: TaskRef, batch: &Batch) {
    thread.catching.set(Some(task.ptr()));
    task.wake_by_ref();
    let Some(runnable) = thread.caught.take() else {
        thread.catching.set(None);
        if batch.of_timers || task.may_await_phase() {
            owe_step(thread, &task);
        }
        return;
    };
    thread.spare.set(Some(task));
    if let Some((lane, ready)) = poll(thread, runnable, 0) {
        enqueue(Some(thread), lane, ready);
    }
    drop(thread.spare.take());
}

/// Makes the phase wait for the next poll of a waiter that is already queued or running.
///
/// The flag is set first and the task woken after, so a poll that sees the flag is still to come,
/// unless the task ends, which sees it too. That poll takes over the flag's unit.
#[cold]
fn owe_step(thread: &ThreadContext, task: &TaskRef) {
    if task.flags().any(Flags::DONE) {
        return;
    }
    let ledger = &thread.core.phase;
    thread.credit.spend(&ledger.steps);
    ledger.owed.fetch_add(1, Ordering::AcqRel);
    if task.set(Flags::OWED).any(Flags::OWED | Flags::DONE) {
        ledger.owed.fetch_sub(1, Ordering::AcqRel);
        thread.credit.earn();
        return;
    }
    task.wake_by_ref();
    // The task may sit in a free lane that no thread has time for. The frame thread fetches it.
    if !thread.is_frame_thread() {
        thread.core.frame_seat().unpark();
    }
}

/// Returns the task, with its next lane, if it was woken during the poll.
#[inline(always)]
pub(super) fn poll(
    thread: &ThreadContext,
    runnable: Runnable,
    self_wakes: u8,
) -> Option<(Lane, Ready)> {
    thread.marks.set(0);
    thread.catching.set(Some(runnable.task()));
    runnable.run();
    thread.catching.set(None);
    if thread.is_marked(Marks::ENDED) {
        finish_ending(thread);
    }
    thread.caught.take().map(|runnable| next_lane(thread, runnable, self_wakes))
}

#[inline(never)]
fn finish_ending(thread: &ThreadContext) {
    if let Some(task) = thread.ended.take() {
        tell_of_end(&task);
    }
}

#[inline]
fn next_lane(thread: &ThreadContext, runnable: Runnable, self_wakes: u8) -> (Lane, Ready) {
    let task = runnable.header();
    let self_wakes = if thread.is_marked(Marks::SELF_WOKEN) { self_wakes + 1 } else { 0 };
    let may_go_on = !thread.is_marked(Marks::YIELDED) && self_wakes <= SELF_WAKES_PER_STEP;
    let continued = thread.step.get().filter(|_| may_go_on && task.takes_steps());
    let generation = continued.and_then(|parent| next_generation(&thread.core, parent));
    let ring = task.ring;
    if let Some(generation) = generation.or(task.flags().any(Flags::OWED).then_some(0)) {
        thread.credit.spend(&thread.core.phase.steps);
        let self_wakes = self_wakes.min(SELF_WAKES_PER_STEP);
        return (Lane::step(ring), Ready { self_wakes, ..Ready::new(runnable, generation) });
    }
    let yielded = thread.is_marked(Marks::YIELDED | Marks::SELF_WOKEN);
    (Lane::free(ring), Ready { yielded, ..Ready::new(runnable, 0) })
}

#[inline]
fn end_step(thread: &ThreadContext) {
    if thread.step.take().is_some() {
        thread.credit.earn();
    }
}

/// Gives up everything that this thread holds privately, before it idles or leaves its loop.
pub(crate) fn settle(thread: &ThreadContext) {
    put_down_carried(thread);
    settle_steps(thread);
}

/// Hands in waiters, and only then the units that keep the next phase from starting without them.
#[inline]
fn settle_steps(thread: &ThreadContext) {
    if thread.dirty.get() != 0 {
        hand_in(thread);
    }
    let core = &thread.core;
    // The frame thread sets `in_phases` before it adds its own unit, so this cannot miss it.
    if thread.credit.repay(&core.phase.steps)
        && !thread.is_frame_thread()
        && core.notices.in_phases.load(Ordering::Relaxed)
    {
        core.frame_seat().unpark();
    }
}

//! Polling what has been picked, and accounting for it.

use crate::context::{
    Batch, Column, Flags, Header, Marks, Popped, Ready, Runnable, TaskRef, ThreadContext,
};
use crate::platform::atomic::Ordering;
use crate::protocol::{Lane, Lanes};

use super::admission::tell_of_end;
use super::jobs::help_between_polls;
use super::observe::{Observation, is_observed};
use super::pick::{Picked, Streak, pick, put_down_carried};
use super::protect::{is_measured, run_measured};
use super::route::{enqueue, next_generation, wake};
use super::seeded::run_seeded;
use super::unlisted::{Run, hand_in};

/// How many polls in a row may wake their own task and still count as its step. `FuturesUnordered`
/// does that once when it has polled all its futures; a task that keeps doing it is yielding.
const SELF_WAKES_PER_STEP: u8 = 3;

/// Runs one piece of this thread's own work, or of more urgent work. `false` if it has none.
#[inline]
pub(super) fn run_one(thread: &ThreadContext) -> bool {
    match &thread.dice {
        Some(dice) => run_seeded(thread, dice),
        None => pick(thread).map(|picked| run(thread, picked)).is_some(),
    }
}

/// The same, and goes on with the tasks that follow it for as long as nothing else needs a look.
#[inline]
pub(super) fn run_next(thread: &ThreadContext) -> bool {
    if let Some(dice) = &thread.dice {
        return run_seeded(thread, dice);
    }
    let Some(picked) = pick(thread) else { return false };
    // A local task may be `main`, whose end the caller must see before anything else is polled.
    let is_plain = |ready: &Ready| ready.runnable.header().traits.is_plain();
    let (lane, may_go_on) = (picked.0, matches!(&picked.1, Popped::Task(ready) if is_plain(ready)));
    run(thread, picked);
    if may_go_on {
        run_streak(thread, lane);
    }
    true
}

/// Serves one lane of the thread's own queue, for as long as a pick would choose no differently.
#[inline(never)]
fn run_streak(thread: &ThreadContext, lane: Lane) {
    let Some(streak) = Streak::new(thread, lane) else { return };
    let mut yielded = match thread.picker.carried.take() {
        Some((carried, ready)) if carried == lane && ready.yielded => Some(ready.runnable),
        None => None,
        other => return thread.picker.carried.set(other),
    };
    while let Some((runnable, generation, self_wakes)) = streak.next(&mut yielded) {
        if lane.is_step() {
            thread.step.set(Some(generation));
        } else {
            settle_steps(thread);
        }
        match poll_queued(thread, runnable) {
            None => end_step(thread),
            Some(runnable) if has_only_yielded(thread, runnable.header()) => {
                yielded = Some(runnable)
            }
            Some(runnable) => return requeue(thread, runnable, self_wakes),
        }
    }
    thread.picker.carried.set(yielded.map(|runnable| (lane, Ready::yielded(runnable))));
}

/// Whether [`next_lane`] would send the task back to the free lane that it came from.
#[inline(always)]
fn has_only_yielded(thread: &ThreadContext, task: &Header) -> bool {
    thread.step.get().is_none()
        && thread.is_marked(Marks::YIELDED | Marks::SELF_WOKEN)
        && !task.flags().any(Flags::OWED)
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
        Popped::Batch(batch) if lane.is_step() && is_observed(&thread.core) => {
            run_steps::<true>(thread, lane, &batch)
        }
        Popped::Batch(batch) if lane.is_step() => run_steps::<false>(thread, lane, &batch),
        // Background waiters are only queued here, since each must be judged before it runs.
        Popped::Batch(batch) => std::iter::from_fn(|| batch.claim()).for_each(|task| wake(&task)),
        Popped::Job(helping) if is_observed(&thread.core) => {
            let observation = Observation::of_job(thread, helping.job());
            help_between_polls(thread, lane, helping);
            observation.end(thread, None);
        }
        Popped::Job(helping) => help_between_polls(thread, lane, helping),
        Popped::Spent(_) => unreachable!("a pick recycles spent batches"),
    }
}

pub(super) fn run_task(thread: &ThreadContext, lane: Lane, ready: Ready) {
    thread.step.set(lane.is_step().then_some(ready.generation));
    match poll_queued(thread, ready.runnable) {
        Some(runnable) => requeue(thread, runnable, ready.self_wakes),
        None => end_step(thread),
    }
}

/// Follows a poll during which the task was woken.
#[inline(never)]
fn requeue(thread: &ThreadContext, runnable: Runnable, self_wakes: u8) {
    let (lane, ready) = next_lane(thread, runnable, self_wakes);
    if lane.is_step() || !ready.runnable.header().traits.is_plain() {
        enqueue(Some(thread), lane, ready);
    } else {
        thread.picker.carried.set(Some((lane, ready)));
    }
    end_step(thread);
}

/// The hot loop of a frame: no queue, lock or shared counter is touched per step.
#[inline(never)]
fn run_steps<const OBSERVED: bool>(thread: &ThreadContext, lane: Lane, batch: &Batch) {
    let reach = thread.picker.reach.get();
    let (shared, local) = (reach.shared & lane.above(), reach.local & lane.above());
    let hints = &thread.core.notices.hints;
    let mail = thread.mailbox().map_or(hints, |mailbox| mailbox.queue.published());
    let local = if thread.mailbox().is_some() { local } else { Lanes::NONE };
    batch.warm_up();
    // Only a claimed step keeps the phase from changing.
    let Some(mut task) = batch.claim() else { return };
    thread.with_beat(|beat| thread.timetable.update(beat));
    let mut run = Run::new(thread, Column::of(&task));
    thread.step.set(Some(0));
    loop {
        run_waiter::<OBSERVED>(thread, task, batch, &mut run);
        thread.credit.earn();
        if !((hints.get() & shared) | (mail.get() & local)).is_empty() {
            break;
        }
        let Some(next) = batch.claim() else { break };
        task = next;
    }
    thread.step.set(None);
}

/// Steps one waiter of `batch`, after showing it to `inspect`.
pub(super) fn run_single_step(thread: &ThreadContext, batch: &Batch, inspect: impl Fn(&Header)) {
    let Some(task) = batch.claim() else { return };
    inspect(&task);
    thread.with_beat(|beat| thread.timetable.update(beat));
    thread.step.set(Some(0));
    let run = &mut Run::new(thread, Column::of(&task));
    if is_observed(&thread.core) {
        run_waiter::<true>(thread, task, batch, run);
    } else {
        run_waiter::<false>(thread, task, batch, run);
    }
    end_step(thread);
}

/// Wakes a waiter and, if that makes it ready, polls it on the spot.
#[inline(always)]
fn run_waiter<const OBSERVED: bool>(
    thread: &ThreadContext,
    task: TaskRef,
    batch: &Batch,
    run: &mut Run<'_>,
) {
    let Some(runnable) = task.claim() else { return owe_step(thread, task, batch) };
    let observation = OBSERVED.then(|| Observation::of_waiter(thread, &task));
    let woken = thread.as_turn(&task, || poll(thread, runnable));
    if let Some(observation) = observation {
        observation.end(thread, woken.as_ref());
    }
    match thread.next_turn.take() {
        Some(slot) => run.push(slot, task),
        None => drop(task),
    }
    if let Some(runnable) = woken {
        requeue_waiter(thread, runnable);
    }
}

#[inline(never)]
fn requeue_waiter(thread: &ThreadContext, runnable: Runnable) {
    let (lane, ready) = next_lane(thread, runnable, 0);
    enqueue(Some(thread), lane, ready);
}

/// Makes the phase wait for the next poll of a waiter that is already queued or running.
///
/// The flag is set first and the task woken after, so a poll that sees the flag is still to come,
/// unless the task ends, which sees it too. That poll takes over the flag's unit.
#[cold]
fn owe_step(thread: &ThreadContext, task: TaskRef, batch: &Batch) {
    let still_waits = batch.of_timers || task.may_await_phase();
    if !still_waits || task.flags().any(Flags::DONE) {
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
    wake(&task);
    // The task may sit in a free lane that no thread has time for. The frame thread fetches it.
    if !thread.is_frame_thread() {
        thread.core.frame_seat().unpark();
    }
}

/// As [`poll`], for a task that has come through a queue.
#[inline(always)]
pub(super) fn poll_queued(thread: &ThreadContext, runnable: Runnable) -> Option<Runnable> {
    #[cold]
    #[inline(never)]
    fn observed(thread: &ThreadContext, runnable: Runnable) -> Option<Runnable> {
        let observation = Observation::of_queued(thread, &runnable);
        let woken = poll(thread, runnable);
        observation.end(thread, woken.as_ref());
        woken
    }

    if is_observed(&thread.core) { observed(thread, runnable) } else { poll(thread, runnable) }
}

/// Returns the task if it was woken during the poll.
#[inline(always)]
#[allow(unsafe_code)]
fn poll(thread: &ThreadContext, runnable: Runnable) -> Option<Runnable> {
    thread.marks.set(0);
    thread.claimed.set(Some(runnable.task()));
    // SAFETY: a task that ends clears `claimed`, and then the runnable is not used again.
    unsafe { runnable.run() };
    if thread.claimed.take().is_none() {
        finish_ending(thread);
        return None;
    }
    if thread.is_marked(Marks::SELF_WOKEN) { Some(runnable) } else { runnable.sleep() }
}

#[inline(never)]
fn finish_ending(thread: &ThreadContext) {
    if let Some(task) = thread.ended.take() {
        tell_of_end(&task);
    }
}

#[inline(always)]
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
    thread.recorder.rest();
    put_down_carried(thread);
    settle_steps(thread);
}

/// Hands in waiters, and only then the units that keep the next phase from starting without them.
#[inline]
pub(super) fn settle_steps(thread: &ThreadContext) {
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

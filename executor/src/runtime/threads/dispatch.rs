//! Running what has been picked, and queueing again a task that was woken during its poll.

use crate::runtime::admission::{is_measured, run_measured};
use crate::runtime::observe::{Observation, is_observed};
use crate::runtime::phase::hand_in;
use crate::runtime::queue::{Picked, Popped, Ready, Streak, pick, pick_seeded, put_down_carried};
use crate::runtime::task::{Claim, Flags, Header, Marks};
use crate::runtime::{Lane, ThreadContext};

use super::control::sweep;
use super::helping::help_between_polls;
use super::poll::poll;
use super::route::{enqueue, wake};
use super::steps::{run_one_step, run_steps};

/// How many polls in a row may wake their own task and still count as its step. `FuturesUnordered`
/// does that once when it has polled all its futures, but a task that keeps doing it is yielding.
const SELF_WAKES_PER_STEP: u8 = 3;

/// Runs one piece of this thread's own work, or of more urgent work. `false` if it has none.
#[inline]
pub(super) fn run_one(thread: &ThreadContext) -> bool {
    if thread.picker.is_seeded() {
        return run_seeded(thread);
    }
    pick(thread).map(|picked| run(thread, picked)).is_some()
}

/// The same, and goes on with the tasks that follow it for as long as nothing else needs a look.
#[inline]
pub(super) fn run_next(thread: &ThreadContext) -> bool {
    run_next_while(thread, || true)
}

/// The same, and asks `may_go_on` before each of the tasks that follow.
#[inline]
pub(super) fn run_next_while(thread: &ThreadContext, may_go_on: impl FnMut() -> bool) -> bool {
    if thread.picker.is_seeded() {
        return run_seeded(thread);
    }
    let Some(picked) = pick(thread) else { return false };
    // A local task may be `main`, whose end the caller must see before anything else is polled.
    let is_plain = matches!(&picked.1, Popped::Task(ready) if ready.task().traits().is_plain());
    let lane = picked.0;
    run(thread, picked);
    if is_plain {
        run_streak(thread, lane, may_go_on);
    }
    true
}

/// Runs one poll of a deterministic run.
#[cold]
fn run_seeded(thread: &ThreadContext) -> bool {
    let Some((lane, popped)) = pick_seeded(thread) else { return false };
    if !lane.is_step() {
        settle_steps(thread);
    }
    match popped {
        Popped::Task(ready) => {
            thread.picker.note_poll(lane, ready.task());
            run_task(thread, ready);
        }
        Popped::Batch(batch) if lane.is_step() => run_one_step(thread, lane, &batch),
        other => run(thread, (lane, other)),
    }
    true
}

/// Serves one lane of the thread's own queue, for as long as a pick would choose no differently.
#[inline(never)]
fn run_streak(thread: &ThreadContext, lane: Lane, mut may_go_on: impl FnMut() -> bool) {
    let Some(mut streak) = Streak::new(thread, lane) else { return };
    while let Some((claim, step, self_wakes)) = streak.next(may_go_on()) {
        if step.is_none() {
            settle_steps(thread);
        }
        thread.stepper.enter(step);
        match poll_queued(thread, claim) {
            None => thread.stepper.leave(),
            Some(claim) if has_only_yielded(thread, &claim) => streak.take_back(claim),
            Some(claim) => return requeue(thread, claim, self_wakes),
        }
    }
}

/// Whether [`ready_again`] would send the task back to the free lane that it came from.
#[inline(always)]
fn has_only_yielded(thread: &ThreadContext, task: &Header) -> bool {
    !thread.stepper.is_in_step()
        && thread.poller.is_marked(Marks::YIELDED | Marks::SELF_WOKEN)
        && !task.flags().any(Flags::OWED)
}

#[inline]
pub(super) fn run(thread: &ThreadContext, (lane, popped): Picked) {
    if !lane.is_step() {
        settle_steps(thread);
    }
    match popped {
        Popped::Task(ready) if is_measured(thread, lane, ready.task()) => {
            run_measured(thread, lane, ready, run_task);
        }
        Popped::Task(ready) => run_task(thread, ready),
        Popped::Batch(batch) if lane.is_step() => run_steps(thread, lane, &batch),
        // Background waiters are only queued here, since each must be judged before it runs.
        Popped::Batch(batch) => std::iter::from_fn(|| batch.take()).for_each(|task| wake(&task)),
        Popped::Job(helping) => help_between_polls(thread, lane, helping),
        Popped::Sweep => sweep(thread),
        Popped::Spent(_) => unreachable!("a pick recycles spent batches"),
    }
}

pub(super) fn run_task(thread: &ThreadContext, ready: Ready) {
    let (claim, step, self_wakes) = ready.into_parts();
    thread.stepper.enter(step);
    match poll_queued(thread, claim) {
        Some(claim) => requeue(thread, claim, self_wakes),
        None => thread.stepper.leave(),
    }
}

/// As [`poll`], for a task that has come through a queue.
#[inline(always)]
pub(super) fn poll_queued(thread: &ThreadContext, claim: Claim) -> Option<Claim> {
    #[cold]
    #[inline(never)]
    fn observed(thread: &ThreadContext, claim: Claim) -> Option<Claim> {
        let observation = Observation::of_queued(thread, &claim);
        let woken = poll(thread, claim);
        observation.end(thread, woken.as_ref().map(|claim| claim.id()));
        woken
    }

    if is_observed(&thread.core) { observed(thread, claim) } else { poll(thread, claim) }
}

/// Follows a poll during which the task was woken.
#[inline(never)]
fn requeue(thread: &ThreadContext, claim: Claim, self_wakes: u8) {
    let ready = ready_again(thread, claim, self_wakes);
    let lane = ready.lane();
    if lane.is_step() || !ready.task().traits().is_plain() {
        enqueue(Some(thread), lane, ready);
    } else {
        thread.picker.carry(lane, ready);
    }
    thread.stepper.leave();
}

/// Decides whether the next poll of a task that was woken during its last is a step.
#[inline(always)]
pub(super) fn ready_again(thread: &ThreadContext, claim: Claim, self_wakes: u8) -> Ready {
    let (poller, stepper) = (&thread.poller, &thread.stepper);
    let earlier = if poller.is_marked(Marks::NEW_ITEM) { 0 } else { self_wakes };
    let self_wakes = if poller.is_marked(Marks::SELF_WOKEN) { earlier + 1 } else { 0 };
    let may_go_on = !poller.is_marked(Marks::YIELDED) && self_wakes <= SELF_WAKES_PER_STEP;
    let continued = if may_go_on && claim.takes_steps() { stepper.follow_up() } else { None };
    match continued.or_else(|| claim.flags().any(Flags::OWED).then(|| stepper.start_chain())) {
        Some(step) => Ready::continued(claim, step, self_wakes.min(SELF_WAKES_PER_STEP)),
        None if poller.is_marked(Marks::YIELDED | Marks::SELF_WOKEN) => Ready::yielded(claim),
        None => Ready::new(claim, None),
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
    hand_in(thread);
    // The frame thread sets the flag before it adds its unit, so whoever ends the phase sees the flag.
    if thread.stepper.repay() && !thread.is_frame_thread() && thread.core.queues.is_in_phases() {
        thread.core.idle.frame_seat().unpark();
    }
}

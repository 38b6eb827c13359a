//! The hot loop of a frame: stepping the waiters of a batch.
//!
//! An ordinary step touches no queue, lock or shared counter.

use std::mem::ManuallyDrop;

use crate::runtime::group::{self, Postponed, Restriction};
use crate::runtime::observe::{Observation, is_observed};
use crate::runtime::phase::{Returning, owe_step};
use crate::runtime::queue::urgency_check;
use crate::runtime::task::{Batch, Claim, Flags, TaskRef};
use crate::runtime::{Lane, ThreadContext};

use super::dispatch::ready_again;
use super::poll::{is_plain, poll_plainly, poll_with_care};
use super::route::enqueue;

/// Goes on until the batch is spent, or more urgent work turns up.
pub(super) fn run_steps(thread: &ThreadContext, lane: Lane, batch: &Batch) {
    if is_observed(&thread.core) {
        run_until::<true>(thread, batch, |_| {}, urgency_check(thread, lane));
    } else {
        run_until::<false>(thread, batch, |_| {}, urgency_check(thread, lane));
    }
}

/// Steps one waiter in a deterministic run.
pub(super) fn run_one_step(thread: &ThreadContext, lane: Lane, batch: &Batch) {
    let note = |task: &TaskRef| thread.picker.note_poll(lane, task);
    if is_observed(&thread.core) {
        run_until::<true>(thread, batch, note, || true);
    } else {
        run_until::<false>(thread, batch, note, || true);
    }
}

#[inline(never)]
fn run_until<const OBSERVED: bool>(
    thread: &ThreadContext,
    batch: &Batch,
    note: impl Fn(&TaskRef),
    must_stop: impl Fn() -> bool,
) {
    batch.warm_up();
    let Some(mut task) = thread.stepper.enter_waiter(batch) else { return };
    let (mut returning, mut postponed) = (Returning::new(thread, &task), Vec::new());
    loop {
        note(&task);
        step::<OBSERVED>(thread, task, batch, &mut returning, &mut postponed);
        thread.stepper.leave();
        if must_stop() {
            break;
        }
        let Some(next) = thread.stepper.enter_waiter(batch) else { break };
        task = next;
    }
    if !postponed.is_empty() {
        postpone(thread, postponed);
    }
}

/// Wakes a waiter and, if that makes it ready, polls it on the spot.
#[inline(always)]
fn step<const OBSERVED: bool>(
    thread: &ThreadContext,
    task: TaskRef,
    batch: &Batch,
    returning: &mut Returning<'_>,
    postponed: &mut Vec<TaskRef>,
) {
    if group::is_restricted(&thread.core, &task) {
        return step_restricted::<OBSERVED>(thread, task, batch, returning, postponed);
    }
    let Some(claim) = task.claim() else { return owe_step(thread, &task, batch) };
    // A poll on another thread may have paused or cancelled the task, and ended, since the first look.
    let is_plain = is_plain(thread, &claim);
    give_turn::<OBSERVED>(thread, task, claim, returning, is_plain);
}

#[inline(never)]
fn step_restricted<const OBSERVED: bool>(
    thread: &ThreadContext,
    task: TaskRef,
    batch: &Batch,
    returning: &mut Returning<'_>,
    postponed: &mut Vec<TaskRef>,
) {
    match group::restriction(&thread.core, &task, task.flags()) {
        // The sweep will wake it.
        Some(Restriction::Unswept) => {}
        Some(Restriction::PausedInCrowd) if !batch.is_of_timers() => {
            if !task.set(Flags::POSTPONED).any(Flags::DONE) {
                postponed.reserve_exact(Batch::CAPACITY.saturating_sub(postponed.len()));
                postponed.push(task);
            }
        }
        _ => match task.claim() {
            Some(claim) => {
                let is_plain = is_plain(thread, &claim);
                give_turn::<OBSERVED>(thread, task, claim, returning, is_plain);
            }
            None => owe_step(thread, &task, batch),
        },
    }
}

#[inline(always)]
fn give_turn<const OBSERVED: bool>(
    thread: &ThreadContext,
    task: TaskRef,
    claim: Claim,
    returning: &mut Returning<'_>,
    is_plain: bool,
) {
    let observation = OBSERVED.then(|| Observation::of_waiter(thread, &task));
    // No poll unwinds. Without this, an unobserved step would still test whether there is one to drop.
    let observation = ManuallyDrop::new(observation);
    let woken = returning.give_turn(
        task,
        #[inline(always)]
        || if is_plain { poll_plainly(thread, claim) } else { poll_with_care(thread, claim) },
    );
    if OBSERVED && let Some(observation) = ManuallyDrop::into_inner(observation) {
        observation.end(thread, woken.as_ref().map(|claim| claim.id()));
    }
    if let Some(claim) = woken {
        requeue(thread, claim);
    }
}

#[inline(never)]
fn requeue(thread: &ThreadContext, claim: Claim) {
    let ready = ready_again(thread, claim, 0);
    enqueue(Some(thread), ready.lane(), ready);
}

/// The thread still has the units of these steps as credit, so their phase has not ended.
#[cold]
fn postpone(thread: &ThreadContext, tasks: Vec<TaskRef>) {
    let (core, index) = (&thread.core, thread.index().unwrap_or_default());
    let phase = thread.with_beat(|beat| beat.phase).expect("a batch is stepped in its phase");
    if let Err(waiters) = core.groups.postpone(core, Postponed { phase, thread: index, tasks }) {
        core.roster.list_again(core, waiters);
    }
}

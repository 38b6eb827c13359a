//! The frame thread's picks in a deterministic run.
//!
//! Dice decide what threads would otherwise decide by racing: the order of `Send` work within a
//! lane, and how it interleaves with local work. Nothing here reads a clock or an address.
//! Recordings depend on the order that results, so a change to it must keep the old one on offer.

use crate::context::{Header, Popped, ThreadContext};
use crate::protocol::{Dice, Lane, Lanes};

use super::pick::{import_to_frame_thread, lane_due_a_share, put_down_carried, recycle_if_spent};
use super::poll::{run, run_single_step, run_task, settle_steps};

/// Runs one poll. `false` if nothing in reach is ready.
#[cold]
pub(super) fn run_seeded(thread: &ThreadContext, dice: &Dice) -> bool {
    let Some((lane, popped)) = draw(thread, dice) else { return false };
    if !lane.is_step() {
        settle_steps(thread);
    }
    match popped {
        Popped::Task(ready) => {
            note_poll(dice, lane, ready.runnable.header());
            run_task(thread, lane, ready);
        }
        Popped::Batch(batch) if lane.is_step() => {
            run_single_step(thread, &batch, |task| note_poll(dice, lane, task));
        }
        other => run(thread, (lane, other)),
    }
    true
}

/// A task is known by its slot in its scope, which editing the program's source does not change.
fn note_poll(dice: &Dice, lane: Lane, task: &Header) {
    let slot = task.key().map_or(0, |key| key as u64 + 1);
    dice.note(slot << 8 | (lane.index() as u64) << 2 | task.traits.place() as u64);
}

fn draw(thread: &ThreadContext, dice: &Dice) -> Option<(Lane, Popped)> {
    let (core, reach) = (&thread.core, thread.picker.reach.get());
    let (queue, deadlines) = (thread.queue()?, core.deadline_queue());
    let mailbox = &core.frame_mailbox.queue;
    put_down_carried(thread);
    for lane in Lanes::ALL.without(Lanes::STEPS) {
        import_to_frame_thread(core, lane);
    }
    loop {
        let local = mailbox.glance() & reach.local;
        let shared = (queue.glance() | deadlines.glance()) & reach.shared;
        let lane = lane_due_a_share(thread, local | shared, local).or((local | shared).first())?;
        let popped = if local.has(lane) && (!shared.has(lane) || dice.roll(2) == 0) {
            mailbox.lock().pop(lane)
        } else if deadlines.glance().has(lane) {
            deadlines.lock().pop(lane)
        } else {
            queue.lock().pop_any(lane, |sides| dice.roll(sides))
        };
        if let Some(popped) = popped.and_then(|popped| recycle_if_spent(thread, popped)) {
            return Some((lane, popped));
        }
    }
}

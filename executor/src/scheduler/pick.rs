//! Choosing a thread's next piece of work.

mod fetch;
mod streak;

use std::cell::Cell;

use crate::context::{Popped, Ready, RunQueue, ThreadContext, Work};
use crate::platform::atomic::Ordering;
use crate::protocol::{Lane, Lanes};

use super::route::enqueue;
use super::signal::{announce, withdraw_hint};

pub(super) use fetch::{Theft, import_to_frame_thread, look_elsewhere};
use fetch::{bring_in, fetch};
pub(super) use streak::Streak;

/// After this many picks in a row have passed over less urgent work, that work gets one.
const SHARE_INTERVAL: u32 = 32;
/// Every this many picks a busy thread relieves any that is stuck in a poll.
const RELIEF_INTERVAL: u32 = 64;
/// How many tasks from the common queue may go ahead of a lane for each of its tasks that yields.
const NEWCOMERS_PER_YIELD: u8 = 8;

pub(super) type Picked = (Lane, Popped);

/// The most urgent work in reach, or `None` if this thread's own queues have nothing in reach.
#[inline]
pub(super) fn pick(thread: &ThreadContext) -> Option<Picked> {
    let picked = pick_among_own_and_hinted(thread);
    put_down_carried(thread);
    picked
}

#[inline]
pub(super) fn put_down_carried(thread: &ThreadContext) {
    if let Some((lane, ready)) = thread.picker.carried.take() {
        enqueue(Some(thread), lane, ready);
    }
}

#[inline]
fn pick_among_own_and_hinted(thread: &ThreadContext) -> Option<Picked> {
    let picker = &thread.picker;
    let reach = picker.reach.get();
    let mut heeded = reach.shared;
    loop {
        let carried = picker.carried.take();
        let carried_lane = carried.as_ref().map_or(Lanes::NONE, |(lane, _)| lane.only());
        picker.carried.set(carried);

        let local = thread.mailbox().map_or(Lanes::NONE, |mail| mail.queue.glance()) & reach.local;
        let own =
            (thread.queue().map_or(Lanes::NONE, RunQueue::glance) | carried_lane) & reach.shared;
        let Some(best) = (local | own).first() else {
            picker.passed_over.set(0);
            return None;
        };
        let hinted = thread.core.notices.hints.get() & heeded;

        let mut lane = best;
        let waiting = local | own | hinted;
        if waiting != best.only() {
            if let Some(shared) = lane_due_a_share(thread, waiting, local) {
                lane = shared;
            } else if let Some(urgent) = (hinted & best.above()).first() {
                lane = urgent;
            }
        } else {
            picker.passed_over.set(0);
        }

        let popped = if (local | own).has(lane) {
            take_own(thread, lane, local.has(lane), own.has(lane))
        } else {
            let fetched = fetch(thread, lane, Theft::Any);
            if fetched.is_none() {
                withdraw_hint(&thread.core, lane);
                // A job keeps its hint up, although the frame thread takes none between frames.
                if thread.is_in_gap.get() {
                    heeded = heeded.without(lane.only());
                }
            }
            fetched
        };
        if let Some(popped) = popped {
            return Some((lane, popped));
        }
    }
}

/// Counts a pick, and now and then names a less urgent lane that is to have it.
pub(super) fn lane_due_a_share(
    thread: &ThreadContext,
    waiting: Lanes,
    local: Lanes,
) -> Option<Lane> {
    let picker = &thread.picker;
    let first = waiting.first()?;
    // A phase is finite, and a long slice in the middle of it would delay the frame.
    if first.is_step() && thread.core.notices.in_phases.load(Ordering::Relaxed) {
        return None;
    }
    // See `take_own`.
    let behind_steps = Lanes::FREE_FRAME.filter(|free| local.has(free.promoted()));
    let starved = behind_steps.fold(waiting & first.below() & Lanes::SHARING, |lanes, lane| {
        if local.has(lane) { lanes.without(lane.only()) } else { lanes }
    });
    if starved.is_empty() {
        picker.passed_over.set(0);
        return None;
    }
    if increment(&picker.passed_over) <= SHARE_INTERVAL {
        return None;
    }
    picker.passed_over.set(0);
    let after_last = picker.last_shared.get().and_then(|last| (starved & last.below()).first());
    picker.last_shared.set(after_last.or(starved.first()));
    picker.last_shared.get()
}

#[inline]
fn increment(counter: &Cell<u32>) -> u32 {
    counter.set(counter.get().wrapping_add(1));
    counter.get()
}

/// Pops from the mailbox or the thread's own queue, whichever has the lane or has its turn.
#[inline]
fn take_own(
    thread: &ThreadContext,
    lane: Lane,
    in_mailbox: bool,
    in_queue: bool,
) -> Option<Popped> {
    let picker = &thread.picker;
    // Only this thread can take a local step, so those go first.
    let is_local_step = in_mailbox && lane.is_step();
    if !is_local_step
        && picker.reach.get().shared.has(lane)
        && let Some(first) = take_first_in_line(thread, lane)
    {
        return Some(first);
    }
    if !lane.is_step() && picker.reach.get().shared.has(lane) {
        if let Some(newcomer) = take_newcomer(thread, lane) {
            return Some(newcomer);
        }
        // Work that waits elsewhere joins the back of the lane, so that all of it takes turns.
        let is_relief_due = increment(&picker.picks).is_multiple_of(RELIEF_INTERVAL);
        if is_relief_due || !thread.core.common[lane.index()].is_empty() {
            bring_in(thread, lane, is_relief_due);
        }
    }
    let from_mailbox = in_mailbox
        && (!in_queue || lane.is_step() || picker.mailbox_turn.replace(!picker.mailbox_turn.get()));
    if from_mailbox {
        let mut mailbox = thread.mailbox()?.queue.lock();
        // Module calls stay in order only if a mailbox's steps go before the rest of their ring.
        if Lanes::FREE_FRAME.has(lane) && mailbox.occupied().has(lane.promoted()) {
            return None;
        }
        let popped = mailbox.pop(lane)?;
        drop(mailbox);
        return recycle_if_spent(thread, popped);
    }
    let queue = thread.queue()?;
    match picker.carried.take() {
        Some((carried, ready)) if carried == lane => {
            if !queue.glance().has(lane) {
                return Some(Popped::Task(ready));
            }
            // One in and one out under one lock: nothing new for an idle thread to hear of.
            let mut locked = queue.lock();
            locked.push(lane, Work::Task(ready));
            let popped = locked.pop(lane);
            drop(locked);
            if let Some(Popped::Task(_)) = popped {
                return popped;
            }
            announce(&thread.core, lane);
            recycle_if_spent(thread, popped?)
        }
        other => {
            picker.carried.set(other);
            pop_unspent(thread, queue, lane)
        }
    }
}

/// Straight after a yield, a few tasks that a timer or another thread has woken go next, and need not
/// wait for a whole round of slices. If one of those yields too, the next pick is the lane's.
#[inline]
fn take_newcomer(thread: &ThreadContext, lane: Lane) -> Option<Popped> {
    let (picker, common) = (&thread.picker, &thread.core.common[lane.index()]);
    let in_a_row = picker.newcomers.take().filter(|&(own, _)| own == lane).map(|(_, count)| count);
    if common.is_empty() {
        return None;
    }
    let carried = picker.carried.take();
    let has_yielded = matches!(&carried, Some((own, ready)) if *own == lane && ready.yielded);
    picker.carried.set(carried);
    let count = match (has_yielded, in_a_row) {
        (true, None) => 1,
        (false, Some(count @ ..NEWCOMERS_PER_YIELD)) => count + 1,
        _ => return None,
    };
    let newcomer = common.pop().ok()?;
    picker.newcomers.set(Some((lane, count)));
    Some(Popped::Task(Ready::new(newcomer, 0)))
}

/// What goes before a lane's other `Send` work: a job, whose caller waits, and then a deadline.
#[inline]
fn take_first_in_line(thread: &ThreadContext, lane: Lane) -> Option<Popped> {
    let core = &thread.core;
    // Nothing says how long a piece of a job takes, so the frame thread risks none between frames.
    if core.board.glance().has(lane)
        && !thread.is_in_gap.get()
        && let Some(helping) = core.board.join_in(lane)
    {
        return Some(Popped::Job(helping));
    }
    let deadlines = core.deadline_queue();
    if deadlines.glance().has(lane) { pop_unspent(thread, deadlines, lane) } else { None }
}

#[inline]
fn pop_unspent(thread: &ThreadContext, queue: &RunQueue, lane: Lane) -> Option<Popped> {
    let popped = queue.lock().pop(lane)?;
    recycle_if_spent(thread, popped)
}

#[inline]
pub(super) fn recycle_if_spent(thread: &ThreadContext, popped: Popped) -> Option<Popped> {
    let Popped::Spent(batch) = popped else { return Some(popped) };
    if let Some(older) = thread.spare_batch.replace(Some(batch)) {
        thread.core.roster.lock().pool.put(older);
    }
    None
}

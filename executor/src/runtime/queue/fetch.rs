//! Bringing in work that is queued elsewhere: in the common queue, or in another thread's.

use crate::platform::Instant;
use crate::runtime::task::Claim;
use crate::runtime::{Core, Lane, ThreadContext};

use super::pick::{recycle_if_spent, take_first_in_line};
use super::{Picked, Popped, Ready, Work, announce, glance};

/// The most that one pick moves from the common queue, so that other threads get some.
const IMPORT_LIMIT: usize = 64;

/// Which queues a thief takes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Theft {
    Any,
    /// Leaves a lone batch or woken task to its owner, unless that has made little progress since
    /// the last look. So two tasks that wake each other stay on one core, and so do quick neighbours.
    Patient,
    /// Only from a lane that its owner has not served since the last look.
    Stuck,
}

#[cold]
pub(super) fn bring_in(thread: &ThreadContext, lane: Lane, relieve: bool) {
    let mut loot = thread.picker.loot.take();
    import(thread, lane, &mut loot);
    if relieve {
        steal(thread, lane, Theft::Stuck, &mut loot);
    }
    if let Some(queue) = thread.picker.queue().filter(|_| !loot.is_empty()) {
        queue.lock().extend(lane, loot.drain(..));
        announce(&thread.core, lane);
    }
    thread.picker.loot.replace(loot);
}

/// For a thread with nothing of its own: the most urgent work in reach that is queued elsewhere.
pub(crate) fn look_elsewhere(thread: &ThreadContext, theft: Theft) -> Option<Picked> {
    let reach = thread.picker.reach().shared;
    thread.picker.has_left_work.set(false);
    if reach.is_empty() {
        return None;
    }
    let mut lanes = glance(&thread.core) & reach;
    while let Some(lane) = lanes.next() {
        // Patience must not send this thread to less urgent work.
        let theft = if lanes.is_empty() { theft } else { Theft::Any };
        if let Some(popped) = fetch(thread, lane, theft) {
            return Some((lane, popped));
        }
    }
    None
}

/// Moves work of `lane` from the common queue or another thread's to this thread's, and pops one.
pub(super) fn fetch(thread: &ThreadContext, lane: Lane, theft: Theft) -> Option<Popped> {
    let queue = thread.picker.queue()?;
    // Those still in the common queue must not overtake the ones that this brings in.
    thread.picker.newcomers.set(None);
    if let Some(first) = take_first_in_line(thread, lane) {
        return Some(first);
    }
    let mut loot = thread.picker.loot.take();
    import(thread, lane, &mut loot);
    if loot.is_empty() {
        steal(thread, lane, theft, &mut loot);
    }
    let mut popped = None;
    if !loot.is_empty() {
        let mut locked = queue.lock();
        locked.extend(lane, loot.drain(..));
        popped = locked.pop(lane);
        let has_more = locked.occupied().has(lane);
        drop(locked);
        // On its way here the loot was in no queue, and a thread may have gone to sleep.
        if has_more {
            announce(&thread.core, lane);
        }
    }
    thread.picker.loot.replace(loot);
    // A spent batch says nothing of the other queues, so the lane gets another try.
    recycle_if_spent(thread, popped?).or_else(|| fetch(thread, lane, theft))
}

/// Moves all of the common queue to the frame thread's, where a report can look at it.
#[cfg(feature = "durable")]
pub(crate) fn expose_arrivals(core: &Core) {
    for lane in crate::runtime::Lanes::ALL.filter(|&lane| import_to_frame_thread(core, lane)) {
        announce(core, lane);
    }
}

/// Moves all of a lane of the common queue to the frame thread's, and returns whether it held any.
pub(super) fn import_to_frame_thread(core: &Core, lane: Lane) -> bool {
    let common = &core.queues.common[lane.index()];
    if common.is_empty() {
        return false;
    }
    let work = common.try_iter().take(common.len()).map(as_work);
    core.queues.of_threads[Core::FRAME_THREAD].lock().extend(lane, work);
    true
}

fn as_work(claim: Claim) -> Work {
    Work::Task(Ready::new(claim, None))
}

fn import(thread: &ThreadContext, lane: Lane, loot: &mut Vec<Work>) {
    let common = &thread.core.queues.common[lane.index()];
    if !lane.is_step() && !common.is_empty() {
        let share =
            common.len().div_ceil(thread.core.queues.of_threads.len()).clamp(1, IMPORT_LIMIT);
        loot.extend(common.try_iter().take(share).map(as_work));
    }
}

fn steal(thread: &ThreadContext, lane: Lane, theft: Theft, loot: &mut Vec<Work>) {
    let Some(own) = thread.index() else { return };
    let queues = &thread.core.queues.of_threads;
    // Each thief starts after itself, so that they do not all fall on one victim.
    for victim in (own + 1..queues.len()).chain(0..own) {
        if !queues[victim].glance().has(lane) {
            continue;
        }
        if theft == Theft::Patient {
            thread.picker.backoff.note_visit(Instant::now());
        }
        let mut queue = queues[victim].lock();
        if !queue.occupied().has(lane) {
            continue;
        }
        let progress = queue.progress(lane);
        let is_stuck =
            thread.picker.seen_progress[victim][lane.index()].replace(progress) == progress;
        let may_take = match theft {
            Theft::Any => true,
            Theft::Patient => is_stuck || !queue.has_only_handoff(lane),
            Theft::Stuck => is_stuck,
        };
        if may_take {
            return queue.steal(lane, loot);
        }
        thread.picker.has_left_work.set(true);
    }
}

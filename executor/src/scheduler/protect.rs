//! Keeping slices out of the frame's way. `policy` makes the decisions.

use std::time::Instant;

use crate::context::{Core, Flags, Header, Place, Reach, Ready, ThreadContext, Traits, Work};
use crate::error::MissedDeadline;
use crate::platform::atomic::Ordering;
use crate::platform::nanos;
use crate::policy::{Admission, Outlook};
use crate::protocol::{Lane, Lanes};

use super::poll::run_task;
use super::route::enqueue;
use super::signal::{announce, queued_lanes, rouse};

/// How many oversized slices in a row a thread looks past before it gives up on background work.
const MOST_SKIPS: u8 = 32;

/// Whether the poll is one that is judged and timed. Ordinary steps are not, and read no clock.
#[inline]
pub(super) fn is_measured(thread: &ThreadContext, lane: Lane, task: &Header) -> bool {
    task.traits.any(Traits::DEADLINE)
        || Lanes::BACKGROUND.has(lane)
        || (thread.is_in_gap.get() && !lane.is_step() && task.traits.place() == Place::Pool)
}

enum Verdict {
    /// With the moment by which a `checkpoint` should yield.
    Run(Option<u64>),
    /// As the one oversized slice, which is given until this moment.
    RunOversized(u64),
    Defer,
    Skip,
}

/// Polls the task if the frame can spare the thread, and learns from how long that took.
#[inline(never)]
pub(super) fn run_measured(thread: &ThreadContext, lane: Lane, mut ready: Ready) {
    let core = &thread.core;
    let start = Instant::now();
    let verdict = judge(thread, lane, &mut ready, core.wall.offset(start));
    let (outer_need, picker) = (thread.needed_at.get(), &thread.picker);
    match verdict {
        Verdict::Defer => return turn_away(thread, lane, ready),
        Verdict::Skip if picker.skips.get() >= MOST_SKIPS => return turn_away(thread, lane, ready),
        Verdict::Skip => {
            picker.skips.set(picker.skips.get() + 1);
            return enqueue(Some(thread), lane, ready);
        }
        Verdict::Run(Some(clear_by)) => thread.needed_at.set(Some(core.wall.instant(clear_by))),
        Verdict::Run(None) | Verdict::RunOversized(_) => {}
    }
    picker.skips.set(0);
    let task = ready.runnable.to_ref();
    let is_stopped = || task.flags().any(Flags::ABORTED | Flags::HELD);
    run_task(thread, lane, ready);
    thread.needed_at.set(outer_need);

    let end = Instant::now();
    if let Verdict::RunOversized(until) = verdict {
        let mut forecast = core.forecast.state.lock();
        if forecast.oversized_until == until {
            forecast.oversized_until = 0;
        }
    }
    if !is_stopped() {
        core.kinds.learn(&task, nanos(end - start));
        check_deadline(core, &task, end);
    }
}

fn judge(thread: &ThreadContext, lane: Lane, ready: &mut Ready, now: u64) -> Verdict {
    let (core, task) = (&thread.core, ready.runnable.header());
    if lane.is_step() || task.flags().any(Flags::ABORTED) || thread.index().is_none() {
        return Verdict::Run(None);
    }
    if thread.is_frame_thread() {
        return judge_for_frame_thread(thread, lane, task, now);
    }
    if !Lanes::BACKGROUND.has(lane) {
        return Verdict::Run(None);
    }
    let predicted = core.kinds.predict(task).unwrap_or(nanos(core.settings.slice));
    let frame = thread.with_beat(|beat| beat.frame()) as u8;
    let frames_deferred = frame.wrapping_sub(*ready.deferred_in.get_or_insert(frame));
    let mut forecast = core.forecast.state.lock();
    let outlook = forecast.outlook;
    let verdict = match outlook.admit(now, predicted, frames_deferred) {
        Admission::Run => return Verdict::Run(outlook.is_live(now).then(|| outlook.clear_by())),
        // The claim lapses, so that a slice that blocks does not keep all the others out.
        Admission::Oversized if now >= forecast.oversized_until => {
            forecast.oversized_until =
                now.saturating_add(predicted.saturating_mul(2)).max(outlook.expires_at);
            return Verdict::RunOversized(forecast.oversized_until);
        }
        Admission::Oversized => Verdict::Skip,
        Admission::Defer => Verdict::Defer,
    };
    forecast.has_deferred = true;
    let edition = core.forecast.edition.load(Ordering::Relaxed);
    thread.picker.abstains_until.set((edition, outlook.expires_at));
    verdict
}

/// The frame thread must start the next frame, so between frames it runs nothing oversized. What
/// only it can run gets the one poll that each tick guarantees.
fn judge_for_frame_thread(thread: &ThreadContext, lane: Lane, task: &Header, now: u64) -> Verdict {
    let core = &thread.core;
    let has_stand_in = task.traits.place() == Place::Pool && core.active_workers() > 0;
    let Some(needed_at) = thread.needed_at.get().filter(|_| thread.is_in_gap.get()) else {
        return Verdict::Run(None);
    };
    if !has_stand_in && !Lanes::BACKGROUND.has(lane) {
        return Verdict::Run(None);
    }
    let (left, gap) = (core.wall.offset(needed_at).saturating_sub(now), thread.gap.get());
    let guess = if has_stand_in { gap / 2 } else { 0 };
    match core.kinds.predict(task).unwrap_or(guess) {
        predicted if predicted <= left => Verdict::Run(None),
        // Calls must stay in order.
        predicted if predicted > gap && !task.traits.any(Traits::CALL) => Verdict::Skip,
        _ => Verdict::Defer,
    }
}

/// Puts the task back where it was, and stops taking from its lane for now.
fn turn_away(thread: &ThreadContext, lane: Lane, ready: Ready) {
    let picker = &thread.picker;
    let (mut reach, traits) = (picker.reach.get(), ready.runnable.header().traits);
    let is_shared = traits.place() == Place::Pool;
    if is_shared {
        reach.shared = reach.shared.without(lane.only());
    } else {
        reach.local = reach.local.without(lane.only());
    }
    picker.reach.set(reach);
    picker.skips.set(0);
    match thread.queue() {
        Some(queue) if is_shared && !traits.any(Traits::DEADLINE) => {
            queue.lock().push_front(lane, Work::Task(ready));
            announce(&thread.core, lane);
        }
        _ if traits.any(Traits::DEADLINE) => enqueue(Some(thread), lane, ready),
        _ => thread.core.frame_mailbox.queue.lock().push_front(lane, Work::Task(ready)),
    }
}

/// Lets a worker that has turned away from a lane take from it again, once the outlook that it
/// went by has changed or expired.
#[inline]
pub(super) fn reconsider(thread: &ThreadContext) {
    let (core, picker) = (&thread.core, &thread.picker);
    if picker.reach.get().shared != Lanes::ALL {
        let (edition, expires_at) = picker.abstains_until.get();
        if core.forecast.edition.load(Ordering::Relaxed) != edition || core.wall.now() >= expires_at
        {
            picker.reach.set(Reach::ALL);
        }
    }
}

/// When a worker that has turned away from a lane must look at it again. It asks after it has lain
/// down: a [`publish`] that this misses finds it among the sleepers.
pub(super) fn alarm(thread: &ThreadContext) -> Option<u64> {
    let (forecast, picker) = (&thread.core.forecast, &thread.picker);
    (picker.reach.get().shared != Lanes::ALL).then(|| {
        let (edition, expires_at) = picker.abstains_until.get();
        let _ordered = forecast.state.lock();
        if forecast.edition.load(Ordering::Relaxed) == edition { expires_at } else { 0 }
    })
}

/// Gives the workers a new outlook, and wakes one for the work that the old one held back.
pub(super) fn publish(core: &Core, outlook: Outlook) {
    let mut forecast = core.forecast.state.lock();
    forecast.outlook = outlook;
    core.forecast.edition.fetch_add(1, Ordering::Relaxed);
    let has_deferred = std::mem::take(&mut forecast.has_deferred);
    drop(forecast);
    if has_deferred {
        let waiting = queued_lanes(core) & Lanes::BACKGROUND;
        if !waiting.is_empty() {
            rouse(core, core.sleepers.choose(waiting));
        }
    }
}

/// When a task with a deadline must start, at the latest: the key by which its lane is ordered.
pub(super) fn latest_start(core: &Core, task: &Header) -> u64 {
    // Offsets start at the executor's creation, and keys must be able to lie before that.
    const ORIGIN: u64 = 1 << 62;
    let deadline = task.timing().deadline.map_or(ORIGIN, |deadline| core.wall.offset(deadline));
    (ORIGIN + deadline.min(ORIGIN)).saturating_sub(core.kinds.predict(task).unwrap_or(0))
}

fn check_deadline(core: &Core, task: &Header, now: Instant) {
    if let Some(deadline) = task.timing().deadline.filter(|&deadline| now > deadline)
        && !task.set(Flags::MISSED).any(Flags::MISSED)
    {
        core.missed_deadlines.push(MissedDeadline { task: task.label(), late: now - deadline });
    }
}

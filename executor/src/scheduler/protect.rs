//! Keeping slices out of the frame's way. `policy` makes the decisions.
//!
//! A worker whose next slice would run into the frame puts it back, and *abstains*: it takes nothing
//! from that lane until the outlook that it went by has changed or expired.
//!
//! # Why no wake is lost
//!
//! An abstaining worker sleeps while work is queued, so the protocol of `protocol::sleepers` is not
//! enough. For the expiry it sets an [`alarm`]. For a change, it *lies down, then reads the edition*,
//! while [`publish`] *writes the edition, then rouses a sleeper*. Both touch the edition under one
//! lock, so either the worker sees the change or it is seen among the sleepers.

use crate::context::{
    Core, Flags, Gate, Header, Kind, Place, Reach, Ready, ThreadContext, Traits, Work,
};
use crate::platform::atomic::Ordering;
use crate::policy::{Admission, Outlook, Prediction};
use crate::protocol::{Lane, Lanes};

use super::oversized;
use super::poll::run_task;
use super::route::enqueue;
use super::signal::{announce, queued_lanes, rouse};

/// Whether the poll is one that is judged and timed. Ordinary steps are not, and read no clock.
#[inline]
pub(super) fn is_measured(thread: &ThreadContext, lane: Lane, task: &Header) -> bool {
    task.traits.any(Traits::DEADLINE)
        || Lanes::BACKGROUND.has(lane)
        || (thread.is_in_gap.get() && !lane.is_step() && task.traits.place() == Place::Pool)
}

/// Polls the task if the frame can spare the thread, and learns from how long that took.
#[inline(never)]
pub(super) fn run_measured(thread: &ThreadContext, lane: Lane, ready: Ready) {
    let (core, task) = (&thread.core, ready.runnable.header());
    // What is learned orders deadlines, so a deterministic run must learn nothing.
    if will_not_be_polled(core, task) || core.settings.seed.is_some() {
        return run_task(thread, lane, ready);
    }
    let (now, is_background) = (core.wall.now(), Lanes::BACKGROUND.has(lane));
    let is_shared = task.traits.place() == Place::Pool;
    if thread.is_in_gap.get() && !lane.is_step() {
        let has_stand_in = is_shared && core.active_workers() > 0;
        if has_stand_in || is_background {
            return run_in_gap(thread, lane, ready, now, has_stand_in);
        }
    } else if is_background && is_shared && !thread.is_frame_thread() {
        return run_on_worker(thread, lane, ready, now);
    }
    run_and_learn(thread, lane, ready, now);
}

/// Dropping or holding a task is no slice: it waits for no gap, and says nothing about its kind.
fn will_not_be_polled(core: &Core, task: &Header) -> bool {
    let (flags, gate) = (task.flags(), core.gate());
    flags.any(Flags::ABORTED)
        || gate.any(Gate::CLOSED)
        || (task.traits.can_pause() && (flags.any(Flags::PAUSED) || gate.any(Gate::PAUSED)))
}

/// Returns when the poll ended.
pub(super) fn run_and_learn(thread: &ThreadContext, lane: Lane, ready: Ready, start: u64) -> u64 {
    let (core, task) = (&thread.core, ready.runnable.to_ref());
    run_task(thread, lane, ready);
    let end = core.wall.now();
    core.kinds.learn(Kind::of(&task), end, end - start);
    end
}

/// The slice's prediction, and for how many frames it has been put off.
fn appraise(thread: &ThreadContext, ready: &mut Ready) -> (Prediction, u8) {
    let frame = thread.with_beat(|beat| beat.frame()) as u8;
    let frames_deferred = frame.wrapping_sub(*ready.deferred_in.get_or_insert(frame));
    (thread.core.kinds.predict(Kind::of(ready.runnable.header())), frames_deferred)
}

fn run_on_worker(thread: &ThreadContext, lane: Lane, mut ready: Ready, now: u64) {
    let core = &thread.core;
    let (prediction, frames_deferred) = appraise(thread, &mut ready);
    let mut forecast = core.forecast.state.lock();
    let outlook = forecast.outlook;
    let admission = outlook.admit(now, prediction, frames_deferred);
    if admission == Admission::Defer {
        forecast.has_deferred = true;
        let edition = core.forecast.edition.load(Ordering::Relaxed);
        thread.picker.abstains_until.set((edition, outlook.expires_at));
    }
    drop(forecast);
    match admission {
        Admission::Run => {
            let clear_by = outlook.is_live(now).then(|| core.wall.instant(outlook.clear_by()));
            thread.needed_at.set(clear_by);
            run_and_learn(thread, lane, ready, now);
            thread.needed_at.set(None);
        }
        Admission::Defer => put_back(thread, lane, ready),
        Admission::Oversized => oversized::run_or_line_up(thread, lane, ready, now),
    }
}

/// The frame thread must start the next frame, so it leaves what is oversized to a worker. What
/// only it can run waits for the one poll that each tick guarantees, but not for ever: more urgent
/// tasks may take that poll every time.
fn run_in_gap(thread: &ThreadContext, lane: Lane, mut ready: Ready, now: u64, has_stand_in: bool) {
    let core = &thread.core;
    let (prediction, frames_deferred) = appraise(thread, &mut ready);
    let end = thread.needed_at.get().map_or(now, |end| core.wall.offset(end));
    match Outlook::of_gap(end, thread.gap.get()).admit(now, prediction, frames_deferred) {
        Admission::Oversized if has_stand_in => hand_over(thread, lane, ready, prediction),
        Admission::Defer | Admission::Oversized if frames_deferred < Outlook::PATIENCE => {
            put_back(thread, lane, ready);
        }
        _ => _ = run_and_learn(thread, lane, ready, now),
    }
}

/// Returns the task to the head of its lane, and stops taking from that for now.
fn put_back(thread: &ThreadContext, lane: Lane, ready: Ready) {
    let traits = ready.runnable.header().traits;
    let is_shared = traits.place() == Place::Pool;
    abstain(thread, lane, is_shared);
    match thread.queue() {
        _ if traits.any(Traits::DEADLINE) => enqueue(Some(thread), lane, ready),
        Some(queue) if is_shared => {
            queue.lock().push_front(lane, Work::Task(ready));
            announce(&thread.core, lane);
        }
        _ => thread.core.frame_mailbox.queue.lock().push_front(lane, Work::Task(ready)),
    }
}

/// Busy workers do not steal from a frame thread that keeps serving its queue, so it must give.
fn hand_over(thread: &ThreadContext, lane: Lane, mut ready: Ready, slice: Prediction) {
    ready.deferred_in = None;
    // The workers' gap can be much longer than this thread's.
    let outlook = thread.core.forecast.state.lock().outlook;
    if Lanes::BACKGROUND.has(lane) && slice.typical > outlook.room() {
        let skips = &thread.picker.skips;
        if skips.replace(skips.get().wrapping_add(1)) == u8::MAX {
            abstain(thread, lane, true);
        }
        oversized::line_up(thread, lane, ready);
    } else if ready.runnable.header().traits.any(Traits::DEADLINE) {
        put_back(thread, lane, ready);
    } else {
        abstain(thread, lane, true);
        thread.core.queues[Core::FRAME_THREAD + 1].lock().push_front(lane, Work::Task(ready));
        announce(&thread.core, lane);
    }
}

fn abstain(thread: &ThreadContext, lane: Lane, is_shared: bool) {
    let mut reach = thread.picker.reach.get();
    let lanes = if is_shared { &mut reach.shared } else { &mut reach.local };
    *lanes = lanes.without(lane.only());
    thread.picker.reach.set(reach);
}

/// What a busy worker does between two polls. While it has steps to take it reads no clock.
#[inline]
pub(super) fn look_up(thread: &ThreadContext) {
    let is_line_waiting = oversized::due_at(&thread.core).is_some();
    if (is_line_waiting || thread.picker.reach.get().shared != Lanes::ALL)
        && thread.queue().is_some_and(|queue| (queue.glance() & Lanes::STEPS).is_empty())
    {
        reconsider(thread);
        if is_line_waiting {
            oversized::serve(thread);
        }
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
    let alarm = (picker.reach.get().shared != Lanes::ALL).then(|| {
        let (edition, expires_at) = picker.abstains_until.get();
        let _ordered = forecast.state.lock();
        if forecast.edition.load(Ordering::Relaxed) == edition { expires_at } else { 0 }
    });
    alarm.filter(|&alarm| alarm != u64::MAX)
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

/// A real forecast comes from the clock, which a model cannot depend on.
#[cfg(all(test, loom))]
impl Core {
    pub(crate) fn publish_outlook(&self, outlook: Outlook) {
        publish(self, outlook);
    }
}

/// When a task with a deadline must start, at the latest: the key by which its lane is ordered.
pub(super) fn latest_start(core: &Core, task: &Header) -> u64 {
    // Offsets start at the executor's creation, and keys must be able to lie before that.
    const ORIGIN: u64 = 1 << 62;
    let deadline = task.timing().deadline.map_or(ORIGIN, |deadline| core.wall.offset(deadline));
    (ORIGIN + deadline.min(ORIGIN)).saturating_sub(core.kinds.predict(Kind::of(task)).typical)
}

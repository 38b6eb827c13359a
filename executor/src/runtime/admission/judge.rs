//! Deciding whether a background slice may start, and learning from how long it took.
//!
//! A worker whose next slice would run into the frame puts it back, and *abstains*: it takes nothing
//! from that lane until the outlook that it went by has changed or expired.
//!
//! # Why no wake is lost
//!
//! An abstaining worker sleeps while work is queued, so the protocol of `idle::sleepers` is not
//! enough. For the expiry it sets an [`alarm`]. For a change, it *lies down, then reads the edition*,
//! while `publish` *writes the edition, then rouses a sleeper*. Both touch the edition under one
//! lock, so either the worker sees the change or it is seen among the sleepers.

use crate::runtime::group::restriction;
use crate::runtime::queue::{self, Reach, Ready};
use crate::runtime::task::{Header, Place, Traits};
use crate::runtime::{Core, Lane, Lanes, ThreadContext};

use super::kinds::Kind;
use super::{Admission, Outlook, Prediction, oversized};

/// What polls a task that has been admitted.
pub(super) type Run = fn(&ThreadContext, Ready);

/// Whether the poll is one that is judged and timed. Ordinary steps are not, and read no clock.
#[inline]
pub(crate) fn is_measured(thread: &ThreadContext, lane: Lane, task: &Header) -> bool {
    task.traits().any(Traits::DEADLINE)
        || Lanes::BACKGROUND.has(lane)
        || (thread.picker.is_in_gap() && !lane.is_step() && task.traits().place() == Place::Pool)
}

/// Has `run` poll the task if the frame can spare the thread.
#[inline(never)]
pub(crate) fn run_measured(thread: &ThreadContext, lane: Lane, ready: Ready, run: Run) {
    let (core, task) = (&thread.core, ready.task());
    // Dropping or holding a task is no slice: it waits for no gap, and says nothing about its kind.
    // And what is learned orders deadlines, so a deterministic run must learn nothing.
    if restriction(core, task, task.flags()).is_some() || core.settings.is_seeded() {
        return run(thread, ready);
    }
    // Rooms time themselves, and their many names would push every other kind out of the table. With no
    // prediction for one, the frame thread leaves it to a worker.
    if task.has_moving_deadline() {
        let is_for_worker =
            thread.picker.is_in_gap() && !lane.is_step() && core.idle.active_workers() > 0;
        return if is_for_worker { put_back(thread, lane, ready) } else { run(thread, ready) };
    }
    let (now, is_background) = (core.wall.now(), Lanes::BACKGROUND.has(lane));
    let is_shared = task.traits().place() == Place::Pool;
    if thread.picker.is_in_gap() && !lane.is_step() {
        let has_stand_in = is_shared && core.idle.active_workers() > 0;
        if has_stand_in || is_background {
            return run_in_gap(thread, (lane, ready), now, has_stand_in, run);
        }
    } else if is_background && is_shared && !thread.is_frame_thread() {
        return run_on_worker(thread, (lane, ready), now, run);
    }
    run_and_learn(thread, ready, now, run);
}

/// Returns when the poll ended.
pub(super) fn run_and_learn(thread: &ThreadContext, ready: Ready, start: u64, run: Run) -> u64 {
    let kind = Kind::of(ready.task());
    run(thread, ready);
    let end = thread.core.wall.now();
    thread.core.forecast.kinds.learn(kind, end, end - start);
    end
}

/// The slice's prediction, and for how many frames it has been put off.
fn appraise(thread: &ThreadContext, ready: &mut Ready) -> (Prediction, u8) {
    let frames_deferred = ready.frames_deferred(thread.with_beat(|beat| beat.frame()));
    (thread.core.forecast.kinds.predict(Kind::of(ready.task())), frames_deferred)
}

fn run_on_worker(thread: &ThreadContext, (lane, mut ready): (Lane, Ready), now: u64, run: Run) {
    let core = &thread.core;
    let (prediction, frames_deferred) = appraise(thread, &mut ready);
    let mut forecast = core.forecast.lock();
    let outlook = forecast.outlook;
    let admission = outlook.admit(now, prediction, frames_deferred);
    if admission == Admission::Defer {
        forecast.has_deferred = true;
        thread.allowance.abstains_until.set((core.forecast.edition(), outlook.expires_at));
    }
    drop(forecast);
    match admission {
        Admission::Run => {
            let clear_by = outlook.is_live(now).then(|| core.wall.instant(outlook.clear_by()));
            thread.allowance.set_needed_at(clear_by);
            run_and_learn(thread, ready, now, run);
            thread.allowance.set_needed_at(None);
        }
        Admission::Defer => put_back(thread, lane, ready),
        Admission::Oversized => oversized::run_or_line_up(thread, lane, ready, now, run),
    }
}

/// The frame thread must start the next frame, so it leaves what is oversized to a worker. What
/// only it can run waits for the one poll that each tick guarantees, but not for ever: more urgent
/// tasks may take that poll every time.
fn run_in_gap(
    thread: &ThreadContext,
    (lane, mut ready): (Lane, Ready),
    now: u64,
    has_stand_in: bool,
    run: Run,
) {
    let (prediction, frames_deferred) = appraise(thread, &mut ready);
    let end = thread.allowance.needed_at().map_or(now, |end| thread.core.wall.offset(end));
    match Outlook::of_gap(end, thread.allowance.gap.get()).admit(now, prediction, frames_deferred) {
        Admission::Oversized if has_stand_in => hand_over(thread, lane, ready, prediction),
        Admission::Defer | Admission::Oversized if frames_deferred < Outlook::PATIENCE => {
            put_back(thread, lane, ready);
        }
        _ => _ = run_and_learn(thread, ready, now, run),
    }
}

/// Returns the task to the head of its lane, and stops taking from that for now.
fn put_back(thread: &ThreadContext, lane: Lane, ready: Ready) {
    let traits = ready.task().traits();
    abstain(thread, lane, traits.place() == Place::Pool);
    if traits.any(Traits::DEADLINE) {
        update_latest_start(&thread.core, ready.task());
        queue::push(&thread.core, Some(thread), lane, ready);
    } else {
        queue::push_front(&thread.core, thread.index().unwrap_or_default(), lane, ready);
    }
}

/// Busy workers do not steal from a frame thread that keeps serving its queue, so it must give.
fn hand_over(thread: &ThreadContext, lane: Lane, mut ready: Ready, slice: Prediction) {
    ready.forget_deferral();
    // The workers' gap can be much longer than this thread's.
    let outlook = thread.core.forecast.lock().outlook;
    if Lanes::BACKGROUND.has(lane) && slice.typical > outlook.room() {
        let passed_by = &thread.allowance.passed_by;
        if passed_by.replace(passed_by.get().wrapping_add(1)) == u8::MAX {
            abstain(thread, lane, true);
        }
        oversized::line_up(thread, lane, ready);
    } else if ready.task().traits().any(Traits::DEADLINE) {
        put_back(thread, lane, ready);
    } else {
        abstain(thread, lane, true);
        queue::push_front(&thread.core, Core::FRAME_THREAD + 1, lane, ready);
    }
}

fn abstain(thread: &ThreadContext, lane: Lane, is_shared: bool) {
    let mut reach = thread.picker.reach();
    let lanes = if is_shared { &mut reach.shared } else { &mut reach.local };
    *lanes = lanes.without(lane.only());
    thread.picker.set_reach(reach);
}

#[inline]
fn is_abstaining(worker: &ThreadContext) -> bool {
    worker.picker.reach().shared != Lanes::ALL
}

/// What a busy worker does between two polls. While it has steps to take it reads no clock. `settle`
/// gives up what the thread holds privately, before an oversized slice.
#[inline]
pub(crate) fn look_up(worker: &ThreadContext, settle: fn(&ThreadContext), run: Run) {
    let is_line_waiting = worker.core.forecast.line_due_at().is_some();
    if (is_line_waiting || is_abstaining(worker))
        && (worker.picker.own_lanes() & Lanes::STEPS).is_empty()
    {
        reconsider(worker);
        if is_line_waiting && oversized::is_line_due(&worker.core) {
            settle(worker);
            oversized::serve(worker, run);
        }
    }
}

/// Lets a worker that has turned away from a lane take from it again, once the outlook that it
/// went by has changed or expired.
#[inline]
pub(crate) fn reconsider(worker: &ThreadContext) {
    if is_abstaining(worker) {
        let (edition, expires_at) = worker.allowance.abstains_until.get();
        if worker.core.forecast.edition() != edition || worker.core.wall.now() >= expires_at {
            worker.picker.set_reach(Reach::ALL);
        }
    }
}

/// When a worker must be up again, for a lane that it has turned away from or for an oversized slice.
/// It asks after it has lain down, so a new outlook that this misses finds it among the sleepers.
pub(crate) fn alarm(worker: &ThreadContext) -> Option<u64> {
    let forecast = &worker.core.forecast;
    let expiry = is_abstaining(worker).then(|| {
        let (edition, expires_at) = worker.allowance.abstains_until.get();
        let _ordered = forecast.lock();
        if forecast.edition() == edition { expires_at } else { 0 }
    });
    expiry.filter(|&expiry| expiry != u64::MAX).into_iter().chain(forecast.line_due_at()).min()
}

/// Offsets start at the executor's creation, and a latest start must be able to lie before that.
const ORIGIN: u64 = 1 << 62;

/// Works out when a task with a deadline must start, at the latest. Its lane is ordered by that.
pub(crate) fn update_latest_start(core: &Core, task: &Header) {
    // A task with no fixed deadline keeps its own order, with `move_deadline`.
    let Some(deadline) = task.timing().deadline else { return };
    let deadline = core.wall.offset(deadline);
    let cost = core.forecast.kinds.predict(Kind::of(task)).typical;
    task.set_latest_start((ORIGIN + deadline.min(ORIGIN)).saturating_sub(cost));
}

/// Orders the next polls of the running task by `deadline`, an offset on the wall clock. The length of
/// its polls does not count, or a slow task would go before the quick ones.
pub(crate) fn move_deadline(task: &Header, deadline: u64) {
    task.set_latest_start(ORIGIN + deadline.min(ORIGIN));
}

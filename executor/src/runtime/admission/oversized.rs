//! Running the background slices that fit in no gap between frames, one at a time.
//!
//! Those that must wait leave the run queues for a line, so that they hold up no shorter slice and
//! no worker can favour the tasks in its own queue.
//!
//! # Why none is forgotten
//!
//! Every worker looks at `Forecast::line_due_at` between polls, and sleeps no later than that. When
//! the line begins, all of them are unparked, to set that alarm. When it comes forward, the worker
//! whose slice has ended is awake. The line is dismissed when no worker is active or the executor
//! closes, and a thread checks for both under the line's lock before it adds to it.

use crate::runtime::queue::{self, Ready, is_urgent_work_waiting};
use crate::runtime::task::Traits;
use crate::runtime::{Core, Lane, ThreadContext};

use super::Permit;
use super::judge::{Run, run_and_learn, update_latest_start};

/// For how many nanoseconds more urgent work may keep the first in line waiting. This is the line's
/// share of workers that tasks in frame rings keep busy.
const MOST_POSTPONEMENT: u64 = 50_000_000;

/// Runs the slice if no other is running or waiting, and otherwise puts it in line.
pub(super) fn run_or_line_up(thread: &ThreadContext, lane: Lane, ready: Ready, now: u64, run: Run) {
    let permit = thread.core.forecast.lock().oversized.try_take(now);
    match permit {
        Some(permit) => run_alone(thread, ready, permit, run),
        None => line_up(thread, lane, ready),
    }
}

pub(crate) fn line_up(thread: &ThreadContext, lane: Lane, ready: Ready) {
    let (core, task) = (&thread.core, ready.task());
    let mut start_by = u64::MAX;
    if task.traits().any(Traits::DEADLINE) {
        update_latest_start(core, task);
        start_by = task.latest_start();
    }
    let mut state = core.forecast.lock();
    if core.gate.is_closed() || core.idle.active_workers() == 0 {
        drop(state);
        return queue::push(core, Some(thread), lane, ready);
    }
    let is_first = state.oversized.due_at().is_none();
    state.oversized.join((lane.index(), start_by), (lane, ready));
    core.forecast.show_line(&state);
    drop(state);
    if is_first {
        core.idle.worker_seats().iter().for_each(|seat| seat.unpark());
    }
}

pub(crate) fn is_line_due(core: &Core) -> bool {
    core.forecast.line_due_at().is_some_and(|due_at| core.wall.now() >= due_at)
}

/// Runs the first in line, if it is due and this worker has nothing more urgent to do.
#[cold]
pub(super) fn serve(thread: &ThreadContext, run: Run) {
    let (core, now) = (&thread.core, thread.core.wall.now());
    let mut state = core.forecast.lock();
    let Some(waited) = state.oversized.due_at().and_then(|due_at| now.checked_sub(due_at)) else {
        return;
    };
    let Some(&(lane, _)) = state.oversized.first() else { return };
    if waited < MOST_POSTPONEMENT && is_urgent_work_waiting(thread, lane) {
        return;
    }
    let Some(((_, ready), permit)) = state.oversized.next(now) else { return };
    if state.outlook.is_live(now) {
        core.forecast.show_line(&state);
        drop(state);
        return run_alone(thread, ready, permit, run);
    }
    // No frame needs the workers, so the next in line need not wait for this one.
    state.oversized.end(permit, now);
    core.forecast.show_line(&state);
    drop(state);
    core.idle.rouse_workers(1);
    run_and_learn(thread, ready, now, run);
}

/// Sends the whole line back to the run queues, to be judged anew.
pub(crate) fn dismiss_line(core: &Core) {
    let mut state = core.forecast.lock();
    let line = state.oversized.dismiss();
    core.forecast.show_line(&state);
    drop(state);
    line.for_each(|(lane, ready)| queue::push(core, None, lane, ready));
}

fn run_alone(thread: &ThreadContext, ready: Ready, permit: Permit, run: Run) {
    let core = &thread.core;
    let end = run_and_learn(thread, ready, core.wall.now(), run);
    let mut state = core.forecast.lock();
    state.oversized.end(permit, end);
    core.forecast.show_line(&state);
}

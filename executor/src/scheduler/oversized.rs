//! Running the background slices that fit in no gap between frames, one at a time.
//!
//! Those that must wait leave the run queues for a line, so that they hold up no shorter slice and
//! no worker can take turn after turn for the tasks in its own queue.
//!
//! # Why none is forgotten
//!
//! Every worker looks at `Forecast::turn_due_at` between polls, and sleeps no later than that. When
//! the line begins, all of them are unparked, to set that alarm. When it comes forward, the worker
//! whose turn has ended is awake. The line is dismissed when no worker is active or the executor
//! closes; a thread checks for both under the line's lock before it adds to it.

use crate::context::{Core, ForecastState, Gate, Ready, ThreadContext, Traits};
use crate::platform::atomic::Ordering::Relaxed;
use crate::policy::Turn;
use crate::protocol::Lane;

use super::checkpoint::is_urgent_work_waiting;
use super::poll::settle;
use super::protect::{latest_start, run_and_learn};
use super::route::enqueue;
use super::signal::rouse;

/// For how many nanoseconds more urgent work may keep a turn waiting. This is the line's share of
/// workers that tasks in frame rings keep busy.
const MOST_POSTPONEMENT: u64 = 50_000_000;

/// Runs the slice if it is its turn, and otherwise puts it in line.
pub(super) fn run_or_line_up(thread: &ThreadContext, lane: Lane, ready: Ready, now: u64) {
    let turn = thread.core.forecast.state.lock().turns.try_take(now);
    match turn {
        Some(turn) => run_turn(thread, lane, ready, turn),
        None => line_up(thread, lane, ready),
    }
}

pub(crate) fn line_up(thread: &ThreadContext, lane: Lane, ready: Ready) {
    let (core, task) = (&thread.core, ready.runnable.header());
    let start_by = if task.traits.any(Traits::DEADLINE) { latest_start(core, task) } else { !0 };
    let mut state = core.forecast.state.lock();
    if core.gate().any(Gate::CLOSED) || core.active_workers() == 0 {
        drop(state);
        return enqueue(Some(thread), lane, ready);
    }
    let is_first = state.turns.due_at().is_none();
    state.turns.join((lane.index(), start_by), (lane, ready));
    post(core, &state);
    drop(state);
    if is_first {
        core.worker_seats().iter().for_each(|seat| seat.unpark());
    }
}

/// When the first in line may start, if anything waits.
#[inline]
pub(super) fn due_at(core: &Core) -> Option<u64> {
    core.forecast.turn_due_at.load(Relaxed).checked_sub(1)
}

pub(super) fn is_turn_due(core: &Core) -> bool {
    due_at(core).is_some_and(|due_at| core.wall.now() >= due_at)
}

/// Runs the first in line, if its turn has come and this worker has nothing more urgent to do.
#[cold]
pub(super) fn serve(thread: &ThreadContext) {
    let core = &thread.core;
    let now = core.wall.now();
    let Some(waited) = due_at(core).and_then(|due_at| now.checked_sub(due_at)) else { return };
    settle(thread);
    let mut state = core.forecast.state.lock();
    let Some(&(lane, _)) = state.turns.first() else { return };
    if waited < MOST_POSTPONEMENT && is_urgent_work_waiting(thread, lane) {
        return;
    }
    let Some(((lane, ready), turn)) = state.turns.next(now) else { return };
    if state.outlook.is_live(now) {
        post(core, &state);
        drop(state);
        return run_turn(thread, lane, ready, turn);
    }
    // No frame needs the workers, so the next in line need not wait for this one.
    state.turns.end(turn, now);
    post(core, &state);
    drop(state);
    rouse(core, core.sleepers.rouse_worker());
    run_and_learn(thread, lane, ready, now);
}

/// Sends the whole line back to the run queues, to be judged anew.
pub(super) fn dismiss(core: &Core) {
    let mut state = core.forecast.state.lock();
    let line = state.turns.dismiss();
    post(core, &state);
    drop(state);
    line.for_each(|(lane, ready)| enqueue(None, lane, ready));
}

fn run_turn(thread: &ThreadContext, lane: Lane, ready: Ready, turn: Turn) {
    let core = &thread.core;
    let end = run_and_learn(thread, lane, ready, core.wall.now());
    let mut state = core.forecast.state.lock();
    state.turns.end(turn, end);
    post(core, &state);
}

fn post(core: &Core, state: &ForecastState) {
    let due_at = state.turns.due_at().map_or(0, |due_at| due_at.saturating_add(1));
    core.forecast.turn_due_at.store(due_at, Relaxed);
}

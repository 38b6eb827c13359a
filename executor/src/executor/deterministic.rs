//! Driving an executor whose wall time is virtual, and whose budgets are counted in polls.

use std::time::Duration;

use crate::platform::nanos;
use crate::runtime::threads;
use crate::runtime::{Core, ThreadContext};

/// What a poll outside the phases is taken to cost.
const POLL_COST: Duration = Duration::from_micros(10);

/// Runs what needs the frame thread for `budget`, and for at least `min_polls` polls.
pub(super) fn spend(thread: &ThreadContext, budget: Duration, min_polls: usize) {
    if thread.picker.is_seeded() {
        let polls = usize::try_from(nanos(budget) / nanos(POLL_COST)).unwrap_or(usize::MAX);
        threads::spend(thread, Duration::ZERO, polls.max(min_polls));
    } else {
        threads::spend(thread, budget, min_polls);
    }
}

/// Moves virtual time on, if the executor has it, and fires the timers that are due.
pub(super) fn pass_time(core: &Core, span: Duration) {
    core.wall.advance(nanos(span));
    core.timers.fire_due(core);
}

/// With no frames, time passes with each poll, and jumps to the next timer when nothing is ready.
pub(super) fn run_until(thread: &ThreadContext, is_done: &dyn Fn() -> bool) {
    let core = &thread.core;
    // The clock stops where it saturates, and no later timer could fire after a jump to there.
    let end_of_time = core.wall.instant(u64::MAX);
    let next_timer = || core.timers.next_deadline(core).filter(|&next| next < end_of_time);
    while !is_done() {
        if threads::spend(thread, Duration::ZERO, 1) > 0 {
            pass_time(core, POLL_COST);
        } else if let Some(deadline) = next_timer() {
            pass_time(core, deadline.saturating_duration_since(core.wall.shown()));
        } else {
            threads::await_wake(thread, || next_timer().is_some());
        }
    }
}

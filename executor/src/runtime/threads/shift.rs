//! A worker's loop in single pieces, for a thread that the host owns.

use crate::platform::catch;
use crate::runtime::ThreadContext;
use crate::runtime::queue::{Theft, look_elsewhere, queued_lanes};

use super::dispatch::{run, run_next, run_next_while, settle};
use super::io::{self, Stride};
use super::worker::{look_up, search};

/// Runs one piece of work, from anywhere. `false` if there is none.
pub(crate) fn run_piece(thread: &ThreadContext, index: usize, stride: &Stride) -> bool {
    thread.seat.answer();
    if index > thread.core.idle.active_workers() {
        settle(thread);
        return false;
    }
    // The look comes first, so that the rooms' keeper gives up its duty for what that wakes.
    let looked_at = io::look_if_due(thread, index);
    look_up(thread);
    let has_run = match (looked_at, thread.core.idle.io()) {
        (Some(now), _) => {
            let mut polls_left = 1..stride.begin(now);
            run_next_while(thread, || polls_left.next().is_some())
        }
        // The worker that has the driver may leave it for a long poll.
        (None, Some(io)) => run_next_while(thread, || io.free_since().is_none()),
        (None, None) => run_next(thread),
    };
    has_run || {
        settle(thread);
        look_elsewhere(thread, Theft::Patient).map(|work| run(thread, work)).is_some()
    }
}

pub(crate) fn has_shared_work(thread: &ThreadContext) -> bool {
    settle(thread);
    !queued_lanes(&thread.core).is_empty()
}

/// Waits for work or a summons, calls `on_waking`, and runs the work.
///
/// It answers no summons, so one that came after the last [`run_piece`] ends it at once.
pub(crate) fn await_work(thread: &ThreadContext, index: usize, on_waking: impl FnOnce()) {
    settle(thread);
    let mut found = None;
    if !thread.seat.is_dismissed() && !thread.seat.is_summoned() {
        let active = thread.core.idle.active_workers();
        if index <= active {
            found = search(thread, index);
        } else if let Some(io) = thread.core.idle.io().filter(|_| active == 0) {
            // The frame thread runs every task now, and somebody must still poll for it.
            io::sleep(thread, io, index, None);
            thread.core.idle.step_aside(index);
        } else {
            thread.parker.park();
        }
    }
    // The work is in no queue any more, so it must run whatever the callback does.
    let outcome = catch(on_waking);
    if let Some(work) = found {
        run(thread, work);
    }
    outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload));
}

//! A worker's loop in single pieces, for a thread that the host owns.

use crate::platform::catch;
use crate::runtime::ThreadContext;
use crate::runtime::queue::{Theft, look_elsewhere, queued_lanes};

use super::dispatch::{run, run_next, settle};
use super::worker::{look_up, search};

/// Runs one piece of work, from anywhere. `false` if there is none.
pub(crate) fn run_piece(thread: &ThreadContext, index: usize) -> bool {
    thread.seat.answer();
    if index > thread.core.idle.active_workers() {
        settle(thread);
        return false;
    }
    look_up(thread);
    run_next(thread) || {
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
        if index <= thread.core.idle.active_workers() {
            found = search(thread, index);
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

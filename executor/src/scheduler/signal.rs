//! Telling idle threads about work. `protocol::sleepers` says why no wake is lost.

use crate::context::Core;
use crate::platform::atomic::{Ordering, fence};
use crate::protocol::{Lane, Lanes, Sleeper};

use super::panics::guarded;

/// Follows every push of `Send` work.
#[inline(always)]
pub(super) fn announce(core: &Core, lane: Lane) {
    core.notices.hints.insert(lane);
    if core.sleepers.is_anyone_to_rouse() {
        rouse_for(core, lane);
    }
}

#[inline(never)]
fn rouse_for(core: &Core, lane: Lane) {
    rouse(core, core.sleepers.choose(lane.only()));
}

#[inline]
pub(super) fn rouse(core: &Core, sleeper: Option<Sleeper>) {
    match sleeper {
        None => {}
        Some(Sleeper::Worker(index)) => core.seats[index].unpark(),
        Some(Sleeper::FrameThread) => core.frame_seat().unpark(),
        Some(Sleeper::Host) => call_host(core),
    }
}

pub(super) fn call_host(core: &Core) {
    if let Some(on_wake) = &core.settings.on_wake {
        guarded(core, "on_wake", on_wake);
    }
}

/// The lanes in which `Send` work is queued. It sees every push that a later [`announce`] could
/// fail to act on because of what this thread did before.
pub(super) fn queued_lanes(core: &Core) -> Lanes {
    queued_task_lanes(core) | core.board.occupied()
}

/// The same without parallel jobs.
pub(super) fn queued_task_lanes(core: &Core) -> Lanes {
    fence(Ordering::SeqCst);
    core.queues.iter().fold(common_lanes(core), |lanes, queue| lanes | queue.lock().occupied())
}

/// The same at a glance, which may be stale.
pub(super) fn glance(core: &Core) -> Lanes {
    core.queues
        .iter()
        .fold(common_lanes(core) | core.board.glance(), |lanes, queue| lanes | queue.glance())
}

fn common_lanes(core: &Core) -> Lanes {
    // Only a thread with a queue of its own can cause a step.
    let lanes = Lanes::ALL.without(Lanes::STEPS);
    lanes
        .filter(|lane| !core.common[lane.index()].is_empty())
        .map(Lane::only)
        .fold(Lanes::NONE, |lanes, lane| lanes | lane)
}

/// Withdraws the hint for a lane that seems empty. A push that saw the hint still up is found here.
pub(crate) fn withdraw_hint(core: &Core, lane: Lane) {
    core.notices.hints.remove(lane);
    if queued_lanes(core).has(lane) {
        core.notices.hints.insert(lane);
    }
}

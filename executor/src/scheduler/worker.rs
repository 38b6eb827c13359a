//! The loops of workers and of modules' threads.

use std::sync::Arc;
use std::time::Duration;

use crate::context::{Core, Mailbox, Reach, Role, Seat, ThreadContext};
use crate::error::Error;
use crate::platform::{Parker, PreciseTimers, Spin, defer, spawn_thread};
use crate::policy::Rest;

use super::oversized;
use super::pick::{Picked, Theft, look_elsewhere, pick};
use super::poll::{run, run_next, settle};
use super::protect::{self, reconsider};
use super::readiness::plan_rest;
use super::signal::{queued_lanes, rouse};

/// Starts a thread of the executor, which runs `body` in its scheduling context.
pub(crate) fn start_thread(
    core: &Arc<Core>,
    role: Role,
    (seat, parker): (&Arc<Seat>, Parker),
    body: impl FnOnce(&ThreadContext) + Send + 'static,
) -> Result<(), Error> {
    let (core, own_seat) = (core.clone(), seat.clone());
    let thread = spawn_thread(&seat.name, move || {
        let thread = ThreadContext::new(core, role, own_seat, parker);
        let _exit = defer(|| {
            thread.seat.set_present(false);
            thread.seat.mark_exited();
            // A shutdown may be waiting for this.
            thread.core.frame_seat().unpark();
        });
        thread.run(|| body(&thread));
    });
    *seat.thread.lock() = Some(thread.inspect_err(|_| seat.mark_exited())?);
    Ok(())
}

/// A worker's life.
pub(crate) fn work(thread: &ThreadContext, index: usize) {
    let _precise = PreciseTimers::request();
    thread.seat.set_present(true);
    while !thread.seat.is_dismissed() {
        if index <= thread.core.active_workers() {
            work_until_summoned(thread, index);
        } else {
            // Others steal what its queue holds: every push there has been announced.
            thread.parker.park();
        }
        thread.seat.answer();
    }
    // Every task is cancelled by now, so this drops futures.
    thread.picker.reach.set(Reach::ALL);
    while run_next(thread) {}
    settle(thread);
}

fn work_until_summoned(thread: &ThreadContext, index: usize) {
    while !thread.seat.is_summoned() {
        protect::look_up(thread);
        if !run_next(thread) {
            settle(thread);
            if let Some(work) = search(thread, index) {
                run(thread, work);
            }
        }
    }
    settle(thread);
}

/// Spins and sleeps until it finds work, or is summoned, or an oversized slice is due.
pub(super) fn search(thread: &ThreadContext, index: usize) -> Option<Picked> {
    let (core, seat) = (&thread.core, &thread.seat);
    let may_spin = core.sleepers.start_search() < core.settings.max_spinners;
    let mut spin = Spin::new(if may_spin { core.settings.spin } else { Duration::ZERO });
    // Pausing before the first look lets a producer's queue fill, so that thefts come in batches.
    let is_called = || {
        let lanes = core.queues[index].glance() | core.board.glance();
        !(lanes & thread.picker.reach.get().shared).is_empty()
    };
    let pause = |now| thread.picker.restraint.pause(now);
    spin.pause_for(pause, is_called);
    let found = loop {
        if seat.is_summoned() {
            break None;
        }
        reconsider(thread);
        if let Some(work) = pick(thread).or_else(|| look_elsewhere(thread, Theft::Patient)) {
            break Some(work);
        }
        if oversized::is_turn_due(core) {
            break None;
        }
        if !spin.pause_for(pause, is_called) {
            spin = rest(thread, index);
        }
    };
    if core.sleepers.end_search() {
        let left = queued_lanes(core);
        if !left.is_empty() {
            rouse(core, core.sleepers.choose(left));
        }
    }
    found
}

/// Sleeps, unless the frame is about to need this worker, and returns the spin that is to follow.
fn rest(thread: &ThreadContext, index: usize) -> Spin {
    /// How often a worker that is up for the frame checks that it still should be.
    const READY_SPIN: Duration = Duration::from_micros(20);

    let core = &thread.core;
    let alarm = match plan_rest(thread, index) {
        Rest::Spin => return Spin::new(READY_SPIN),
        Rest::SleepUntil(alarm) => Some(alarm),
        Rest::Sleep => None,
    };
    core.sleepers.lie_down(index);
    if (queued_lanes(core) & thread.picker.reach.get().shared).is_empty() {
        match [alarm, protect::alarm(thread), oversized::due_at(core)].into_iter().flatten().min() {
            Some(alarm) => _ = thread.parker.park_until(core.wall.instant(alarm)),
            None => thread.parker.park(),
        }
    }
    core.sleepers.get_up(index);
    Spin::new(core.settings.spin)
}

/// A module thread's life. It returns when it has been dismissed and its last task has ended.
pub(crate) fn serve_mailbox(thread: &ThreadContext, mailbox: &Mailbox) {
    let seat = &thread.seat;
    seat.set_present(true);
    let has_mail = || !mailbox.queue.glance().is_empty();
    loop {
        seat.answer();
        if run_next(thread) {
            continue;
        }
        thread.recorder.rest();
        if seat.is_dismissed() && mailbox.try_close() {
            return;
        }
        let mut spin = Spin::new(thread.core.settings.spin);
        while !has_mail() && spin.pause(has_mail) {}
        // Every push unparks, and the parker remembers that.
        if !has_mail() {
            thread.parker.park();
        }
    }
}

//! A worker's loop.

use std::time::Duration;

use crate::platform::{Instant, PreciseTimers, Spin};
use crate::runtime::admission::{self, Rest, plan_rest, reconsider};
use crate::runtime::idle;
use crate::runtime::queue::{
    Picked, Popped, Reach, Theft, glance, look_elsewhere, pick, queued_lanes,
};
use crate::runtime::{Core, ThreadContext};

use super::dispatch::{run, run_next, run_task, settle};
use super::io;

/// How long a thief that may not spin sleeps, when it has left work to a thread that is getting on with
/// it. It cannot sleep in the ordinary way, because the owner's next push would wake it at once.
pub(super) const THIEFS_NAP: Duration = Duration::from_micros(200);

/// A worker's life.
pub(crate) fn work(thread: &ThreadContext, index: usize) {
    let _precise = PreciseTimers::request();
    thread.seat.set_present(true);
    while !thread.seat.is_dismissed() {
        if index <= thread.core.idle.active_workers() {
            work_until_summoned(thread, index);
        } else {
            // Others steal what its queue holds: every push there has been announced.
            thread.core.wall.park(&thread.parker, None);
        }
        thread.seat.answer();
    }
    // Every task is cancelled by now, so this drops futures.
    thread.picker.set_reach(Reach::ALL);
    while run_next(thread) {}
    settle(thread);
}

fn work_until_summoned(thread: &ThreadContext, index: usize) {
    while !thread.seat.is_summoned() {
        look_up(thread);
        if !run_next(thread) {
            settle(thread);
            if let Some(work) = search(thread, index) {
                run(thread, work);
            }
        }
    }
    settle(thread);
}

#[inline]
pub(super) fn look_up(thread: &ThreadContext) {
    let (core, index) = (&thread.core, thread.index().unwrap_or_default());
    if core.appointments.concerns(index) && !glance(core).is_empty() {
        core.appointments.give_up_duty(core, index);
    }
    admission::look_up(thread, settle, run_task);
}

/// How long a thread that runs out of work now is to look for more before it sleeps.
#[inline]
pub(super) fn idle_spin(core: &Core) -> Duration {
    let is_wanted = core.settings.spins_between_frames || core.queues.is_in_phases();
    if is_wanted { core.settings.spin } else { Duration::ZERO }
}

/// Spins and sleeps until it finds work, or is summoned, or an oversized slice is due.
pub(super) fn search(thread: &ThreadContext, index: usize) -> Option<Picked> {
    let (core, seat) = (&thread.core, &thread.seat);
    let may_spin = core.idle.sleepers().start_search() < core.settings.max_spinners;
    let mut spin = Spin::new(if may_spin { idle_spin(core) } else { Duration::ZERO });
    // Pausing before the first look lets a producer's queue fill, so that thefts come in batches.
    let is_called = || {
        let lanes = thread.picker.own_lanes() | core.board.glance();
        !(lanes & thread.picker.reach().shared).is_empty()
    };
    let pause = |now| thread.picker.pause_before_theft(now);
    spin.pause_for(pause, is_called);
    // A second look tells whether the owner of a lone task is stuck, and spares that task a nap's wait.
    let mut may_look_again = !core.settings.spins_between_frames;
    let mut keeps_duty = false;
    let found = loop {
        if seat.is_summoned() {
            break None;
        }
        reconsider(thread);
        let has_fired_brief = core.appointments.fire_due(core, index);
        if let Some(work) = pick(thread).or_else(|| look_elsewhere(thread, Theft::Patient)) {
            keeps_duty = has_fired_brief
                && matches!(&work.1, Popped::Task(ready) if ready.task().has_moving_deadline());
            break Some(work);
        }
        if admission::is_line_due(core) {
            break None;
        }
        if spin.pause_for(pause, is_called) {
            io::look_if_due(thread, index);
        } else if thread.picker.has_left_work() && std::mem::take(&mut may_look_again) {
            Spin::new(core.settings.spin).pause_for(pause, is_called);
        } else {
            spin = rest(thread, index);
            may_look_again = !core.settings.spins_between_frames;
        }
    };
    if core.idle.sleepers().end_search() {
        let left = queued_lanes(core);
        if !left.is_empty() {
            idle::rouse_for(core, left);
        }
    }
    core.idle.step_aside(index);
    if !keeps_duty && core.appointments.concerns(index) {
        core.appointments.give_up_duty(core, index);
    }
    found
}

/// Sleeps, unless the frame is about to need this worker, and returns the spin that is to follow.
fn rest(thread: &ThreadContext, index: usize) -> Spin {
    /// How often a worker that is up for the frame checks that it still should be.
    const READY_SPIN: Duration = Duration::from_micros(20);

    let core = &thread.core;
    let alarm = match plan_rest(core, index) {
        Rest::Spin => return Spin::new(READY_SPIN),
        Rest::SleepUntil(alarm) => Some(alarm),
        Rest::Sleep => None,
    };
    if idle_spin(core).is_zero() && thread.picker.has_left_work() {
        // It still counts as searching, so that the owner's pushes wake nobody.
        let (nap, alarm) = (Instant::now() + THIEFS_NAP, alarm.map(|at| core.wall.instant(at)));
        thread.parker.park_until(alarm.map_or(nap, |alarm| alarm.min(nap)));
        // The owner may be the frame thread, which never looks.
        io::look_if_due(thread, index);
        return Spin::new(Duration::ZERO);
    }
    core.idle.sleepers().lie_down(index);
    if (queued_lanes(core) & thread.picker.reach().shared).is_empty() {
        let appointment = core.appointments.take_duty(index);
        if appointment.is_some() {
            core.idle.sleepers().rouse_last(index);
        }
        let alarm = alarm.into_iter().chain(appointment).chain(admission::alarm(thread)).min();
        match core.idle.io() {
            Some(io) => io::sleep(thread, io, index, alarm),
            None => _ = core.wall.park(&thread.parker, alarm.map(|alarm| core.wall.instant(alarm))),
        }
    }
    core.idle.sleepers().get_up(index);
    Spin::new(idle_spin(core))
}

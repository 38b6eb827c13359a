//! The frame thread's loops outside the phases, and how it waits.

use std::time::Duration;

use crate::platform::{Instant, Spin, defer, later};
use crate::runtime::idle::{self, Interest};
use crate::runtime::queue::{Reach, Theft, look_elsewhere, pick, queued_lanes};
use crate::runtime::{Lanes, ThreadContext};

use super::dispatch::{run, run_next, run_one, settle};
use super::worker::{THIEFS_NAP, idle_spin};

/// What only the frame thread can run: its mailbox and, with no active worker, everything else.
fn duty(thread: &ThreadContext) -> Reach {
    let core = &thread.core;
    if core.idle.active_workers() == 0 || core.gate.is_closed() { Reach::ALL } else { Reach::LOCAL }
}

fn run_any(thread: &ThreadContext) -> bool {
    thread.seat.answer();
    run_one(thread) || look_elsewhere(thread, Theft::Any).map(|work| run(thread, work)).is_some()
}

/// Runs what needs the frame thread for `budget`, but for at least `min_polls` polls, and returns
/// how many. Then notes the tasks that are overdue, for the report.
pub(crate) fn spend(thread: &ThreadContext, budget: Duration, min_polls: usize) -> usize {
    let deadline = later(thread.core.wall.read(), budget);
    thread.picker.set_reach(duty(thread));
    thread.allowance.set_needed_at(Some(deadline));
    let mut polls = 0;
    while (polls < min_polls || thread.core.wall.read() < deadline) && run_any(thread) {
        polls += 1;
    }
    thread.allowance.set_needed_at(None);
    settle(thread);
    thread.core.deadlines.close_overdue(&thread.core);
    polls
}

/// About how many polls would run everything that needs the frame thread once.
pub(crate) fn ready_count(thread: &ThreadContext) -> usize {
    let core = &thread.core;
    let shared = if duty(thread).shared.is_empty() { 0 } else { core.queues.len() };
    core.queues.frame_mailbox().len() + shared
}

/// Whether anything needs the frame thread.
pub(crate) fn has_ready_work(thread: &ThreadContext) -> bool {
    has_work(thread, duty(thread))
}

/// The last look before sleeping. See `idle::sleepers`.
fn has_work(thread: &ThreadContext, reach: Reach) -> bool {
    let core = &thread.core;
    // Between frames it takes no parallel job.
    let shared =
        || if thread.picker.is_in_gap() { core.queues.occupied() } else { queued_lanes(core) };
    !(core.queues.frame_mailbox().occupied() & reach.local).is_empty()
        || !(reach.shared.is_empty() || (shared() & reach.shared).is_empty())
}

/// Hands the thread back to the host's loop, with `on_wake` set to fire once when it is needed.
pub(crate) fn return_to_host(thread: &ThreadContext) {
    let core = &thread.core;
    if core.settings.on_wake.is_some() {
        // `set_active_workers` changes the duty and then writes the sleepers' word. So it finds this
        // first watch, or the duty that is read after the watch is the new one.
        core.idle.sleepers().watch(Interest { lanes: Lanes::NONE, in_host: true });
        let reach = duty(thread);
        core.idle.sleepers().widen_watch(reach.shared);
        if has_work(thread, reach) {
            idle::rouse_for_mailbox(core);
        }
    }
}

/// Works like a worker, and serves the mailbox too, until `is_done`.
pub(crate) fn run_until(thread: &ThreadContext, is_done: &dyn Fn() -> bool) {
    thread.picker.set_reach(Reach::ALL);
    while !is_done() {
        thread.seat.answer();
        if !run_next(thread) {
            wait_for_work(thread, None, is_done);
        }
    }
    settle(thread);
}

/// Sleeps until some work is ready or `must_stay_up`. It runs nothing, and may return early.
pub(crate) fn await_wake(thread: &ThreadContext, must_stay_up: impl Fn() -> bool) {
    sleep(thread, Lanes::ALL, None, || must_stay_up() || has_work(thread, Reach::ALL));
}

/// Works or sleeps until `deadline` or `is_done`. Returns whether it slept up to the deadline.
///
/// It takes `Send` work only while no worker is idle, because a long poll here delays the frame.
pub(crate) fn fill_gap(
    thread: &ThreadContext,
    deadline: Instant,
    is_done: impl Fn() -> bool,
) -> bool {
    let core = &thread.core;
    thread.allowance.begin_gap(core.wall.read(), deadline);
    thread.picker.set_in_gap(true);
    let _leave = defer(|| {
        thread.allowance.set_needed_at(None);
        thread.picker.set_in_gap(false);
        settle(thread);
    });
    // Lanes drop out of this as their next slice turns out too long for what is left of the gap.
    let mut open = Reach::ALL;
    let reach_within = |open| {
        if core.idle.sleepers().any_worker_idle() {
            Reach { shared: Lanes::NONE, ..open }
        } else {
            open
        }
    };
    while !is_done() && core.wall.read() < deadline {
        thread.seat.answer();
        let reach = reach_within(open);
        thread.picker.set_reach(reach);
        if let Some(work) = pick(thread).or_else(|| look_elsewhere(thread, Theft::Patient)) {
            run(thread, work);
            let left = thread.picker.reach();
            open = Reach {
                shared: open.shared.without(reach.shared.without(left.shared)),
                local: left.local,
            };
            continue;
        }
        settle(thread);
        let must_stay_up = || is_done() || has_work(thread, reach_within(open));
        match sleep(thread, open.shared, Some(deadline), must_stay_up) {
            Sleep::TimedOut => return true,
            Sleep::Skipped => _ = Spin::new(core.settings.spin).pause(|| false),
            Sleep::Woken => {}
        }
    }
    false
}

/// Spins and then sleeps, until work in reach turns up, `is_done` or `deadline`. It may run one
/// piece of work, and may return early.
pub(super) fn wait_for_work(
    thread: &ThreadContext,
    deadline: Option<Instant>,
    is_done: impl Fn() -> bool,
) {
    settle(thread);
    let (core, reach) = (&thread.core, thread.picker.reach());
    let is_over = || is_done() || !thread.picker.mail().is_empty() || thread.seat.answer();
    let mut spin = Spin::new(idle_spin(core));
    loop {
        let may_spin_on = spin.pause_for(
            |now| thread.picker.pause_before_theft(now),
            || is_over() || !(core.board.glance() & reach.shared).is_empty(),
        );
        if is_over() {
            return;
        }
        if let Some(work) = look_elsewhere(thread, Theft::Patient) {
            return run(thread, work);
        }
        if !may_spin_on {
            break;
        }
    }
    if idle_spin(core).is_zero() && thread.picker.has_left_work() {
        let nap_end = deadline.into_iter().chain([Instant::now() + THIEFS_NAP]).min();
        let mail = Reach { shared: Lanes::NONE, ..reach };
        sleep(thread, Lanes::NONE, nap_end, || is_done() || has_work(thread, mail));
    } else {
        sleep(thread, reach.shared, deadline, || is_done() || has_work(thread, reach));
    }
}

enum Sleep {
    Skipped,
    Woken,
    TimedOut,
}

fn sleep(
    thread: &ThreadContext,
    lanes: Lanes,
    deadline: Option<Instant>,
    must_stay_up: impl Fn() -> bool,
) -> Sleep {
    let sleepers = &thread.core.idle.sleepers();
    sleepers.watch(Interest { lanes, in_host: false });
    let sleep = if must_stay_up() {
        Sleep::Skipped
    } else if thread.core.wall.park(&thread.parker, deadline) {
        Sleep::Woken
    } else {
        Sleep::TimedOut
    };
    sleepers.unwatch();
    sleep
}

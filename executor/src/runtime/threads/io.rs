//! How workers poll the host's I/O driver: an idle one sleeps in it, and a busy one looks now and then.

use std::cell::Cell;
use std::time::Duration;

use crate::platform::{SLEEP_GRAIN, nanos};
use crate::runtime::idle::{Bed, Io, IoDriver, Turn};
use crate::runtime::{ThreadContext, outside};

use super::dispatch::settle_steps;
use super::panics::guarded;

/// How long busy workers leave the driver alone. A look takes about a hundredth of this.
const LOOK_INTERVAL: Duration = Duration::from_micros(if cfg!(loom) { 0 } else { 100 });
/// How long the deputy sleeps. It is the longest that a slow poll keeps events from an idle worker.
const DEPUTYS_SLEEP: Duration = Duration::from_millis(10);
/// How long before its alarm a worker leaves the driver, whose own timers may be coarse. It is enough
/// for the timer thread to wake, and then the worker.
const ALARM_LEAD: Duration = SLEEP_GRAIN.saturating_add(Duration::from_micros(250));
/// The time to end a turn with if it has not looked for events, so that a look is due.
const LONG_AGO: u64 = 0;

/// How many polls a busy worker makes between two readings of the clock. A reading costs as much as a
/// trivial poll, so the count doubles while polls are quick, and a slow one sets it back to one.
#[derive(Default)]
pub(crate) struct Stride {
    polls: Cell<u32>,
    began_at: Cell<u64>,
}

impl Stride {
    const MOST_POLLS: u32 = 16;

    pub(super) fn begin(&self, now: u64) -> u32 {
        let was_quick = now.saturating_sub(self.began_at.replace(now)) < nanos(LOOK_INTERVAL) / 10;
        self.polls.set(if was_quick {
            (2 * self.polls.get()).clamp(1, Self::MOST_POLLS)
        } else {
            1
        });
        self.polls.get()
    }
}

/// Looks at the driver if nobody has for a while. Returns the time, unless there is no driver or
/// another worker is in it.
#[inline]
pub(super) fn look_if_due(thread: &ThreadContext, index: usize) -> Option<u64> {
    let since = thread.core.idle.io()?.free_since()?;
    let now = thread.core.wall.real_now();
    if now.saturating_sub(since) >= nanos(LOOK_INTERVAL) {
        poll_io(thread, index);
    }
    Some(now)
}

/// Looks at the driver, if there is one and it is free.
pub(crate) fn poll_io(thread: &ThreadContext, index: usize) {
    let Some(turn) = thread.core.idle.io().and_then(|io| io.try_take(index)) else { return };
    // Whatever the driver runs must not hold up a phase, or count towards the next poll.
    thread.recorder.rest();
    settle_steps(thread);
    poll(thread, &turn, |driver| driver.look());
    turn.end(thread.core.wall.real_now());
    thread.core.idle.step_aside(index);
}

/// Sleeps until the worker is unparked or `alarm` comes, in the driver if it can. It may return
/// early. The worker must call `step_aside` before it runs anything.
pub(super) fn sleep(thread: &ThreadContext, io: &Io, index: usize, alarm: Option<u64>) {
    let (core, parker) = (&thread.core, &thread.parker);
    let park = || core.wall.park(parker, alarm.map(|alarm| core.wall.instant(alarm)));
    let leave_at = alarm.map(|alarm| alarm.saturating_sub(nanos(ALARM_LEAD)));
    loop {
        let left = leave_at.map_or(u64::MAX, |at| at.saturating_sub(core.wall.now()));
        if left == 0 {
            // What this wakes unparks the worker, as it would in the driver.
            look_if_due(thread, index);
            park();
            return;
        }
        let is_over = match io.take_or_wait(index) {
            Bed::Driver(turn) => {
                sleep_in_driver(thread, turn, index, leave_at);
                // So the driver ends up with a worker that has no alarms to leave it for.
                if leave_at.is_some_and(|at| at <= core.wall.now()) {
                    io.first_waiting()
                        .into_iter()
                        .for_each(|heir| core.idle.seats()[heir].unpark());
                }
                return;
            }
            Bed::Deputy if left > nanos(DEPUTYS_SLEEP) => parker.park_for(DEPUTYS_SLEEP),
            Bed::Deputy | Bed::Parker => {
                park();
                true
            }
        };
        io.stop_waiting(index);
        if is_over {
            return;
        }
    }
}

fn sleep_in_driver(thread: &ThreadContext, turn: Turn<'_>, index: usize, leave_at: Option<u64>) {
    let (core, seat) = (&thread.core, &thread.seat);
    if leave_at.is_some_and(|at| !core.timers.unpark_at(core, index, at)) {
        // With no timer thread to end the wait, the alarm comes first.
        turn.end(LONG_AGO);
        thread.parker.park_for(LOOK_INTERVAL);
        return;
    }
    core.idle.sleepers().rouse_last(index);
    let mut has_waited = false;
    poll(thread, &turn, |driver| {
        driver.wait(&mut |cx| {
            let unparked = seat.poll_unpark(&thread.parker, cx);
            has_waited |= unparked.is_pending();
            unparked
        });
    });
    turn.end(if has_waited { core.wall.real_now() } else { LONG_AGO });
    seat.forget_waker();
}

/// What the driver wakes is no part of this worker's own work. It goes to the common queue, as it
/// would from another thread, where any worker may take it and it passes the tasks that yield.
fn poll(thread: &ThreadContext, turn: &Turn<'_>, body: impl FnOnce(&dyn IoDriver)) {
    guarded(&thread.core, "the I/O driver", || outside(|| turn.poll(body)));
}

//! The thread that fires wall timers, so that they are on time even when every worker is busy.

use std::sync::Arc;
use std::task::Waker;

use crate::context::{Core, WallTimers};
use crate::platform::{HAS_THREADS, Instant, Parker, PreciseTimers, spawn_thread};
use crate::protocol::TimerKey;
use crate::scheduler::guarded;

/// How many due timers the list keeps room for.
const KEPT_ROOM: usize = 1024;

/// # Panics
///
/// If the executor has shut down, or the system refuses the thread.
pub(super) fn set(core: &Arc<Core>, deadline: Instant, waker: Waker) -> TimerKey {
    try_set_alarm(core, deadline, waker)
        .expect("a timer was polled after its executor had shut down")
}

/// `None` if the executor has shut down.
pub(crate) fn try_set_alarm(core: &Arc<Core>, deadline: Instant, waker: Waker) -> Option<TimerKey> {
    let deadline = core.wall.offset(deadline);
    let mut state = core.wall.state.lock();
    if state.stopped {
        return None;
    }
    match &state.thread {
        // `block_on` may be asleep for want of a timer to jump to.
        _ if core.wall.is_virtual() => core.frame_seat().unpark(),
        Some((_, unparker)) if deadline < state.alarm => {
            unparker.unpark();
            state.alarm = deadline;
        }
        Some(_) => {}
        // `tick` and `pump` fire the timers.
        None if !HAS_THREADS => {}
        None => {
            let (core, parker) = (core.clone(), Parker::default());
            let unparker = parker.unparker();
            let thread = spawn_thread("framebeat-timer", move || keep_time(&core, &parker));
            state.thread = Some((thread.unwrap_or_else(|error| panic!("{error}")), unparker));
        }
    }
    Some(state.queue.insert(deadline, waker))
}

fn keep_time(core: &Core, parker: &Parker) {
    let _precise = PreciseTimers::request();
    loop {
        fire_due(core);
        let mut state = core.wall.state.lock();
        if state.stopped {
            return;
        }
        let next = state.queue.next_deadline();
        state.alarm = next.unwrap_or(u64::MAX);
        drop(state);
        match next {
            Some(next) => _ = parker.park_until(core.wall.instant(next)),
            None => parker.park(),
        }
    }
}

pub(crate) fn fire_due(core: &Core) {
    fire_until(core, core.wall.offset(core.wall.shown()));
}

fn fire_until(core: &Core, now: u64) {
    let mut state = core.wall.state.lock();
    if state.queue.next_deadline().is_none_or(|next| next > now) {
        return;
    }
    let mut due = std::mem::take(&mut state.due);
    state.queue.take_due(now, |deadline, key, waker| due.push((deadline, key.serial, waker)));
    state.firing += 1;
    drop(state);
    due.sort_unstable_by_key(|&(deadline, serial, _)| {
        u128::from(deadline) << 64 | u128::from(serial)
    });
    for (.., waker) in due.drain(..) {
        guarded(core, "a waker", || waker.wake());
    }
    due.shrink_to(KEPT_ROOM);
    state = core.wall.state.lock();
    (state.due, state.firing) = (due, state.firing - 1);
}

/// A timer that is being fired counts as due now.
pub(crate) fn next_deadline(timers: &WallTimers) -> Option<Instant> {
    let mut state = timers.state.lock();
    if state.firing > 0 {
        return Some(Instant::now());
    }
    state.queue.next_deadline().map(|next| timers.instant(next))
}

/// Ends the thread. Timers that outlive their tasks are woken, and then panic rather than hang.
pub(crate) fn stop(core: &Core) {
    let mut state = core.wall.state.lock();
    state.stopped = true;
    let thread = state.thread.take();
    drop(state);
    if let Some((thread, unparker)) = thread {
        unparker.unpark();
        let _ = thread.join();
    }
    fire_until(core, u64::MAX);
}

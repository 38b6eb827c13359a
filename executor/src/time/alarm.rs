//! The thread that fires wall timers, so that they are on time even when every worker is busy.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use crate::context::{Core, WallTimers};
use crate::platform::{Parker, PreciseTimers, spawn_thread};
use crate::protocol::TimerKey;
use crate::scheduler::guarded;

/// How many timers are taken per hold of the lock, which tasks need to set theirs.
const FIRING_BATCH: usize = 256;

/// # Panics
///
/// If the executor has shut down, or the system refuses the thread.
pub(super) fn set(core: &Arc<Core>, deadline: Instant, waker: Waker) -> TimerKey {
    let deadline = core.wall.offset(deadline);
    let mut state = core.wall.state.lock();
    assert!(!state.stopped, "a timer was polled after its executor had shut down");
    match &state.thread {
        Some((_, unparker)) if deadline < state.alarm => {
            unparker.unpark();
            state.alarm = deadline;
        }
        Some(_) => {}
        None => {
            let (core, parker) = (core.clone(), Parker::default());
            let unparker = parker.unparker();
            let thread = spawn_thread("framebeat-timer", move || keep_time(&core, &parker));
            state.thread = Some((thread.unwrap_or_else(|error| panic!("{error}")), unparker));
        }
    }
    state.queue.insert(deadline, waker)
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

/// When this returns, every timer that was due has been woken, by this thread or the other.
pub(crate) fn fire_due(core: &Core) {
    fire_until(core, core.wall.offset(Instant::now()));
}

fn fire_until(core: &Core, now: u64) {
    let mut due = core.wall.firing.lock();
    loop {
        let mut state = core.wall.state.lock();
        let popped = std::iter::from_fn(|| state.queue.pop_due(now));
        due.extend(popped.take(FIRING_BATCH).map(|(_, waker)| waker));
        drop(state);
        if due.is_empty() {
            return;
        }
        due.drain(..).for_each(|waker| guarded(core, "a waker", || waker.wake()));
    }
}

pub(crate) fn next_deadline(timers: &WallTimers) -> Option<Instant> {
    let _firing = timers.firing.lock();
    let next = timers.state.lock().queue.next_deadline();
    next.map(|next| timers.instant(next))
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

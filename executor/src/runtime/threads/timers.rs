//! The timers that count wall time, and the thread that fires them even when every worker is busy.

use std::sync::Arc;
use std::task::Waker;

use crate::error::Error;
use crate::platform::{
    HAS_THREADS, Instant, Mutex, Parker, PreciseTimers, Thread, Unparker, spawn_thread,
};
use crate::runtime::timer_queue::{Origin, TimerKey, TimerQueue};
use crate::runtime::{Core, ThreadKind};

use super::panics::guarded;
use super::start::announce_thread;

/// How many due timers the list keeps room for.
const KEPT_ROOM: usize = 1024;

#[derive(Default)]
pub(crate) struct WallTimers(Mutex<State>);

#[derive(Default)]
struct State {
    queue: TimerQueue<(Waker, Origin)>,
    /// Room for the timers that are being fired, each with its deadline and serial.
    due: Vec<(u64, u64, Waker)>,
    /// The thread that fires timers. It starts with the first one, and never in a deterministic run.
    thread: Option<(Thread, Unparker)>,
    /// The deadline that the thread sleeps until. An earlier timer must unpark it.
    alarm: u64,
    /// When to unpark the worker that sleeps in the I/O driver, and which that is.
    driver_alarm: Option<(u64, usize)>,
    /// How many threads have taken timers out of the queue and have yet to wake them.
    firing: usize,
    is_stopped: bool,
}

impl State {
    /// Makes sure that the thread is up at `deadline`.
    #[inline]
    fn rouse_thread_by(&mut self, core: &Arc<Core>, deadline: u64) -> Result<(), Error> {
        match &self.thread {
            Some((_, unparker)) if deadline < self.alarm => {
                unparker.unpark();
                self.alarm = deadline;
            }
            Some(_) => {}
            // `tick` and `pump` fire the timers.
            None if !HAS_THREADS => {}
            None => {
                let (core, parker) = (core.clone(), Parker::default());
                let unparker = parker.unparker();
                let thread = spawn_thread("framebeat-timer", move || keep_time(&core, &parker))?;
                self.thread = Some((thread, unparker));
            }
        }
        Ok(())
    }
}

impl WallTimers {
    /// `None` if the executor has shut down.
    ///
    /// # Panics
    ///
    /// If the system refuses the thread.
    pub(crate) fn set(
        &self,
        core: &Arc<Core>,
        deadline: Instant,
        waker: Waker,
        origin: Origin,
    ) -> Option<TimerKey> {
        let deadline = core.wall.offset(deadline);
        let mut state = self.0.lock();
        if state.is_stopped {
            return None;
        }
        if core.wall.is_virtual() {
            // `block_on` may be asleep for want of a timer to jump to.
            core.idle.frame_seat().unpark();
        } else if let Err(error) = state.rouse_thread_by(core, deadline) {
            panic!("{error}");
        }
        Some(state.queue.insert(deadline, (waker, origin)))
    }

    /// Unparks `worker` at `moment`, in place of the worker that an earlier call named. Returns
    /// `false` if there is no thread to do it.
    pub(super) fn unpark_at(&self, core: &Arc<Core>, worker: usize, moment: u64) -> bool {
        let mut state = self.0.lock();
        state.driver_alarm = Some((moment, worker));
        !state.is_stopped && state.rouse_thread_by(core, moment).is_ok()
    }

    /// Returns the timer's waker and origin, unless it has fired.
    #[inline]
    pub(crate) fn cancel(&self, key: TimerKey) -> Option<(Waker, Origin)> {
        self.0.lock().queue.cancel(key)
    }

    /// Whether the timer is still set, and would wake `waker`.
    pub(crate) fn will_wake(&self, key: TimerKey, waker: &Waker) -> bool {
        self.0.lock().queue.get_mut(key).is_some_and(|(own, _)| own.will_wake(waker))
    }

    /// The timers that are set, each with its deadline.
    pub(crate) fn all(&self) -> Vec<(u64, Origin)> {
        self.0.lock().queue.iter().map(|(deadline, &(_, origin))| (deadline, origin)).collect()
    }

    /// A timer that is being fired counts as due now.
    pub(crate) fn next_deadline(&self, core: &Core) -> Option<Instant> {
        let mut state = self.0.lock();
        if state.firing > 0 {
            return Some(Instant::now());
        }
        state.queue.next_deadline().map(|next| core.wall.instant(next))
    }

    pub(crate) fn fire_due(&self, core: &Core) {
        self.fire_until(core, core.wall.offset(core.wall.shown()));
    }

    fn fire_until(&self, core: &Core, now: u64) {
        let mut state = self.0.lock();
        if state.queue.next_deadline().is_none_or(|next| next > now) {
            return;
        }
        let mut due = std::mem::take(&mut state.due);
        state
            .queue
            .take_due(now, |deadline, key, (waker, _)| due.push((deadline, key.serial(), waker)));
        state.firing += 1;
        drop(state);
        due.sort_unstable_by_key(|&(deadline, serial, _)| {
            u128::from(deadline) << 64 | u128::from(serial)
        });
        for (.., waker) in due.drain(..) {
            guarded(core, "a waker", || waker.wake());
        }
        due.shrink_to(KEPT_ROOM);
        state = self.0.lock();
        (state.due, state.firing) = (due, state.firing - 1);
    }

    pub(super) fn trim(&self) {
        self.0.lock().queue.trim();
    }

    /// Ends the thread. Timers that outlive their tasks are woken, and then panic rather than hang.
    pub(crate) fn stop(&self, core: &Core) {
        let mut state = self.0.lock();
        state.is_stopped = true;
        let thread = state.thread.take();
        drop(state);
        if let Some((thread, unparker)) = thread {
            unparker.unpark();
            let _ = thread.join();
        }
        self.fire_until(core, u64::MAX);
    }
}

fn keep_time(core: &Core, parker: &Parker) {
    announce_thread(core, ThreadKind::Timer);
    let _precise = PreciseTimers::request();
    loop {
        core.timers.fire_due(core);
        let mut state = core.timers.0.lock();
        if state.is_stopped {
            return;
        }
        let due = state.driver_alarm.take_if(|(moment, _)| *moment <= core.wall.now());
        let driver_alarm = state.driver_alarm.map(|(moment, _)| moment);
        let next = state.queue.next_deadline().into_iter().chain(driver_alarm).min();
        state.alarm = next.unwrap_or(u64::MAX);
        drop(state);
        if let Some((_, worker)) = due {
            core.idle.seats()[worker].unpark();
        }
        match next {
            Some(next) => _ = parker.park_until(core.wall.instant(next)),
            None => parker.park(),
        }
    }
}

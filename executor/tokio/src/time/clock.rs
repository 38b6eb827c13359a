//! The clock of a runtime whose time can be paused.
//!
//! Every waiting sleep is listed here. While the clock runs, the sleep also has one of the
//! executor's timers; while it is paused, only [`Clock::advance`] and the idle worker's
//! [`Clock::jump_to_next_timer`] end it.
//!
//! The worker jumps only if nothing holds the clock. A hold is released after the wake that its work
//! causes, so the worker checks for holds first and for work second. If it goes to sleep instead, it
//! leaves its waker under the lock, and whatever could let it jump takes and uses that waker.
#![cfg_attr(not(feature = "test-util"), expect(dead_code))]

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::support::{contain, lock};

/// Equal deadlines end in the order in which they were listed.
pub(super) type Key = (Instant, u64);

pub(crate) struct Clock(Mutex<State>);

struct State {
    /// The reading at `mode`'s last change or advance.
    reading: Instant,
    mode: Mode,
    sleeps: BTreeMap<Key, Waker>,
    serial: u64,
    /// How many blocking threads there are. It starts below zero, as the reactor's threads count.
    holds: isize,
    idle_worker: Option<Waker>,
}

#[derive(Clone, Copy)]
enum Mode {
    /// With the real time of the reading.
    Running(Instant),
    /// With the reading at the pause. As in tokio, sleeps end on whole milliseconds from there.
    Paused(Instant),
}

/// What a sleep must do next.
pub(super) enum Wait {
    Over,
    ForClock,
    /// Until this real time.
    Until(Instant),
}

impl State {
    fn now(&self) -> Instant {
        match self.mode {
            Mode::Running(since) => self.reading + since.elapsed(),
            Mode::Paused(_) => self.reading,
        }
    }

    /// The reading at which a sleep until `deadline` ends.
    fn end_of(&self, deadline: Instant) -> Instant {
        const MILLISECOND: u32 = 1_000_000;
        let Mode::Paused(origin) = self.mode else { return deadline };
        let excess = deadline.saturating_duration_since(origin).subsec_nanos() % MILLISECOND;
        let rest = Duration::from_nanos(((MILLISECOND - excess) % MILLISECOND).into());
        deadline.checked_add(rest).unwrap_or(deadline)
    }

    /// Where the clock may jump to.
    fn next_stop(&self) -> Option<Instant> {
        let may_jump = matches!(self.mode, Mode::Paused(_)) && self.holds <= 0;
        self.sleeps.keys().next().filter(|_| may_jump).map(|&(deadline, _)| self.end_of(deadline))
    }

    fn pop_due(&mut self) -> Option<Waker> {
        let &(deadline, _) = self.sleeps.keys().next()?;
        (self.end_of(deadline) <= self.reading)
            .then(|| self.sleeps.pop_first())?
            .map(|(_, waker)| waker)
    }
}

impl Clock {
    pub(crate) fn new(is_paused: bool, reactor_threads: usize) -> Arc<Self> {
        let now = Instant::now();
        Arc::new(Self(Mutex::new(State {
            reading: now,
            mode: if is_paused { Mode::Paused(now) } else { Mode::Running(now) },
            sleeps: BTreeMap::new(),
            serial: 0,
            holds: 0_isize.saturating_sub_unsigned(reactor_threads),
            idle_worker: None,
        })))
    }

    pub(super) fn now(&self) -> Instant {
        lock(&self.0).now()
    }

    pub(super) fn has_passed(&self, deadline: Instant) -> bool {
        let state = lock(&self.0);
        state.end_of(deadline) <= state.now()
    }

    /// Lists a sleep under `key`, unless it is over.
    pub(super) fn wait(&self, key: &mut Option<Key>, deadline: Instant, waker: &Waker) -> Wait {
        // Wakers are user code, and these are dropped after the lock.
        let mut waker = Some(waker.clone());
        let _old;
        let mut state = lock(&self.0);
        let listed = key.take();
        _old = listed.and_then(|key| state.sleeps.remove(&key));
        if state.end_of(deadline) <= state.now() {
            return Wait::Over;
        }
        state.serial += 1;
        let new = listed.filter(|key| key.0 == deadline).unwrap_or((deadline, state.serial));
        state.sleeps.extend(waker.take().map(|waker| (*key.insert(new), waker)));
        let wait = match state.mode {
            Mode::Running(since) => Wait::Until(since + (deadline - state.reading)),
            Mode::Paused(_) => Wait::ForClock,
        };
        Self::unlock(state);
        wait
    }

    pub(super) fn cancel(&self, key: Key) -> Option<Waker> {
        lock(&self.0).sleeps.remove(&key)
    }

    /// `false` if it is paused already.
    pub(super) fn pause(&self) -> bool {
        let mut state = lock(&self.0);
        let Mode::Running(_) = state.mode else { return false };
        state.reading = state.now();
        state.mode = Mode::Paused(state.reading);
        Self::unlock(state);
        true
    }

    /// `false` if it is not paused.
    pub(super) fn resume(&self) -> bool {
        let mut state = lock(&self.0);
        let Mode::Paused(_) = state.mode else { return false };
        state.mode = Mode::Running(Instant::now());
        drop(state);
        // Each must get a timer of the executor's.
        self.wake_all();
        true
    }

    /// `false` if it is not paused.
    pub(super) fn advance(&self, duration: Duration) -> bool {
        let mut state = lock(&self.0);
        let Mode::Paused(_) = state.mode else { return false };
        state.reading = state.reading.checked_add(duration).expect("the clock cannot go that far");
        drop(state);
        self.wake_due();
        true
    }

    /// For a worker with nothing to do. Returns `true` if the clock has jumped or `has_news`, and
    /// otherwise keeps `worker` for when a jump becomes possible.
    pub(crate) fn jump_to_next_timer(&self, worker: &Waker, has_news: &dyn Fn() -> bool) -> bool {
        let mut state = lock(&self.0);
        if state.next_stop().is_none() {
            state.idle_worker = Some(worker.clone());
            return false;
        }
        drop(state);
        if !has_news() {
            let mut state = lock(&self.0);
            state.reading = state.next_stop().map_or(state.reading, |stop| stop.max(state.reading));
            drop(state);
            self.wake_due();
        }
        true
    }

    fn wake_due(&self) {
        std::iter::from_fn(|| lock(&self.0).pop_due()).for_each(Waker::wake);
    }

    pub(crate) fn wake_all(&self) {
        let sleeps = std::mem::take(&mut lock(&self.0).sleeps);
        sleeps.into_values().for_each(|waker| contain(|| waker.wake()));
    }

    /// Keeps the clock from jumping until [`Self::release_hold`].
    pub(crate) fn take_hold(&self) {
        lock(&self.0).holds += 1;
    }

    pub(crate) fn release_hold(&self) {
        let mut state = lock(&self.0);
        state.holds -= 1;
        Self::unlock(state);
    }

    /// Ends a change that may let the idle worker jump.
    fn unlock(mut state: MutexGuard<'_, State>) {
        let may_jump = state.next_stop().is_some();
        let worker = state.idle_worker.take_if(|_| may_jump);
        drop(state);
        worker.into_iter().for_each(Waker::wake);
    }
}

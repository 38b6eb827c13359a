//! Game clocks and their timers.
//!
//! Each clock keeps its timers in its own time, and files only the earliest in the executor's
//! [`Agenda`]. Pausing or scaling a clock refiles that one entry, and a frame visits only the clocks
//! that have something due. A clock's lock is taken before the agenda's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use crate::platform::Mutex;
use crate::protocol::{TimerKey, TimerQueue};

use super::{Axis, Rate, Reading, Source, Waiter};

/// When each clock next needs attention, in root time.
#[derive(Default)]
pub(crate) struct Agenda {
    state: Mutex<AgendaState>,
}

#[derive(Default)]
struct AgendaState {
    now: [Reading; 2],
    /// By source, then axis.
    clocks: [[TimerQueue<Weak<Clock>>; 2]; 2],
    latest_version: u64,
}

pub(crate) struct DueTimer {
    /// Time timers by deadline, then frame timers, each in the order in which they were set.
    rank: (u64, u64),
    pub(crate) waiter: Waiter,
}

/// What is due in one frame. It is kept between frames for its capacity.
#[derive(Default)]
pub(crate) struct DueTimers {
    pub(crate) timers: Vec<DueTimer>,
    clocks: Vec<(Weak<Clock>, Axis)>,
}

impl Agenda {
    pub(crate) fn set_now(&self, now: [Reading; 2]) {
        self.state.lock().now = now;
    }

    /// Fires every timer that is due, and lists them in the order in which they are to step.
    pub(crate) fn collect(&self, due: &mut DueTimers) {
        let mut state = self.state.lock();
        let now = state.now;
        for (queues, now) in state.clocks.iter_mut().zip(now) {
            for (queue, axis) in queues.iter_mut().zip(Axis::ALL) {
                queue.take_due(now.on(axis), |_, _, clock| due.clocks.push((clock, axis)));
            }
        }
        drop(state);
        for (clock, axis) in due.clocks.drain(..) {
            if let Some(clock) = clock.upgrade() {
                clock.collect(axis, now[clock.source as usize], &mut due.timers);
            }
        }
        // One wide comparison has no branch to mispredict.
        let wide = |(high, low)| u128::from(high) << 64 | u128::from(low);
        due.timers.sort_unstable_by_key(|timer| wide(timer.rank));
    }
}

pub(crate) struct Clock {
    pub(crate) source: Source,
    agenda: Arc<Agenda>,
    /// Two clocks of one executor with the same version have the same rate.
    version: AtomicU64,
    state: Mutex<ClockState>,
}

struct ClockState {
    rate: Rate,
    /// By axis: each waiter with its place in the order of its thread.
    timers: [TimerQueue<(u64, Waiter)>; 2],
    /// By axis: the deadline that the agenda has been told of.
    filed: [Option<(u64, TimerKey)>; 2],
}

impl Clock {
    pub(crate) fn root(source: Source, agenda: Arc<Agenda>) -> Arc<Self> {
        Self::with_rate(source, agenda, Rate::ROOT, 0)
    }

    /// A clock that shows the same time, and has no timers.
    pub(crate) fn fork(&self) -> Arc<Self> {
        let (version, rate) = self.rate();
        Self::with_rate(self.source, self.agenda.clone(), rate, version)
    }

    fn with_rate(source: Source, agenda: Arc<Agenda>, rate: Rate, version: u64) -> Arc<Self> {
        let state = Mutex::new(ClockState { rate, timers: Default::default(), filed: [None; 2] });
        Arc::new(Self { source, agenda, version: AtomicU64::new(version), state })
    }

    #[inline]
    pub(crate) fn version(&self) -> u64 {
        self.version.load(Ordering::Relaxed)
    }

    pub(crate) fn rate(&self) -> (u64, Rate) {
        let state = self.state.lock();
        (self.version(), state.rate)
    }

    pub(crate) fn set_pace(self: &Arc<Self>, scale: f64, paused: bool) {
        let mut state = self.state.lock();
        let mut agenda = self.agenda.state.lock();
        state.rate = state.rate.changed(agenda.now[self.source as usize], scale, paused);
        agenda.latest_version += 1;
        self.version.store(agenda.latest_version, Ordering::Relaxed);
        drop(agenda);
        for axis in Axis::ALL {
            self.refile(&mut state, axis);
        }
    }

    /// Sets a clock that has no timers to what [`Rate::anchor`] gave.
    #[cfg(feature = "durable")]
    pub(crate) fn set_anchor(&self, origin: Reading, base: Reading) {
        let mut state = self.state.lock();
        let mut agenda = self.agenda.state.lock();
        state.rate = state.rate.anchored(origin, base);
        agenda.latest_version += 1;
        self.version.store(agenda.latest_version, Ordering::Relaxed);
    }

    /// Sets a timer for the deadline that `deadline` works out from this clock's rate.
    pub(crate) fn arm(
        self: &Arc<Self>,
        axis: Axis,
        deadline: impl FnOnce(&Rate) -> u64,
        order: u64,
        waiter: Waiter,
    ) -> TimerKey {
        let mut state = self.state.lock();
        let deadline = deadline(&state.rate);
        let key = state.timers[axis as usize].insert(deadline, (order, waiter));
        if state.filed[axis as usize].is_none_or(|(filed, _)| deadline < filed) {
            self.refile(&mut state, axis);
        }
        key
    }

    /// Lets `update` replace the waiter, and returns its result. `None` if the timer has fired.
    pub(crate) fn revisit<R>(
        &self,
        axis: Axis,
        key: TimerKey,
        update: impl FnOnce(&mut Waiter) -> R,
    ) -> Option<R> {
        self.state.lock().timers[axis as usize].get_mut(key).map(|(_, waiter)| update(waiter))
    }

    /// The agenda's entry stays; it is corrected when it falls due.
    pub(crate) fn cancel(&self, axis: Axis, key: TimerKey) {
        let waiter = self.state.lock().timers[axis as usize].cancel(key);
        drop(waiter);
    }

    fn collect(self: &Arc<Self>, axis: Axis, root: Reading, due: &mut Vec<DueTimer>) {
        let mut state = self.state.lock();
        let rate = state.rate;
        let now = rate.at(root).on(axis);
        state.timers[axis as usize].take_due(now, |deadline, _, (order, waiter)| {
            let moment = rate.root_deadline(axis, deadline).unwrap_or(u64::MAX);
            // Counted back from now, since the two root clocks differ.
            let lead = match axis {
                Axis::Nanos => (u64::MAX - 1).saturating_sub(root.nanos.saturating_sub(moment)),
                Axis::Frames => u64::MAX,
            };
            due.push(DueTimer { rank: (lead, order), waiter });
        });
        self.refile(&mut state, axis);
    }

    fn refile(self: &Arc<Self>, state: &mut ClockState, axis: Axis) {
        let next = state.timers[axis as usize].next_deadline();
        let next = next.and_then(|next| Some((next, state.rate.root_deadline(axis, next)?)));
        let filed = &mut state.filed[axis as usize];
        if next.is_none() && filed.is_none() {
            return;
        }
        let mut agenda = self.agenda.state.lock();
        let queue = &mut agenda.clocks[self.source as usize][axis as usize];
        if let Some((_, key)) = *filed {
            queue.cancel(key);
        }
        *filed = next.map(|(own, root)| (own, queue.insert(root, Arc::downgrade(self))));
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        let filed = self.state.lock().filed;
        for (axis, filed) in filed.into_iter().enumerate() {
            if let Some((_, key)) = filed {
                self.agenda.state.lock().clocks[self.source as usize][axis].cancel(key);
            }
        }
    }
}

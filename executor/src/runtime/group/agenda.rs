//! When each game clock next needs attention, in the time of the executor's root clocks.

use std::sync::{Arc, Weak};
use std::task::Waker;

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::spare_room::{is_wasteful, push_weak};
use crate::runtime::timer_queue::{TimerKey, TimerQueue};

use super::{Axis, Clock, Rate, RootClock, Source, Waiter, Wanted};

/// A further run of the current phase, for the few tasks whose clocks have more to do in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Round {
    /// One more fixed step of the groups that run fast.
    Substep,
    /// The next moment of the groups that are being fast-forwarded.
    Skip,
}

#[derive(Default)]
pub(crate) struct Agenda {
    filing: Mutex<()>,
    state: Mutex<AgendaState>,
}

#[derive(Default)]
struct AgendaState {
    now: [RootClock; 2],
    /// By source, and then by axis.
    clocks: [[TimerQueue<Weak<Clock>>; Axis::ALL.len()]; 2],
    /// The phase waits that end in the next round of each kind. Only a step adds one, so the frame
    /// thread has seen them all when it decides whether there is another round.
    rounds: [Vec<Waiter>; 2],
    wanted: Wanted,
    /// The clocks whose queues have grown large.
    roomy: Vec<Weak<Clock>>,
    /// The clocks with a timer that a task of another executor has awaited.
    with_guests: Vec<Weak<Clock>>,
    is_closed: bool,
}

impl AgendaState {
    fn time_to_fixed_timer(&mut self) -> Option<u64> {
        let ahead = self.clocks.iter_mut().zip(&self.now).filter_map(|(queues, root)| {
            Some(queues[Axis::Fixed as usize].next_deadline()?.saturating_sub(root.reading.fixed))
        });
        ahead.min()
    }
}

/// What is due in one frame. It is kept between frames for its capacity.
#[derive(Default)]
pub(crate) struct DueTimers {
    /// Each with its rank: time timers by deadline, then frame timers, and then by when they were set.
    pub(super) timers: Vec<((u64, u64), Waiter)>,
    /// Each with the rate that it goes by unless it has its own.
    pub(super) clocks: Vec<(Weak<Clock>, Axis, Rate)>,
    /// Some timer is due in a later substep of the current fixed step.
    pub(super) has_more_in_step: bool,
    peak: usize,
}

impl DueTimers {
    pub(crate) fn has_more_in_step(&self) -> bool {
        self.has_more_in_step
    }

    pub(crate) fn len(&self) -> usize {
        self.timers.len()
    }

    /// Has the next collection visit `clock`, which has a rate of its own.
    pub(super) fn look_at(&mut self, clock: &Arc<Clock>) {
        self.clocks.extend(Axis::ALL.map(|axis| (Arc::downgrade(clock), axis, Rate::ROOT)));
    }

    /// In the order in which they are to step.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Waiter> {
        self.peak = self.peak.max(self.timers.len());
        self.timers.drain(..).map(|(_, waiter)| waiter)
    }

    pub(crate) fn trim(&mut self) {
        if is_wasteful(self.timers.capacity(), std::mem::take(&mut self.peak)) {
            *self = Self::default();
        }
    }
}

impl Agenda {
    pub(crate) fn set_now(&self, now: [RootClock; 2]) {
        self.state.lock().now = now;
    }

    pub(super) fn now(&self, source: Source) -> RootClock {
        self.state.lock().now[source as usize]
    }

    pub(super) fn set_fixed_step(&self, step: u64) {
        self.state.lock().now.iter_mut().for_each(|root| root.step = step);
    }

    /// Time stands still during `body`.
    pub(super) fn with_now(&self, source: Source, body: impl FnOnce(&RootClock)) {
        let state = self.state.lock();
        body(&state.now[source as usize]);
    }

    /// Lists a phase wait for the next round of a kind. The caller is in a step.
    pub(crate) fn join_round(&self, round: Round, waiter: Waiter, wanted: Wanted) {
        let mut state = self.state.lock();
        state.rounds[round as usize].push(waiter);
        if round == Round::Skip {
            state.wanted.frame |= wanted.frame;
            state.wanted.step |= wanted.step;
        }
    }

    pub(super) fn wanted(&self) -> Wanted {
        self.state.lock().wanted
    }

    pub(crate) fn has_substep_waiters(&self) -> bool {
        !self.state.lock().rounds[Round::Substep as usize].is_empty()
    }

    /// The fixed time that can pass before a timer on it may be due.
    pub(crate) fn time_to_fixed_timer(&self) -> Option<u64> {
        let _all_filed = self.lock_filing();
        self.state.lock().time_to_fixed_timer()
    }

    /// Filing a clock takes several locks in turn, and between two of them timers that are already set
    /// cannot be found. So the frame thread holds this while it looks for timers, and any thread that it
    /// does not wait for holds it while filing.
    pub(crate) fn lock_filing(&self) -> MutexGuard<'_, ()> {
        self.filing.lock()
    }

    /// Fires every timer that is due on `axes`, and then adds the waiters of `round`.
    pub(crate) fn collect(&self, axes: &[Axis], round: Option<Round>, due: &mut DueTimers) {
        let all_filed = self.lock_filing();
        let mut state = self.state.lock();
        let now = state.now;
        for (queues, root) in state.clocks.iter_mut().zip(&now) {
            for &axis in axes {
                queues[axis as usize].take_due(root.reading.on(axis), |_, _, clock| {
                    due.clocks.push((clock, axis, Rate::ROOT))
                });
            }
        }
        drop(state);
        due.has_more_in_step = false;
        while let Some((clock, axis, inherited)) = due.clocks.pop() {
            if let Some(clock) = clock.upgrade() {
                clock.collect(axis, inherited, &now[clock.source() as usize], due);
            }
        }
        drop(all_filed);
        // One wide comparison has no branch to mispredict.
        due.timers
            .sort_unstable_by_key(|&((high, low), _)| u128::from(high) << 64 | u128::from(low));
        if let Some(round) = round {
            let mut state = self.state.lock();
            let waiters = state.rounds[round as usize].drain(..);
            due.timers.extend(waiters.map(|waiter| ((u64::MAX, u64::MAX), waiter)));
            if round == Round::Skip {
                state.wanted = Wanted::default();
            }
        }
    }

    /// Lets `change` enter or cancel a clock's entry.
    pub(super) fn file(
        &self,
        (source, axis): (Source, Axis),
        change: impl FnOnce(&mut TimerQueue<Weak<Clock>>) -> Option<TimerKey>,
    ) -> Option<TimerKey> {
        change(&mut self.state.lock().clocks[source as usize][axis as usize])
    }

    pub(super) fn note_roomy(&self, clock: &Arc<Clock>) {
        self.state.lock().roomy.push(Arc::downgrade(clock));
    }

    pub(crate) fn trim(&self) {
        let mut state = self.state.lock();
        state.clocks.iter_mut().flatten().for_each(TimerQueue::trim);
        state.rounds.iter_mut().for_each(Vec::shrink_to_fit);
        let mut roomy = std::mem::take(&mut state.roomy);
        drop(state);
        roomy.retain(|clock| clock.upgrade().is_some_and(|clock| clock.trim()));
        let mut state = self.state.lock();
        roomy.append(&mut state.roomy);
        state.roomy = roomy;
    }

    pub(super) fn note_guest(&self, clock: &Arc<Clock>) {
        push_weak(&mut self.state.lock().with_guests, Arc::downgrade(clock));
    }

    /// Whether the executor has shut down, so that no timer will fire.
    pub(crate) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    /// Ends a shutdown, and returns the wakers of other executors' tasks, which must hear of that.
    pub(crate) fn close(&self) -> Vec<Waker> {
        let mut state = self.state.lock();
        state.is_closed = true;
        let clocks = std::mem::take(&mut state.with_guests);
        // A phase that was given up may have left these, and they would keep the executor alive.
        let rounds = std::mem::take(&mut state.rounds);
        drop(state);
        let guests = clocks.iter().filter_map(Weak::upgrade).flat_map(|clock| clock.take_relays());
        guests.chain(rounds.into_iter().flatten().filter_map(|waiter| waiter.relay)).collect()
    }
}

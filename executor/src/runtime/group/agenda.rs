//! When each game clock next needs attention, in the time of the executor's root clocks.

use std::sync::{Arc, Weak};
use std::task::Waker;

use crate::platform::Mutex;
use crate::runtime::spare_room::{is_wasteful, push_weak};
use crate::runtime::timer_queue::{TimerKey, TimerQueue};

use super::{Axis, Clock, Rate, Reading, Source, Waiter};

#[derive(Default)]
pub(crate) struct Agenda(Mutex<AgendaState>);

#[derive(Default)]
struct AgendaState {
    now: [Reading; 2],
    /// By source, and then by axis.
    clocks: [[TimerQueue<Weak<Clock>>; 2]; 2],
    /// The clocks whose queues have grown large.
    roomy: Vec<Weak<Clock>>,
    /// The clocks with a timer that a task of another executor has awaited.
    with_guests: Vec<Weak<Clock>>,
    is_closed: bool,
}

/// What is due in one frame. It is kept between frames for its capacity.
#[derive(Default)]
pub(crate) struct DueTimers {
    /// Each with its rank: time timers by deadline, then frame timers, and then by when they were set.
    pub(super) timers: Vec<((u64, u64), Waiter)>,
    /// Each with the rate that it goes by unless it has its own.
    pub(super) clocks: Vec<(Weak<Clock>, Axis, Rate)>,
    peak: usize,
}

impl DueTimers {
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
    pub(crate) fn set_now(&self, now: [Reading; 2]) {
        self.0.lock().now = now;
    }

    /// Time stands still during `body`.
    pub(super) fn with_now<R>(&self, source: Source, body: impl FnOnce(Reading) -> R) -> R {
        let state = self.0.lock();
        body(state.now[source as usize])
    }

    /// Fires every timer that is due.
    pub(crate) fn collect(&self, due: &mut DueTimers) {
        let mut state = self.0.lock();
        let now = state.now;
        for (queues, now) in state.clocks.iter_mut().zip(now) {
            for (queue, axis) in queues.iter_mut().zip(Axis::ALL) {
                queue.take_due(now.on(axis), |_, _, clock| {
                    due.clocks.push((clock, axis, Rate::ROOT))
                });
            }
        }
        drop(state);
        while let Some((clock, axis, inherited)) = due.clocks.pop() {
            if let Some(clock) = clock.upgrade() {
                clock.collect(axis, inherited, now[clock.source() as usize], due);
            }
        }
        // One wide comparison has no branch to mispredict.
        due.timers
            .sort_unstable_by_key(|&((high, low), _)| u128::from(high) << 64 | u128::from(low));
    }

    /// Lets `change` enter or cancel a clock's entry.
    pub(super) fn file(
        &self,
        (source, axis): (Source, Axis),
        change: impl FnOnce(&mut TimerQueue<Weak<Clock>>) -> Option<TimerKey>,
    ) -> Option<TimerKey> {
        change(&mut self.0.lock().clocks[source as usize][axis as usize])
    }

    pub(super) fn note_roomy(&self, clock: &Arc<Clock>) {
        self.0.lock().roomy.push(Arc::downgrade(clock));
    }

    pub(crate) fn trim(&self) {
        let mut state = self.0.lock();
        state.clocks.iter_mut().flatten().for_each(TimerQueue::trim);
        let mut roomy = std::mem::take(&mut state.roomy);
        drop(state);
        roomy.retain(|clock| clock.upgrade().is_some_and(|clock| clock.trim()));
        let mut state = self.0.lock();
        roomy.append(&mut state.roomy);
        state.roomy = roomy;
    }

    pub(super) fn note_guest(&self, clock: &Arc<Clock>) {
        push_weak(&mut self.0.lock().with_guests, Arc::downgrade(clock));
    }

    /// Whether the executor has shut down, so that no timer will fire.
    pub(crate) fn is_closed(&self) -> bool {
        self.0.lock().is_closed
    }

    /// Ends a shutdown, and returns the wakers of other executors' tasks, which must hear of that.
    pub(crate) fn close(&self) -> Vec<Waker> {
        let mut state = self.0.lock();
        state.is_closed = true;
        let clocks = std::mem::take(&mut state.with_guests);
        drop(state);
        clocks.iter().filter_map(Weak::upgrade).flat_map(|clock| clock.take_relays()).collect()
    }
}

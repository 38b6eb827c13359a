//! The end of a phase: a count of the steps that it still waits for.
//!
//! Every step that is queued or running holds one *unit* of the [`StepCount`], and the phase is over
//! when the count is zero. A step takes the units of the steps that it causes before it gives up
//! its own, so the count cannot touch zero early. Outside this module a unit is a [`Step`], which
//! cannot be copied.
//!
//! A shared counter would cost a cache miss per step. So a thread keeps the units of its finished
//! steps as *credit*, pays for new steps out of that, and hands the rest back before it does
//! anything other than a step. The count is always the steps outstanding plus all credit.
//!
//! Only the frame thread raises the count from zero, and it starts no phase until the count is
//! zero. So the phase cannot change under a thread that holds a unit.

use std::cell::Cell;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::platform::atomic::AtomicUsize;
use crate::platform::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::task::{Batch, Flags, Header, TaskRef};

/// Steps this close to a waiter are never cut, and are not counted towards the limit. One task may
/// well spawn a million others, and it takes a cycle to go on for ever.
const FREE_GENERATIONS: u8 = 8;

/// A poll that the phase waits for. The phase cannot end until a thread has entered and left it.
#[must_use]
pub(crate) struct Step {
    /// How many wakes lie between it and the waiter that started its chain.
    generation: u8,
}

pub(crate) struct StepCount {
    units: CachePadded<AtomicUsize>,
    /// How many steps far down a chain of wakes have asked to run in this phase.
    chained: CachePadded<AtomicUsize>,
    /// How many tasks have `Flags::OWED`.
    owed: AtomicUsize,
    chain_limit: usize,
}

impl StepCount {
    pub(crate) fn new(chain_limit: usize) -> Self {
        let (units, chained, owed) = Default::default();
        Self { units, chained, owed, chain_limit }
    }

    /// Begins a phase or a catch-up, with a step for the frame thread.
    pub(crate) fn open(&self) -> Step {
        self.units.fetch_add(1, AcqRel);
        Step { generation: 0 }
    }

    /// Pays for waiters in batches, before they are queued. See [`Stepper::enter_waiter`].
    pub(crate) fn add_waiters(&self, count: usize) {
        self.units.fetch_add(count, AcqRel);
    }

    /// If so, everything that the steps did happens before the return.
    #[inline]
    pub(crate) fn is_zero(&self) -> bool {
        self.units.load(Acquire) == 0
    }

    pub(crate) fn is_any_owed(&self) -> bool {
        self.owed.load(Acquire) > 0
    }

    /// Starts the count of long chains afresh, and returns whether one had been cut.
    pub(crate) fn reset_chains(&self) -> bool {
        let chained = self.chained.load(Relaxed);
        if chained > 0 {
            self.chained.store(0, Relaxed);
        }
        chained > self.chain_limit
    }

    /// The generation of a step that one of generation `parent` causes, unless the chain is cut.
    #[inline]
    fn next_generation(&self, parent: u8) -> Option<u8> {
        if parent < FREE_GENERATIONS {
            return Some(parent + 1);
        }
        let is_allowed = self.chained.load(Relaxed) <= self.chain_limit
            && self.chained.fetch_add(1, Relaxed) < self.chain_limit;
        is_allowed.then_some(parent)
    }
}

/// A step that some other thread holds, and will hold until its parallel job is over.
#[derive(Clone, Copy)]
pub(crate) struct BorrowedStep {
    generation: u8,
}

/// One thread's part in the count.
pub(crate) struct Stepper {
    count: Arc<StepCount>,
    /// The generation of the step that the thread is in.
    current: Cell<Option<u8>>,
    credit: Cell<usize>,
    /// How many steps of `Send` tasks the thread has caused since that was last asked.
    shared: Cell<usize>,
}

impl Stepper {
    /// How many units a thread draws when it has no credit.
    const ADVANCE: usize = 256;

    pub(crate) fn new(count: Arc<StepCount>) -> Self {
        Self { count, current: Cell::new(None), credit: Cell::new(0), shared: Cell::new(0) }
    }

    #[inline]
    pub(crate) fn is_in_step(&self) -> bool {
        self.current.get().is_some()
    }

    /// Begins a poll, which may be a step.
    #[inline(always)]
    pub(crate) fn enter(&self, step: Option<Step>) {
        self.current.set(step.map(|step| step.generation));
    }

    /// Takes the next waiter of a batch that has been paid for, and begins its step.
    #[inline(always)]
    pub(crate) fn enter_waiter(&self, batch: &Batch) -> Option<TaskRef> {
        batch.take().inspect(|_| self.current.set(Some(0)))
    }

    /// Ends a poll, and keeps its unit if it was a step or has become one.
    #[inline(always)]
    pub(crate) fn leave(&self) {
        if self.current.take().is_some() {
            self.earn();
        }
    }

    /// Makes the rest of the current poll a step, if it is none yet and the phase has not ended.
    pub(crate) fn try_join(&self) {
        let join = |units| (units > 0).then(|| units + 1);
        if !self.is_in_step() && self.count.units.fetch_update(AcqRel, Acquire, join).is_ok() {
            self.current.set(Some(0));
        }
    }

    /// A step that the current one causes. `None` if this is no step, or its chain is cut.
    #[inline]
    pub(crate) fn follow_up(&self) -> Option<Step> {
        Some(self.pay(self.count.next_generation(self.current.get()?)?))
    }

    /// A step that begins a chain. The caller is in a step, or is the frame thread.
    #[inline]
    pub(crate) fn start_chain(&self) -> Step {
        self.pay(0)
    }

    /// Another step that is as far down its chain as `step`.
    pub(crate) fn beside(&self, step: &Step) -> Step {
        self.pay(step.generation)
    }

    #[inline]
    pub(crate) fn count_shared(&self, is_shared: bool) {
        self.shared.set(self.shared.get().wrapping_add(usize::from(is_shared)));
    }

    pub(crate) fn take_shared_count(&self) -> usize {
        self.shared.take()
    }

    pub(crate) fn lend(&self) -> Option<BorrowedStep> {
        self.current.get().map(|generation| BorrowedStep { generation })
    }

    /// Runs `body`, which does not unwind, as a part of another thread's poll.
    pub(crate) fn within(&self, step: Option<BorrowedStep>, body: impl FnOnce()) {
        let outer = self.current.replace(step.map(|step| step.generation));
        body();
        // A wait that `body` found ready has joined the phase, with a unit of its own.
        if self.current.replace(outer).is_some() && step.is_none() {
            self.earn();
        }
    }

    /// On the frame thread, runs `body` so that the tasks which it wakes become steps.
    pub(crate) fn as_host(&self, body: impl FnOnce()) {
        self.within(self.lend().or(Some(BorrowedStep { generation: 0 })), body);
    }

    /// Makes the phase wait for the next poll of `task`, and returns whether that was needed. If so
    /// the caller, who is in a step, must wake the task.
    ///
    /// The flag is set before that wake, so a poll that sees the flag is still to come, unless the
    /// task ends, which sees it too.
    pub(crate) fn owe(&self, task: &Header) -> bool {
        let _held_by_the_flag = self.pay(0);
        self.count.owed.fetch_add(1, AcqRel);
        let is_owed = task.set_unless(Flags::OWED, Flags::OWED | Flags::DONE | Flags::SWEPT);
        if !is_owed {
            self.count.owed.fetch_sub(1, AcqRel);
            self.earn();
        }
        is_owed
    }

    /// Takes over the step that `task` is owed, if any. The caller holds the task's claim.
    pub(crate) fn collect_owed(&self, task: &Header) {
        if task.clear(Flags::OWED).any(Flags::OWED) {
            self.count.owed.fetch_sub(1, AcqRel);
            if self.is_in_step() { self.earn() } else { self.current.set(Some(0)) }
        }
    }

    /// Hands back all credit. Returns whether that ended the phase.
    #[inline]
    #[must_use]
    pub(crate) fn repay(&self) -> bool {
        let credit = self.credit.take();
        credit > 0 && self.count.units.fetch_sub(credit, AcqRel) == credit
    }

    #[inline]
    fn pay(&self, generation: u8) -> Step {
        if self.credit.get() == 0 {
            self.count.units.fetch_add(Self::ADVANCE, AcqRel);
            self.credit.set(Self::ADVANCE);
        }
        self.credit.set(self.credit.get() - 1);
        Step { generation }
    }

    #[inline(always)]
    fn earn(&self) {
        self.credit.set(self.credit.get() + 1);
    }
}

#[cfg(all(test, loom))]
mod models {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn all_that_a_step_did_happens_before_the_end_of_its_phase() {
        loom::model(|| {
            let (count, polls) = (Arc::new(StepCount::new(0)), Rc::new(loom::cell::Cell::new(0)));
            let (first, stepper, own_polls) =
                (count.open(), Stepper::new(count.clone()), polls.clone());
            let worker = loom::thread::spawn(move || {
                // A step causes a second, and this thread takes that too.
                stepper.enter(Some(first));
                let second = stepper.follow_up();
                own_polls.set(1);
                stepper.leave();
                stepper.enter(second);
                own_polls.set(2);
                stepper.leave();
                assert!(stepper.repay());
            });
            assert!(!count.is_zero() || polls.get() == 2);
            worker.join().unwrap();
        });
    }
}

//! The end of a phase: a count of the steps that it still waits for.
//!
//! Every step that is queued or running holds one *unit* of [`StepCount`], and the phase is over
//! when the count is zero. A step takes the units of the steps that it causes before it gives up
//! its own, so the count cannot touch zero early.
//!
//! A shared counter would cost a cache miss per step. So a thread keeps the units of its finished
//! steps as [`Credit`], pays for new steps out of that, and hands the rest back before it does
//! anything other than a step. The count is always the steps outstanding plus all credit.
//!
//! Only the frame thread raises the count from zero, and it starts no phase until the count is
//! zero. So the phase cannot change under a thread that holds a unit.

use std::cell::Cell;

use crate::platform::atomic::AtomicUsize;
use crate::platform::atomic::Ordering::{AcqRel, Acquire};

#[derive(Debug, Default)]
pub(crate) struct StepCount(AtomicUsize);

impl StepCount {
    /// The caller holds a unit, or is the frame thread.
    pub(crate) fn add(&self, units: usize) {
        self.0.fetch_add(units, AcqRel);
    }

    /// Takes a unit if the phase has not ended.
    pub(crate) fn try_join(&self) -> bool {
        self.0.fetch_update(AcqRel, Acquire, |units| (units > 0).then(|| units + 1)).is_ok()
    }

    /// Returns whether that ended the phase, in which case the frame thread must be woken.
    #[must_use]
    pub(crate) fn release(&self, units: usize) -> bool {
        self.0.fetch_sub(units, AcqRel) == units
    }

    /// If so, everything that the steps did happens before the return.
    #[inline]
    pub(crate) fn is_zero(&self) -> bool {
        self.0.load(Acquire) == 0
    }
}

/// Units that one thread holds for no step.
#[derive(Debug, Default)]
pub(crate) struct Credit(Cell<usize>);

impl Credit {
    /// How many units a thread draws when it has none.
    const ADVANCE: usize = 256;

    /// Pays for a new step.
    #[inline]
    pub(crate) fn spend(&self, count: &StepCount) {
        if self.is_empty() {
            count.add(Self::ADVANCE);
            self.0.set(Self::ADVANCE);
        }
        self.0.set(self.0.get() - 1);
    }

    /// Keeps the unit of a finished step.
    #[inline]
    pub(crate) fn earn(&self) {
        self.0.set(self.0.get() + 1);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.get() == 0
    }

    /// Hands everything back. Returns whether that ended the phase.
    #[must_use]
    pub(crate) fn repay(&self, count: &StepCount) -> bool {
        !self.is_empty() && count.release(self.0.take())
    }
}

#[cfg(all(test, loom))]
mod models {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn all_that_a_step_did_happens_before_the_end_of_its_phase() {
        loom::model(|| {
            let shared = Rc::new((StepCount::default(), loom::cell::Cell::new(0)));
            shared.0.add(1);
            let own = shared.clone();
            let worker = loom::thread::spawn(move || {
                let ((count, steps), credit) = (&*own, Credit::default());
                // A step causes a second, and this thread takes that too.
                credit.spend(count);
                for _ in 0..2 {
                    steps.set(steps.get() + 1);
                    credit.earn();
                }
                assert!(credit.repay(count));
            });
            assert!(!shared.0.is_zero() || shared.1.get() == 2);
            worker.join().unwrap();
        });
    }
}

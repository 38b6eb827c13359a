//! What a queue holds, and what a pick gives.

use std::sync::Arc;

use crate::runtime::Lane;
use crate::runtime::jobs::Helping;
use crate::runtime::step::Step;
use crate::runtime::task::{Batch, Claim};

/// A task that is ready to be polled.
pub(crate) struct Ready {
    claim: Claim,
    step: Option<Step>,
    /// For a step: how many polls in a row have woken their own task.
    self_wakes: u8,
    /// It gave up its thread, rather than being woken.
    has_yielded: bool,
    /// The low bits of the frame in which it was first judged as a background slice.
    first_judged_in: Option<u8>,
}

impl Ready {
    #[inline]
    pub(crate) fn new(claim: Claim, step: Option<Step>) -> Self {
        Self { claim, step, self_wakes: 0, has_yielded: false, first_judged_in: None }
    }

    #[inline]
    pub(crate) fn yielded(claim: Claim) -> Self {
        Self { has_yielded: true, ..Self::new(claim, None) }
    }

    /// A step that goes on, because its task was woken during it.
    #[inline]
    pub(crate) fn continued(claim: Claim, step: Step, self_wakes: u8) -> Self {
        Self { self_wakes, ..Self::new(claim, Some(step)) }
    }

    #[inline]
    pub(crate) fn task(&self) -> &Claim {
        &self.claim
    }

    #[inline]
    pub(crate) fn lane(&self) -> Lane {
        let ring = self.claim.ring();
        if self.step.is_some() { Lane::step(ring) } else { Lane::free(ring) }
    }

    #[inline]
    pub(crate) fn has_yielded(&self) -> bool {
        self.has_yielded
    }

    pub(super) fn step(&self) -> Option<&Step> {
        self.step.as_ref()
    }

    pub(super) fn become_step(&mut self, step: Step) {
        debug_assert!(self.step.is_none());
        self.step = Some(step);
    }

    /// For how many frames the slice has been put off, if `frame` is the current one.
    pub(crate) fn frames_deferred(&mut self, frame: u64) -> u8 {
        (frame as u8).wrapping_sub(*self.first_judged_in.get_or_insert(frame as u8))
    }

    pub(crate) fn forget_deferral(&mut self) {
        self.first_judged_in = None;
    }

    /// The claim, the step and the count of self-wakes.
    #[inline]
    pub(crate) fn into_parts(self) -> (Claim, Option<Step>, u8) {
        (self.claim, self.step, self.self_wakes)
    }
}

pub(crate) enum Work {
    Task(Ready),
    Batch(Arc<Batch>),
    /// A reminder to go on with the tasks of large groups that have been cancelled.
    Sweep,
}

pub(crate) enum Popped {
    Task(Ready),
    /// It is still in its queue, where others can find it.
    Batch(Arc<Batch>),
    /// It has left its queue, and goes back to the pool. No pick returns one.
    Spent(Arc<Batch>),
    /// It comes from the board, and not from a queue.
    Job(Helping),
    Sweep,
}

pub(crate) type Picked = (Lane, Popped);

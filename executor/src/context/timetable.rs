//! What a thread works out once per beat, so that an ordinary step has next to nothing to compute.

use std::cell::Cell;

use crate::phase::Phase;

use super::{Beat, Slot, Source, WaitStamp};

/// What a phase wait is for. From the top: the occurrence, or 0 until the wait has begun (60 bits);
/// whether that must be in a later frame (1); the phase (3). Every task holds one of these, so its
/// size is worth the packing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Goal(u64);

impl Goal {
    const LATER_FRAME: u64 = 1 << 3;
    const KINDS: u64 = 1 << 4;

    pub(crate) const NEXT_FRAME: Self = Self(Phase::Update as u64 | Self::LATER_FRAME);

    #[inline]
    pub(crate) fn next(phase: Phase) -> Self {
        Self(phase as u64)
    }

    #[inline]
    pub(crate) fn has_begun(self) -> bool {
        self.0 >= Self::KINDS
    }

    pub(crate) fn phase(self) -> Phase {
        Phase::ALL[(self.0 % Self::LATER_FRAME) as usize]
    }

    pub(crate) fn occurrence(self) -> u64 {
        self.0 / Self::KINDS
    }

    pub(crate) fn at(self, occurrence: u64) -> Self {
        Self(self.0 % Self::KINDS + occurrence * Self::KINDS)
    }

    /// The occurrence that the wait is for if it begins during `beat`.
    pub(crate) fn first_after(self, beat: &Beat) -> u64 {
        1 + if self.0 & Self::LATER_FRAME == 0 { beat.begun(self.phase()) } else { beat.frame() }
    }
}

/// A frame in numbers. It has no niche, which lets the optimiser drop the fields that nobody reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FrameFacts {
    pub(crate) index: u64,
    pub(crate) dt: u64,
    pub(crate) elapsed: u64,
    pub(crate) fixed_index: u64,
    pub(crate) real_dt_seconds: u64,
    pub(crate) real_dt_nanos: u32,
    pub(crate) alpha: f32,
}

impl FrameFacts {
    /// On the executor's own game clock.
    pub(crate) fn new(beat: &Beat, phase: Phase) -> Self {
        Self {
            index: beat.frame(),
            dt: if phase == Phase::Fixed { beat.fixed_dt } else { beat.dt },
            elapsed: beat.clocks[Source::Game as usize].nanos,
            fixed_index: beat.begun(Phase::Fixed),
            real_dt_seconds: beat.real_dt.as_secs(),
            real_dt_nanos: beat.real_dt.subsec_nanos(),
            alpha: beat.alpha,
        }
    }
}

/// What a wait that begins now comes to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Booking {
    pub(crate) goal: Goal,
    pub(crate) stamp: WaitStamp,
    pub(crate) slot: Slot,
}

#[derive(Default)]
pub(crate) struct Timetable {
    beat: Cell<u64>,
    /// The goal that this beat meets, with `LATER_FRAME` set.
    met: Cell<u64>,
    pub(crate) frame: Cell<FrameFacts>,
    bookings: [Cell<Booking>; Goal::KINDS as usize],
}

impl Timetable {
    pub(crate) fn update(&self, beat: &Beat) {
        if self.beat.replace(beat.number) == beat.number {
            return;
        }
        self.met.set(0);
        if let Some(phase) = beat.phase {
            self.met.set(Goal::next(phase).at(beat.begun(phase)).0 | Goal::LATER_FRAME);
            self.frame.set(FrameFacts::new(beat, phase));
        }
        for kind in Phase::ALL.map(Goal::next).into_iter().chain([Goal::NEXT_FRAME]) {
            let goal = kind.at(kind.first_after(beat));
            let slot = Slot::of(goal.phase(), goal.occurrence());
            let stamp = WaitStamp::only(beat.number, slot);
            self.bookings[kind.0 as usize].set(Booking { goal, stamp, slot });
        }
    }

    #[inline(always)]
    pub(crate) fn meets(&self, goal: Goal) -> bool {
        goal.0 | Goal::LATER_FRAME == self.met.get()
    }

    #[inline(always)]
    pub(crate) fn booking(&self, goal: Goal) -> Booking {
        self.bookings[(goal.0 % Goal::KINDS) as usize].get()
    }
}

//! What is fixed when a task is spawned.

use std::ops::BitOr;

/// Which queues a task goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Those of the workers and the frame thread.
    Pool,
    FrameThread,
    /// The mailbox in the task's details.
    Module,
    Blocking,
}

/// A [`Place`] in the low two bits, and the constants below.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits(u8);

impl Traits {
    const PLACE: u8 = 3;

    pub(crate) const NONE: Self = Self(0);
    /// Its scope is a group.
    pub(crate) const GROUPED: Self = Self(1 << 2);
    /// It ignores pauses and time scales, and so do the tasks that it spawns.
    pub(crate) const WHILE_PAUSED: Self = Self(1 << 3);
    /// It is the future given to `run` or `block_on`.
    pub(crate) const MAIN: Self = Self(1 << 4);
    /// It is one call of a closure, which a pause lets through so that calls stay in order.
    pub(crate) const CALL: Self = Self(1 << 5);
    pub(crate) const DEADLINE: Self = Self(1 << 6);
    /// Its waits count fixed steps, and so do those of the tasks that it spawns.
    pub(crate) const FIXED_CLOCK: Self = Self(1 << 7);
    /// With either of these, its clock never pauses or scales.
    pub(crate) const STEADY_CLOCK: Self = Self(Self::WHILE_PAUSED.0 | Self::MAIN.0);

    #[inline]
    pub(crate) fn at(self, place: Place) -> Self {
        Self(self.0 & !Self::PLACE | place as u8)
    }

    #[inline]
    pub(crate) fn place(self) -> Place {
        match self.0 & Self::PLACE {
            0 => Place::Pool,
            1 => Place::FrameThread,
            2 => Place::Module,
            _ => Place::Blocking,
        }
    }

    #[inline]
    pub(crate) fn any(self, traits: Self) -> bool {
        self.0 & traits.0 != 0
    }

    /// Those that the tasks which this one spawns take over.
    #[inline]
    pub(crate) fn inherited(self) -> Self {
        Self(self.0 & (Self::WHILE_PAUSED.0 | Self::FIXED_CLOCK.0))
    }

    /// Whether the task goes to the queue of whichever thread wakes it.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        !self.any(Self(Self::PLACE) | Self::DEADLINE)
    }

    #[inline]
    pub(crate) fn can_pause(self) -> bool {
        !self.any(Self::WHILE_PAUSED | Self::MAIN | Self::CALL)
    }

    #[inline]
    pub(crate) fn has_steady_clock(self) -> bool {
        self.any(Self::STEADY_CLOCK)
    }

    /// Whether the threads that run phases can poll the task.
    #[inline]
    pub(crate) fn is_paced(self) -> bool {
        matches!(self.place(), Place::Pool | Place::FrameThread)
    }
}

impl BitOr for Traits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

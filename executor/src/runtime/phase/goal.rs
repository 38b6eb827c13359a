//! What a phase wait is for.

use crate::phase::Phase;

use super::Beat;

/// From the top: whether the wait is listed for a round (1 bit); the occurrence, or 0 until the wait has
/// begun (58); whether it only watches (1); whether the occurrence must be in a later frame (1); the
/// phase (3). Every task holds one of these, so its size is worth the packing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Goal(u64);

impl Goal {
    const LATER_FRAME: u64 = 1 << 3;
    const WATCHES: u64 = 1 << 4;
    pub(super) const KINDS: u64 = 1 << 5;
    const ROUND: u64 = 1 << 63;

    pub(crate) const NEXT_FRAME: Self = Self(Phase::Update as u64 | Self::LATER_FRAME);

    #[inline]
    pub(crate) fn next(phase: Phase) -> Self {
        Self(phase as u64)
    }

    /// A wait that takes part in a fast-forward, but does not keep it going.
    #[inline]
    pub(crate) fn watching(phase: Phase) -> Self {
        Self(phase as u64 | Self::WATCHES)
    }

    pub(super) fn only_watches(self) -> bool {
        self.0 & Self::WATCHES != 0
    }

    /// The same kind of wait, listed during `beat` for a round.
    pub(super) fn in_round_after(self, beat: &Beat) -> Self {
        Self(self.at(beat.number).0 | Self::ROUND)
    }

    /// The number of the beat in which the wait was listed for a round, if it was.
    pub(crate) fn listed_for_round(self) -> Option<u64> {
        (self.0 & Self::ROUND != 0).then(|| self.occurrence())
    }

    #[inline]
    pub(crate) fn has_begun(self) -> bool {
        self.0 >= Self::KINDS
    }

    /// The same kind of wait, before it has begun.
    pub(crate) fn not_begun(self) -> Self {
        self.at(0)
    }

    /// Each kind of wait, before it has begun.
    pub(super) fn kinds() -> impl Iterator<Item = Self> {
        let others =
            [Self::NEXT_FRAME, Self::watching(Phase::Fixed), Self::watching(Phase::Update)];
        Phase::ALL.map(Self::next).into_iter().chain(others)
    }

    /// A number below [`Self::KINDS`].
    #[inline(always)]
    pub(super) fn kind(self) -> usize {
        (self.0 % Self::KINDS) as usize
    }

    /// The same for all the goals that one occurrence of a phase meets.
    #[inline(always)]
    pub(super) fn moment(self) -> u64 {
        self.0 | Self::LATER_FRAME | Self::WATCHES
    }

    /// Whether it is for an earlier occurrence of the phase that `moment` is in.
    #[inline]
    pub(super) fn is_before(self, moment: u64) -> bool {
        self.moment() < moment && self.moment() % Self::KINDS == moment % Self::KINDS
    }

    pub(crate) fn phase(self) -> Phase {
        Phase::ALL[(self.0 % Self::LATER_FRAME) as usize]
    }

    pub(crate) fn occurrence(self) -> u64 {
        (self.0 & !Self::ROUND) / Self::KINDS
    }

    pub(crate) fn at(self, occurrence: u64) -> Self {
        Self(self.0 % Self::KINDS + occurrence * Self::KINDS)
    }

    /// The occurrence that the wait is for if it begins during `beat`.
    pub(crate) fn first_after(self, beat: &Beat) -> u64 {
        1 + if self.0 & Self::LATER_FRAME == 0 { beat.begun(self.phase()) } else { beat.frame() }
    }
}

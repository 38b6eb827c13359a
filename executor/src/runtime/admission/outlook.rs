//! What a worker does, given when the frame next needs it.

use super::Prediction;

/// The frame's next demand for workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outlook {
    /// When it is expected.
    pub(crate) demand_at: u64,
    /// How much sooner a worker must be free and awake, for the wake-up and the host's jitter.
    pub(crate) lead: u64,
    /// When to stop believing it. The default has always expired.
    pub(crate) expires_at: u64,
    /// The longest time between two demands.
    pub(crate) gap: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Run,
    /// It would run into the demand. It keeps its place for the next gap.
    Defer,
    /// It fits in no gap. One thread at a time runs such slices, so that they do not starve.
    Oversized,
}

impl Outlook {
    /// A slice that has been deferred for this many frames counts as oversized: the gaps that it
    /// was offered were shorter than the forecast said.
    pub(crate) const PATIENCE: u8 = 3;

    /// The frame thread's own, in a gap of this `length` between two paced frames.
    pub(crate) fn of_gap(end: u64, length: u64) -> Self {
        Self { demand_at: end, expires_at: u64::MAX, gap: length, ..Self::default() }
    }

    pub(crate) fn is_live(&self, now: u64) -> bool {
        now < self.expires_at
    }

    /// When background work must be over.
    pub(crate) fn clear_by(&self) -> u64 {
        self.demand_at.saturating_sub(self.lead)
    }

    /// The longest slice that fits between two demands.
    pub(crate) fn room(&self) -> u64 {
        self.gap.saturating_sub(self.lead)
    }

    /// Judges a background slice that has been deferred for `frames_deferred` frames.
    pub(crate) fn admit(&self, now: u64, slice: Prediction, frames_deferred: u8) -> Admission {
        let room = self.room();
        // Caution may cost half of the time in which a typical slice could start, and none of it once
        // the slice has sat out a whole frame. So one stray long poll cannot stop its kind.
        let most_caution =
            if frames_deferred > 1 { 0 } else { room.saturating_sub(slice.typical) / 2 };
        let length = slice.longest.min(slice.typical + most_caution);
        if !self.is_live(now) || now.saturating_add(length) <= self.clear_by() {
            Admission::Run
        } else if slice.typical > room || frames_deferred >= Self::PATIENCE {
            Admission::Oversized
        } else {
            Admission::Defer
        }
    }
}

//! Where the frame is.

use std::time::Duration;

use crate::phase::Phase;

use crate::runtime::group::Reading;

/// The state of the frame, as plain data. It changes only when a phase begins and when the last one ends, and
/// each thread keeps a copy that it checks against `number`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Beat {
    /// Counts the changes.
    pub(crate) number: u64,
    pub(crate) phase: Option<Phase>,
    /// How often each phase has begun.
    pub(crate) begun: [u64; Phase::ALL.len()],
    /// The root clocks, by `Source`.
    pub(crate) clocks: [Reading; 2],
    /// The frame's length in nanoseconds, after clamping.
    pub(crate) dt: u64,
    pub(crate) fixed_dt: u64,
    pub(crate) real_dt: Duration,
    pub(crate) alpha: f32,
}

impl Beat {
    #[inline]
    pub(crate) fn begun(&self, phase: Phase) -> u64 {
        self.begun[phase as usize]
    }

    /// The number of the current frame, or of the latest between ticks.
    #[inline]
    pub(crate) fn frame(&self) -> u64 {
        self.begun(Phase::Input)
    }

    /// Whether the game timers that are due at this beat's time have fired.
    pub(crate) fn has_reached_update(&self) -> bool {
        self.begun(Phase::Update) == self.frame()
    }
}

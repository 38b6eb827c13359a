//! Where the frame is.

use std::time::Duration;

use crate::phase::Phase;
use crate::platform::Instant;
use crate::runtime::group::{RootClock, Round};

use super::Accumulator;

/// The state of the frame, as plain data. It changes only while no step is running, and each
/// thread keeps a copy that it checks against `number`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Beat {
    /// Counts the changes.
    pub(crate) number: u64,
    pub(crate) phase: Option<Phase>,
    /// Set once the phase has gone on to its rounds.
    pub(crate) round: Option<Round>,
    /// How often each phase has begun.
    pub(crate) begun: [u64; Phase::ALL.len()],
    /// The root clocks, by `Source`.
    pub(crate) clocks: [RootClock; 2],
    /// By `Source`. Fixed steps go on during a pause, while the game's stands still.
    pub(crate) accumulators: [Accumulator; 2],
    /// By the time that tasks see.
    pub(crate) frame_start: Option<Instant>,
    pub(crate) real_dt: Duration,
    /// The share of this frame that was a stall in the one before.
    pub(crate) stall: f32,
    /// Whether the frame was longer than `max_delta`.
    pub(crate) was_clamped: bool,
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

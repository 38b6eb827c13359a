//! What a task learns of a frame, on its own clock.

use std::fmt;
use std::time::Duration;

#[cfg(feature = "durable")]
use crate::phase::Phase;
use crate::runtime::phase::FrameFacts;
#[cfg(feature = "durable")]
use crate::runtime::{Current, group::Axis, group::Reading, phase::TaskClock};

/// A frame, as one task sees it. It comes from [`next_frame`](crate::next_frame) and
/// [`next_phase`](crate::next_phase).
#[derive(Clone, Copy, PartialEq)]
pub struct Frame(pub(super) FrameFacts);

impl Frame {
    /// The frame's number. The first is 1.
    #[inline]
    pub fn index(&self) -> u64 {
        self.0.index
    }

    /// The game time that this step covers: the frame's, clamped by `max_delta` and multiplied by the
    /// time scale that the task's group had as the frame began.
    ///
    /// In [`Phase::Fixed`](crate::Phase::Fixed) it is the fixed step. That is multiplied by the scale
    /// only without [`exact_time`](crate::Builder::exact_time).
    #[inline]
    pub fn dt(&self) -> Duration {
        Duration::from_nanos(self.0.dt)
    }

    /// The frame's length as given to `tick`, neither clamped nor scaled.
    #[inline]
    pub fn real_dt(&self) -> Duration {
        Duration::new(self.0.real_dt_seconds, self.0.real_dt_nanos)
    }

    /// The game time on the task's clock, including this frame.
    ///
    /// In [`Phase::Fixed`](crate::Phase::Fixed) under [`exact_time`](crate::Builder::exact_time), it is
    /// the time that the fixed steps of the task's group have covered, including this one.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.0.elapsed)
    }

    /// How many fixed steps have begun since the executor was built, including the current one.
    #[inline]
    pub fn fixed_index(&self) -> u64 {
        self.0.fixed_index
    }

    /// How far this frame is past its last fixed step, as a share of a step: at least 0 and less
    /// than 1. Blend the last two fixed states by it when drawing.
    ///
    /// It stands still while the executor or the task's group is paused.
    #[inline]
    pub fn alpha(&self) -> f32 {
        self.0.alpha
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("index", &self.index())
            .field("dt", &self.dt())
            .field("elapsed", &self.elapsed())
            .finish_non_exhaustive()
    }
}

/// The current frame, or the latest between ticks, as the current task sees it.
#[cfg(feature = "durable")]
pub(crate) fn task_frame(current: Current<'_>) -> Frame {
    let phase = current.with_beat(|beat| beat.phase.unwrap_or(Phase::Update));
    Frame(TaskClock::facts_for(current, phase))
}

/// What the current task's clock shows.
#[cfg(feature = "durable")]
pub(crate) fn task_time(current: Current<'_>) -> Reading {
    let clock = TaskClock::of(current);
    let read = |axis| clock.read(axis);
    Reading { nanos: read(Axis::Nanos), frames: read(Axis::Frames), fixed: read(Axis::Fixed) }
}

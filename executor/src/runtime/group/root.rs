//! The executor's two root clocks, from which every group's time is worked out.

/// Which root clock drives a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// Stops while the executor is paused.
    Game,
    /// Never stops.
    Steady,
}

/// What a timer counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Axis {
    Nanos,
    Frames,
    /// The nanoseconds that fixed steps have covered.
    Fixed,
}

impl Axis {
    pub(super) const ALL: [Self; 3] = [Self::Nanos, Self::Frames, Self::Fixed];
}

/// What a clock shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reading {
    pub(crate) nanos: u64,
    pub(crate) frames: u64,
    pub(crate) fixed: u64,
}

impl Reading {
    #[inline]
    pub(crate) fn on(self, axis: Axis) -> u64 {
        match axis {
            Axis::Nanos => self.nanos,
            Axis::Frames => self.frames,
            Axis::Fixed => self.fixed,
        }
    }
}

/// A root clock's reading, and how it came to it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RootClock {
    pub(crate) reading: Reading,
    /// What the latest frame added.
    pub(crate) dt: u64,
    /// The length of a fixed step.
    pub(crate) step: u64,
    /// Whether the latest run of `Fixed` moved this clock.
    pub(crate) has_stepped: bool,
    /// A group that runs fast takes several steps in one of the root's. This counts them from 1 while
    /// they are being taken.
    pub(crate) substep: Option<u32>,
    pub(crate) alpha: f32,
    /// The builder's `exact_time`.
    pub(crate) is_exact: bool,
}

impl RootClock {
    /// Begins a frame of length `dt`, or one in which the clock stands still.
    pub(crate) fn begin_frame(&mut self, dt: Option<u64>) {
        self.dt = dt.unwrap_or(0);
        self.reading.nanos = self.reading.nanos.saturating_add(self.dt);
        self.reading.frames += u64::from(dt.is_some());
    }

    /// Begins the last of `count` fixed steps.
    pub(crate) fn begin_steps(&mut self, count: u64) {
        self.reading.fixed = self.reading.fixed.saturating_add(count.saturating_mul(self.step));
        (self.has_stepped, self.substep) = (count > 0, Some(1));
    }
}

/// `part / whole`, kept at zero or more and below 1.
pub(crate) fn share(part: f64, whole: u64) -> f32 {
    ((part / whole as f64) as f32).clamp(0.0, 1.0_f32.next_down())
}

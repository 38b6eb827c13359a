//! The arithmetic of game clocks.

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
}

impl Axis {
    pub(super) const ALL: [Self; 2] = [Self::Nanos, Self::Frames];
}

/// What a clock shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reading {
    pub(crate) nanos: u64,
    pub(crate) frames: u64,
}

impl Reading {
    pub(crate) fn on(self, axis: Axis) -> u64 {
        match axis {
            Axis::Nanos => self.nanos,
            Axis::Frames => self.frames,
        }
    }

    pub(crate) fn advance(&mut self, dt: u64) {
        self.nanos = self.nanos.saturating_add(dt);
        self.frames += 1;
    }
}

/// A clock as a linear function of its root clock. Nothing is added up frame by frame, so an idle
/// clock costs nothing and rounding does not build up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    /// The root clock and this one at the latest change of pace.
    origin: Reading,
    base: Reading,
    scale: f64,
    paused: bool,
}

impl Rate {
    pub(crate) const ROOT: Self = {
        let zero = Reading { nanos: 0, frames: 0 };
        Self { origin: zero, base: zero, scale: 1.0, paused: false }
    };

    #[inline]
    pub(crate) fn scaled(&self, nanos: u64) -> u64 {
        if self.scale == 1.0 { nanos } else { (nanos as f64 * self.scale).round() as u64 }
    }

    #[inline]
    pub(crate) fn at(&self, root: Reading) -> Reading {
        if self.paused {
            return self.base;
        }
        let passed = self.scaled(root.nanos.saturating_sub(self.origin.nanos));
        Reading {
            nanos: self.base.nanos.saturating_add(passed),
            frames: self.base.frames + root.frames.saturating_sub(self.origin.frames),
        }
    }

    pub(super) fn changed(&self, root: Reading, scale: f64, paused: bool) -> Self {
        Self { origin: root, base: self.at(root), scale, paused }
    }

    /// The root clock and this one at the latest change of pace.
    #[cfg(feature = "durable")]
    pub(crate) fn anchor(&self) -> (Reading, Reading) {
        (self.origin, self.base)
    }

    #[cfg(feature = "durable")]
    pub(super) fn anchored(&self, origin: Reading, base: Reading) -> Self {
        Self { origin, base, ..*self }
    }

    /// A root reading no later than the first at which this clock shows `deadline`.
    pub(super) fn root_deadline(&self, axis: Axis, deadline: u64) -> Option<u64> {
        let ahead = deadline.saturating_sub(self.base.on(axis));
        let root_ahead = match axis {
            _ if self.paused => return None,
            Axis::Nanos if ahead > 0 && self.scale == 0.0 => return None,
            // Less a half for `scaled`'s rounding, and a little for that of the floats.
            Axis::Nanos if self.scale != 1.0 => {
                ((ahead as f64 - 0.5) / self.scale * (1.0 - 4.0 * f64::EPSILON)) as u64
            }
            _ => ahead,
        };
        Some(self.origin.on(axis).saturating_add(root_ahead))
    }
}

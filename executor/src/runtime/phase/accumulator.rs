//! How many fixed steps a frame is due.

use crate::runtime::group::share;

/// A frame is *near* a whole number of steps if it is off by no more than one part in this many.
const NEAR: i128 = 8;
/// The display is *locked* to the steps if near frames are off by no more than this on average.
const LOCKED: i128 = 64;
/// About how many frames that average takes in.
const MEMORY: i128 = 32;

/// Both fields are in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Accumulator {
    /// The game time that fixed steps have yet to cover. It is below zero while they are ahead.
    pub(crate) unstepped: i128,
    /// By how much near frames have lately been too long.
    pub(crate) trend: i128,
}

impl Accumulator {
    /// Adds a frame, and returns its steps.
    ///
    /// On a locked display the remainder can sit at the edge of a step, where any noise in `dt` would
    /// move a step from one frame to the next. With `ignores_noise` it may stray half a step past either
    /// edge. No time is lost by that, and a real drift is made up for in one frame.
    pub(crate) fn add(&mut self, dt: u64, step: u64, ignores_noise: bool) -> u64 {
        let (dt, step) = (i128::from(dt), i128::from(step));
        let total = self.unstepped + dt;
        let mut steps = total.max(0) / step;
        let usual = (dt + step / 2) / step;
        let error = dt - usual * step;
        if ignores_noise && usual > 0 && error.abs() <= step / NEAR {
            self.trend += (error - self.trend) / MEMORY;
            let left = total - usual * step;
            if self.trend.abs() <= step / LOCKED && left == within_reach(left, step) {
                steps = usual;
            }
        }
        self.unstepped = total - steps * step;
        u64::try_from(steps).unwrap_or(u64::MAX)
    }

    /// Follows a frame in which the host ran another number of steps than were due. The host's count
    /// holds, so no debt builds up.
    pub(crate) fn correct(&mut self, due: u64, run: u64, step: u64) {
        let missing = (i128::from(due) - i128::from(run)).saturating_mul(step.into());
        self.unstepped = within_reach(self.unstepped.saturating_add(missing), step.into());
    }

    /// Follows a change to the length of a step.
    pub(crate) fn fit(&mut self, step: u64) {
        *self = Self { unstepped: within_reach(self.unstepped, step.into()), trend: 0 };
    }

    pub(crate) fn alpha(&self, step: u64) -> f32 {
        share(self.unstepped as f64, step)
    }
}

fn within_reach(unstepped: i128, step: i128) -> i128 {
    unstepped.clamp(-(step / 2), step + step / 2 - 1)
}

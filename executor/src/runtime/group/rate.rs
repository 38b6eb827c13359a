//! The arithmetic of a group's clock.

use super::{Axis, Pace, Reading, RootClock, share};

/// The most fixed steps that a group takes in one of the root's, whatever its scale.
const MOST_SUBSTEPS: f64 = 1000.0;

/// A clock as a linear function of its root clock. Nothing is added up frame by frame, so an idle
/// clock costs nothing and rounding does not build up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    anchor: Anchor,
    pace: Pace,
    /// The frame and the fixed step of the latest change, which the change does not alter.
    at_change: Latest,
    /// What the latest round of a fast-forward has added, while one is going on.
    skipped: Option<u64>,
    /// The pace has never changed, so the clock shows just what the root does.
    is_root: bool,
}

/// The root clock and a group's at the latest change of pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Anchor {
    pub(crate) origin: Reading,
    pub(crate) base: Reading,
    /// How far the group was towards its next fixed step.
    pub(crate) unstepped: u64,
}

#[derive(Clone, Copy, Debug)]
struct Latest {
    pace: Pace,
    dt: u64,
    fixed_before: u64,
    alpha: f32,
}

/// A frame as one clock counted it.
#[cfg(feature = "durable")]
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LatestFrame {
    pub(crate) dt: u64,
    pub(crate) scale: f64,
    pub(crate) paused: bool,
    pub(crate) alpha: f32,
}

/// The fixed steps that a clock takes during the root's latest.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    /// The fixed time before the first of them, and after the last.
    before: u64,
    after: u64,
    length: u64,
    substep: Option<u32>,
}

impl Steps {
    fn shown_at(self, substep: u32) -> u64 {
        self.before.saturating_add(self.length.saturating_mul(substep.into())).min(self.after)
    }

    fn shown(self) -> u64 {
        self.substep.map_or(self.after, |substep| self.shown_at(substep))
    }

    /// Whether the clock takes a step in the current substep or, between steps, took one in the last.
    pub(crate) fn is_taking_one(self) -> bool {
        self.shown() > self.shown_at(self.substep.map_or(0, |substep| substep - 1))
    }

    /// The fixed time that later substeps will reach, if there are any.
    pub(crate) fn still_to_reach(self) -> Option<u64> {
        (self.after > self.shown()).then_some(self.after)
    }
}

#[inline]
fn scaled(nanos: u64, scale: f64) -> u64 {
    if scale == 1.0 { nanos } else { (nanos as f64 * scale).round() as u64 }
}

impl Rate {
    pub(crate) const ROOT: Self = {
        let zero = Reading { nanos: 0, frames: 0, fixed: 0 };
        Self {
            anchor: Anchor { origin: zero, base: zero, unstepped: 0 },
            pace: Pace::NORMAL,
            at_change: Latest { pace: Pace::NORMAL, dt: 0, fixed_before: 0, alpha: 0.0 },
            skipped: None,
            is_root: true,
        }
    };

    pub(crate) fn is_skipping(&self) -> bool {
        self.pace.skips
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.pace.paused
    }

    #[inline]
    pub(crate) fn on(&self, axis: Axis, root: &RootClock) -> u64 {
        let Anchor { origin, base, .. } = self.anchor;
        match axis {
            Axis::Fixed => self.steps(root).shown(),
            _ if self.pace.paused => base.on(axis),
            Axis::Nanos => self.nanos_at(root.reading.nanos),
            Axis::Frames => base.frames + root.reading.frames.saturating_sub(origin.frames),
        }
    }

    #[inline]
    fn nanos_at(&self, root: u64) -> u64 {
        let passed = scaled(root.saturating_sub(self.anchor.origin.nanos), self.pace.scale);
        self.anchor.base.nanos.saturating_add(passed)
    }

    fn fixed_scale(&self) -> f64 {
        self.pace.scale.min(MOST_SUBSTEPS)
    }

    /// The fixed time when the root's is `root`, and how far that is towards the next step.
    fn fixed_at(&self, root: u64, step: u64) -> (u64, u64) {
        let Anchor { origin, base, .. } = self.anchor;
        if self.is_root {
            (root, 0)
        } else if self.pace.paused || root <= origin.fixed {
            (base.fixed, self.unstepped(step))
        } else {
            self.fixed_after(root - origin.fixed, step)
        }
    }

    /// What was left of a longer step must not turn into countless short ones.
    fn unstepped(&self, step: u64) -> u64 {
        self.anchor.unstepped.min(step.saturating_sub(1))
    }

    fn fixed_after(&self, span: u64, step: u64) -> (u64, u64) {
        let total = self.unstepped(step).saturating_add(scaled(span, self.fixed_scale()));
        (self.anchor.base.fixed.saturating_add(total - total % step), total % step)
    }

    pub(crate) fn steps(&self, root: &RootClock) -> Steps {
        let (now, length) = (root.reading.fixed, root.step);
        let after = self.fixed_at(now, length).0;
        let before = if self.skipped.is_none() && !root.has_stepped {
            after
        } else if !self.is_root && now <= self.anchor.origin.fixed {
            self.at_change.fixed_before
        } else {
            self.fixed_at(now.saturating_sub(length), length).0
        };
        Steps { before, after, length, substep: root.substep }
    }

    fn has_changed_in_frame(&self, root: &RootClock) -> bool {
        !self.is_root && root.reading.frames <= self.anchor.origin.frames
    }

    /// The pace at which the latest frame was counted. A change holds from the next.
    fn pace_of_frame(&self, root: &RootClock) -> Pace {
        if self.has_changed_in_frame(root) { self.at_change.pace } else { self.pace }
    }

    /// What the latest frame added to this clock, or the latest round of a fast-forward.
    pub(crate) fn dt(&self, root: &RootClock) -> u64 {
        self.skipped.unwrap_or_else(|| self.dt_of_frame(root))
    }

    fn dt_of_frame(&self, root: &RootClock) -> u64 {
        let (pace, now) = (self.pace_of_frame(root), root.reading.nanos);
        if pace.paused || root.dt == 0 {
            0
        } else if !root.is_exact {
            // Recordings depend on this rounding, which may be a nanosecond off the clock's.
            scaled(root.dt, pace.scale)
        } else if self.has_changed_in_frame(root) {
            self.at_change.dt
        } else {
            self.nanos_at(now) - self.nanos_at(now.saturating_sub(root.dt))
        }
    }

    pub(crate) fn fixed_dt(&self, root: &RootClock) -> u64 {
        if root.is_exact { root.step } else { scaled(root.step, self.pace_of_frame(root).scale) }
    }

    pub(crate) fn alpha(&self, root: &RootClock) -> f32 {
        let Pace { scale, paused, .. } = self.pace;
        if paused || (root.is_exact && scale == 0.0) {
            self.at_change.alpha
        } else if root.is_exact && scale < 1.0 {
            let unstepped = self.fixed_at(root.reading.fixed, root.step).1 as f64;
            share(unstepped + scale * f64::from(root.alpha) * root.step as f64, root.step)
        } else {
            root.alpha
        }
    }

    pub(super) fn changed(&self, root: &RootClock, pace: Pace) -> Self {
        let steps = self.steps(root);
        let base = Reading {
            nanos: self.on(Axis::Nanos, root),
            frames: self.on(Axis::Frames, root),
            // Only a pause calls off the substeps that are left.
            fixed: if pace.paused { steps.shown() } else { steps.after },
        };
        let unstepped = self.fixed_at(root.reading.fixed, root.step).1;
        let at_change = Latest {
            pace: self.pace_of_frame(root),
            dt: self.dt_of_frame(root),
            fixed_before: steps.before,
            alpha: self.alpha(root),
        };
        let (anchor, skipped) =
            (Anchor { origin: root.reading, base, unstepped }, self.skipped.filter(|_| pace.skips));
        Self { anchor, pace, at_change, skipped, is_root: false }
    }

    /// The same clock, anchored now. That must precede a change to the length of the fixed step.
    pub(super) fn renewed(&self, root: &RootClock) -> Self {
        self.changed(root, self.pace)
    }

    /// The clock after a frame of its own, which would have taken the root `span`.
    pub(super) fn skip(&self, root: &RootClock, span: u64) -> Self {
        let mut rate = self.renewed(root);
        if !rate.pace.paused {
            let dt = scaled(span, rate.pace.scale);
            let (fixed, unstepped) = rate.fixed_after(span, root.step);
            let Anchor { origin, base, .. } = rate.anchor;
            (rate.at_change.fixed_before, rate.skipped) = (base.fixed, Some(dt));
            let base =
                Reading { nanos: base.nanos.saturating_add(dt), frames: base.frames + 1, fixed };
            rate.anchor = Anchor { origin, base, unstepped };
        }
        rate
    }

    /// What to give to [`Self::skip`] for the clock to reach `deadline`, on an axis of time. `None` if
    /// it never will.
    pub(super) fn span_until(&self, root: &RootClock, axis: Axis, deadline: u64) -> Option<u64> {
        let ahead = deadline.saturating_sub(self.on(axis, root));
        let (ahead, scale) = if axis == Axis::Fixed {
            let unstepped = self.fixed_at(root.reading.fixed, root.step).1;
            let whole_steps = ahead.div_ceil(root.step).saturating_mul(root.step);
            (whole_steps.saturating_sub(unstepped), self.fixed_scale())
        } else {
            (ahead, self.pace.scale)
        };
        let is_reached = !self.pace.paused && scale > 0.0 && deadline < u64::MAX;
        is_reached.then(|| ((ahead as f64 / scale).ceil() as u64).max(1))
    }

    #[cfg(feature = "durable")]
    pub(crate) fn anchor(&self) -> Anchor {
        self.anchor
    }

    #[cfg(feature = "durable")]
    pub(super) fn anchored(&self, anchor: Anchor) -> Self {
        let at_change = Latest { fixed_before: anchor.base.fixed, ..self.at_change };
        Self { anchor, at_change, is_root: false, ..*self }
    }

    /// What the clock says of the latest frame, if its anchor and pace do not tell that.
    #[cfg(feature = "durable")]
    pub(crate) fn latest_frame(&self, root: &RootClock) -> Option<LatestFrame> {
        let (Pace { scale, paused, .. }, dt) = (self.pace_of_frame(root), self.dt_of_frame(root));
        let is_still = self.pace.paused || self.pace.scale == 0.0;
        (is_still || self.has_changed_in_frame(root)).then(|| LatestFrame {
            dt,
            scale,
            paused,
            alpha: self.alpha(root),
        })
    }

    #[cfg(feature = "durable")]
    pub(super) fn with_latest_frame(&self, frame: LatestFrame) -> Self {
        let LatestFrame { dt, scale, paused, alpha } = frame;
        let pace = Pace { scale, paused, ..Pace::NORMAL };
        Self { at_change: Latest { pace, dt, alpha, ..self.at_change }, ..*self }
    }

    /// A root reading no later than the first at which this clock shows `deadline`.
    pub(super) fn root_deadline(&self, axis: Axis, deadline: u64) -> Option<u64> {
        let Anchor { origin, base, unstepped } = self.anchor;
        let ahead = deadline.saturating_sub(base.on(axis));
        let (ahead, scale) = match axis {
            Axis::Nanos => (ahead, self.pace.scale),
            Axis::Frames => (ahead, 1.0),
            Axis::Fixed => (ahead.saturating_sub(unstepped), self.fixed_scale()),
        };
        if self.pace.paused || (ahead > 0 && scale == 0.0) {
            return None;
        }
        let root_ahead = if scale == 1.0 {
            ahead
        } else {
            // Less a half for `scaled`'s rounding, and a little for that of the floats.
            ((ahead as f64 - 0.5) / scale * (1.0 - 4.0 * f64::EPSILON)) as u64
        };
        Some(origin.on(axis).saturating_add(root_ahead))
    }
}

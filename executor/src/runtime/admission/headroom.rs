//! How much of the frame is left over, and where that is heading.

/// The share of the frame period that the phases leave free: 1 for an empty frame, 0 for a full
/// one, and below 0 for one that is too slow.
///
/// The period is that of [`Builder::frame_rate`](crate::Builder::frame_rate), also under `tick`.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let mut particles = 10_000;
/// let headroom = exec.tick(&mut (), Duration::from_millis(16)).headroom;
/// if headroom.in_frames(30) < 0.1 {
///     particles /= 2;
/// }
/// # assert!(particles > 0 && headroom.latest <= 1.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Headroom {
    /// In the latest frame.
    pub latest: f32,
    /// Smoothed over about the last eight frames.
    pub average: f32,
    /// The change of the average per frame, smoothed over about sixteen.
    pub trend: f32,
}

impl Default for Headroom {
    fn default() -> Self {
        Self { latest: 1.0, average: 1.0, trend: 0.0 }
    }
}

impl Headroom {
    /// What the average will be after `frames` more frames, if the trend holds.
    pub fn in_frames(&self, frames: u32) -> f32 {
        (self.average + self.trend * frames as f32).min(1.0)
    }

    /// Adds the `index`th frame. One stall counts as no more than a frame of twice the period.
    pub(crate) fn after(self, index: u64, latest: f32) -> Self {
        let bounded = latest.max(-1.0);
        if index <= 1 {
            return Self { latest, average: bounded, trend: 0.0 };
        }
        let change = (bounded - self.average) / 8.0;
        Self {
            latest,
            average: self.average + change,
            trend: self.trend + (change - self.trend) / 16.0,
        }
    }
}

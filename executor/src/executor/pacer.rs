//! When frames start: the arithmetic of pacing, with no clock of its own.
//!
//! Frames are due on a fixed grid, so lateness never builds up. The frame thread sleeps until a
//! margin before the next one, and spins through that. The margin follows how late sleeps end on
//! this machine.

use std::time::Duration;

use crate::platform::{Instant, SLEEP_GRAIN};

/// The share of each period that the margin may take, which bounds the processor time of pacing.
const MAX_MARGIN_SHARE: f64 = 0.012;

pub(super) struct Pacer {
    origin: Instant,
    frame_rate: f64,
    /// The grid point at which the next frame is due.
    slot: u64,
    /// The moment that the last frame stood for.
    last: Option<Instant>,
    margin: Duration,
    max_margin: Duration,
}

pub(super) struct FrameStart {
    pub(super) dt: Duration,
    pub(super) lateness: Duration,
    pub(super) next_due: Instant,
}

impl Pacer {
    pub(super) fn new(frame_rate: f64, origin: Instant) -> Self {
        let period = Duration::from_secs_f64(1.0 / frame_rate);
        let max_margin = period.mul_f64(MAX_MARGIN_SHARE).max(SLEEP_GRAIN).min(period);
        let margin = max_margin.min(2 * SLEEP_GRAIN);
        Self { origin, frame_rate, slot: 0, last: None, margin, max_margin }
    }

    /// Starts a new grid. The next frame is due a new period after the last, or now if that has passed.
    pub(super) fn set_frame_rate(&mut self, frame_rate: f64, now: Instant) {
        if frame_rate != self.frame_rate {
            let period = Duration::from_secs_f64(1.0 / frame_rate);
            let origin = self.last.map_or(now, |last| now.max(last + period));
            *self = Self { last: self.last, ..Self::new(frame_rate, origin) };
        }
    }

    fn periods(&self, count: u64) -> Duration {
        Duration::from_secs_f64(count as f64 / self.frame_rate)
    }

    pub(super) fn next_due(&self) -> Instant {
        self.origin + self.periods(self.slot)
    }

    /// When to stop sleeping.
    pub(super) fn wake_at(&self) -> Instant {
        self.origin + self.periods(self.slot).saturating_sub(self.margin)
    }

    /// Starts the frame that was due, and skips the grid points that have passed since.
    pub(super) fn start_frame(&mut self, now: Instant) -> FrameStart {
        let (due, period) = (self.next_due(), self.periods(1));
        let lateness = now.saturating_duration_since(due);
        // A frame that is about on time stands for its grid point, so that `dt` does not jitter.
        let moment = if lateness < period / 8 { due } else { now };
        let passed =
            (now.saturating_duration_since(self.origin).as_secs_f64() * self.frame_rate) as u64;
        self.slot = self.slot.max(passed) + 1;
        let dt = self.last.replace(moment).map_or(period, |last| moment - last);
        FrameStart { dt, lateness, next_due: self.next_due() }
    }

    /// Grows the margin quickly and shrinks it slowly, so that few sleeps outlast it.
    pub(super) fn note_oversleep(&mut self, oversleep: Duration) {
        let wanted = (oversleep + oversleep / 4).min(self.max_margin);
        self.margin = wanted.max(self.margin - self.margin / 256);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn oversleeping_builds_up_no_drift() {
        let origin = Instant::now();
        let mut pacer = Pacer::new(100.0, origin);
        let mut total = Duration::ZERO;
        for frame in 0..=1000 {
            let oversleep = if frame % 7 == 3 { 4 * MS } else { MS / 10 };
            total += pacer.start_frame(pacer.next_due() + oversleep).dt;
        }
        assert_eq!(pacer.next_due(), origin + 10_010 * MS);
        assert_eq!(total, 10_010 * MS);
    }

    #[test]
    fn a_stall_skips_frames_and_keeps_the_grid() {
        let origin = Instant::now();
        let mut pacer = Pacer::new(100.0, origin);
        pacer.start_frame(origin);
        let late = pacer.start_frame(origin + 35 * MS);
        assert_eq!((late.dt, late.lateness), (35 * MS, 25 * MS));
        assert_eq!(pacer.next_due(), origin + 40 * MS);
    }

    #[test]
    fn the_margin_follows_oversleep_within_its_share_of_the_period() {
        let mut pacer = Pacer::new(10.0, Instant::now());
        pacer.start_frame(pacer.next_due());
        let margin = |pacer: &Pacer| pacer.next_due() - pacer.wake_at();
        pacer.note_oversleep(50 * MS);
        assert_eq!(margin(&pacer), 12 * MS / 10);
        (0..2000).for_each(|_| pacer.note_oversleep(MS / 25));
        assert_eq!(margin(&pacer), MS / 20);
    }
}

//! Percentiles over any number of frames, in constant memory.

use framebeat::FrameReport;
use hdrhistogram::Histogram;
use std::{fmt, time::Duration};

#[derive(Clone, Default)]
pub struct FrameTimes {
    /// From the start of a frame to the end of its last phase.
    pub work: Spread,
    /// How long after it was due a paced frame started.
    pub lateness: Spread,
    /// The work of the latest frame.
    pub latest: Duration,
}

impl FrameTimes {
    pub fn record(&mut self, report: &FrameReport) {
        self.latest = report.phase_time;
        self.work.record(report.phase_time);
        self.lateness.record(report.lateness);
    }
}

#[derive(Clone)]
pub struct Spread {
    micros: Histogram<u64>,
}

impl Spread {
    pub fn count(&self) -> u64 {
        self.micros.len()
    }

    fn record(&mut self, time: Duration) {
        self.micros.saturating_record(time.as_micros().try_into().unwrap_or(u64::MAX));
    }
}

impl Default for Spread {
    fn default() -> Self {
        const AN_HOUR: u64 = 3_600_000_000;
        Self { micros: Histogram::new_with_max(AN_HOUR, 3).expect("the bounds are valid") }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p90, p99, max] =
            [0.5, 0.9, 0.99, 1.0].map(|share| self.micros.value_at_quantile(share) as f64 / 1e3);
        write!(f, "p50 {p50:.3} ms, p90 {p90:.3} ms, p99 {p99:.3} ms, max {max:.3} ms")
    }
}

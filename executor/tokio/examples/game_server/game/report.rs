//! What a match measures.

use std::time::{Duration, Instant};

use super::TICK_RATE;

pub struct Report {
    pub tick_starts: Vec<Instant>,
    /// How many pieces of background work were done.
    pub routes: u64,
    /// How many snapshots reached a client.
    pub snapshots: u64,
}

impl Report {
    /// The error that `share` of the ticks stay within. A tick's error is how far it lags an even
    /// beat laid through the most punctual tick.
    pub fn tick_error(&self, share: f64) -> Duration {
        let lag = |(index, start): (usize, &Instant)| {
            (*start - self.tick_starts[0]).as_secs_f64() - index as f64 / f64::from(TICK_RATE)
        };
        let mut lags = Vec::from_iter(self.tick_starts.iter().enumerate().map(lag));
        lags.sort_by(f64::total_cmp);
        let rank = (lags.len() as f64 * share).ceil() as usize;
        Duration::from_secs_f64(lags[rank.clamp(1, lags.len()) - 1] - lags[0])
    }

    pub fn routes_per_second(&self) -> f64 {
        self.routes as f64 * f64::from(TICK_RATE) / self.tick_starts.len() as f64
    }
}

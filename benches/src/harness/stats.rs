//! Order statistics, and timing in rounds.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub min: f64,
    pub median: f64,
    /// By nearest rank: the highest value, unless there are at least a hundred.
    pub p99: f64,
    pub max: f64,
}

impl Summary {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = values.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let len = sorted.len();
        Self {
            min: sorted[0],
            median: sorted[(len - 1) / 2].midpoint(sorted[len / 2]),
            p99: sorted[(len * 99).div_ceil(100) - 1],
            max: sorted[len - 1],
        }
    }
}

pub fn nanos_each(total: Duration, operations: usize) -> f64 {
    total.as_nanos() as f64 / operations as f64
}

/// Runs `round` three times for each unit of `length`; returns the median nanoseconds an operation.
pub async fn time_rounds<F: Future<Output = ()>>(
    length: usize,
    operations: usize,
    mut round: impl FnMut() -> F,
) -> [f64; 1] {
    let mut costs = Vec::new();
    for _ in 0..3 * length {
        let start = Instant::now();
        round().await;
        costs.push(nanos_each(start.elapsed(), operations));
    }
    [Summary::of(costs).median]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_of_odd_and_even_counts() {
        let odd = Summary::of([9.0, 1.0, 2.0]);
        assert_eq!(odd, Summary { min: 1.0, median: 2.0, p99: 9.0, max: 9.0 });
        let even = Summary::of((1..=100).rev().map(f64::from));
        assert_eq!(even, Summary { min: 1.0, median: 50.5, p99: 99.0, max: 100.0 });
    }
}

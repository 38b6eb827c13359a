//! A long loop that offers to yield in every turn, with nothing else to run. The figure includes the
//! yields that do happen.
//!
//! tokio's `consume_budget` counts turns and knows nothing of time. async-executor has no such call,
//! so its loop reads the clock, and yields as often as framebeat's does.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::harness::stats::time_rounds;
use crate::harness::{Row, Target};
use crate::runtimes::*;

const TURNS: usize = 2_000_000;
const SLICE: Duration = Duration::from_micros(500);

pub fn rows() -> Vec<Row> {
    let row = Row::new("checkpoint")
        .metric("ns per call", [Target::AtMost(5.0)])
        .subject(Framebeat::NAME, |length| sample::<Framebeat, _>(length, framebeat::checkpoint))
        .peer(TokioOneThread::NAME, |length| {
            sample::<TokioOneThread, _>(length, tokio::task::coop::consume_budget)
        })
        .peer(AsyncExecutor::NAME, |length| {
            AsyncExecutor::run(time_rounds(length, TURNS, by_clock))
        });
    vec![row]
}

fn sample<R: Runtime, F: Job>(
    length: usize,
    offer: impl Fn() -> F + Copy + Send + 'static,
) -> [f64; 1] {
    R::run(time_rounds(length, TURNS, move || async move {
        for turn in 0..TURNS {
            black_box(turn);
            offer().await;
        }
    }))
}

async fn by_clock() {
    let mut start = Instant::now();
    for turn in 0..TURNS {
        black_box(turn);
        if start.elapsed() >= SLICE {
            AsyncExecutor::yield_now().await;
            start = Instant::now();
        }
    }
}

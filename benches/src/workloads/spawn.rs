//! Spawns many trivial tasks, then joins them all.

use crate::harness::stats::time_rounds;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const TASKS: usize = 100_000;

pub fn rows() -> Vec<Row> {
    let row = Row::new("spawn")
        .metric("ns/task", [Target::LEVEL_WITH_BEST, Target::Beats(Rival::Peer(Tokio::NAME), 3.0)]);
    vec![on_every_runtime!(row, sample)]
}

fn sample<R: Runtime>(length: usize) -> [f64; 1] {
    R::run(time_rounds(length, TASKS, || async {
        let tasks: Vec<_> = (0..TASKS).map(|index| R::spawn(async move { index })).collect();
        for (index, task) in tasks.into_iter().enumerate() {
            assert_eq!(task.await, index);
        }
    }))
}

//! Tasks that do nothing but yield to each other.

use std::future::poll_fn;
use std::pin::pin;

use crate::harness::stats::time_rounds;
use crate::harness::{Row, Target};
use crate::runtimes::*;

const TASKS: usize = 200;
const YIELDS: usize = 1000;

pub fn rows() -> Vec<Row> {
    // forte is absent because it runs a task that woke itself again at once, ahead of the others.
    let row = Row::new("yield")
        .metric("ns/yield", [Target::LEVEL_WITH_BEST])
        .subject(Framebeat::NAME, sample::<Framebeat>)
        .peer(Tokio::NAME, sample::<Tokio>)
        .peer(TokioOneThread::NAME, sample::<TokioOneThread>)
        .peer(AsyncExecutor::NAME, sample::<AsyncExecutor>)
        .peer(BevyTasks::NAME, sample::<BevyTasks>)
        .peer(LocalPool::NAME, sample::<LocalPool>);
    vec![row]
}

fn sample<R: Runtime>(length: usize) -> [f64; 1] {
    R::run(time_rounds(length, TASKS * YIELDS, || async {
        let tasks: Vec<_> = (0..TASKS).map(|_| R::spawn(polls_to_finish::<R>())).collect();
        for task in tasks {
            assert!(task.await > YIELDS, "a yield did not suspend its task");
        }
    }))
}

async fn polls_to_finish<R: Runtime>() -> usize {
    let mut yields = pin!(async {
        for _ in 0..YIELDS {
            R::yield_now().await;
        }
    });
    let mut polls = 0;
    poll_fn(|cx| {
        polls += 1;
        yields.as_mut().poll(cx).map(|()| polls)
    })
    .await
}

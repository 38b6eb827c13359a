//! One task submits many futures, which run one after another, and waits for the last.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use framebeat::OrderedQueue;
use futures::future::BoxFuture;
use tokio::sync::mpsc;

use crate::harness::stats::time_rounds;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const ITEMS: usize = 100_000;

pub fn rows() -> Vec<Row> {
    let row = Row::new("ordered-queue")
        .metric("ns/item", [Target::Within(Rival::Peer(Tokio::NAME), 2.0)])
        .subject(Framebeat::NAME, with_queue)
        .peer(Tokio::NAME, with_channel::<Tokio>)
        .peer(TokioOneThread::NAME, with_channel::<TokioOneThread>);
    vec![row]
}

/// How many items have run in their turn. It sticks at the first one that did not.
static IN_TURN: AtomicUsize = AtomicUsize::new(0);

async fn item(index: usize) {
    if IN_TURN.load(Relaxed) == index {
        IN_TURN.store(index + 1, Relaxed);
    }
}

fn verify_round() {
    assert_eq!(IN_TURN.swap(0, Relaxed), ITEMS, "an item was lost or ran out of turn");
}

fn with_queue(length: usize) -> [f64; 1] {
    Framebeat::run(time_rounds(length, ITEMS, || async {
        let queue = OrderedQueue::new();
        for index in 0..ITEMS {
            queue.spawn(item(index));
        }
        queue.join().await;
        verify_round();
    }))
}

fn with_channel<R: Runtime>(length: usize) -> [f64; 1] {
    R::run(time_rounds(length, ITEMS, || async {
        let (queue, mut items) = mpsc::unbounded_channel::<BoxFuture<()>>();
        let consumer = R::spawn(async move {
            while let Some(item) = items.recv().await {
                item.await;
            }
        });
        for index in 0..ITEMS {
            queue.send(Box::pin(item(index))).expect("the consumer listens");
        }
        drop(queue);
        consumer.await;
        verify_round();
    }))
}

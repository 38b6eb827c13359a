//! Two tasks pass a number back and forth. Every executor gets the same channel.

use tokio::sync::mpsc;

use crate::harness::stats::time_rounds;
use crate::harness::{Row, Target};
use crate::runtimes::*;

const ROUND_TRIPS: usize = 20_000;

pub fn rows() -> Vec<Row> {
    let row = Row::new("ping-pong").metric("ns/round trip", [Target::LEVEL_WITH_BEST]);
    vec![on_every_runtime!(row, sample)]
}

fn sample<R: Runtime>(length: usize) -> [f64; 1] {
    R::run(time_rounds(length, ROUND_TRIPS, || async {
        let (ping, mut pings) = mpsc::unbounded_channel();
        let (pong, mut pongs) = mpsc::unbounded_channel();
        let responder = R::spawn(async move {
            while let Some(number) = pings.recv().await {
                pong.send(number + 1).expect("the caller listens");
            }
        });
        let caller = R::spawn(async move {
            for number in 0..ROUND_TRIPS {
                ping.send(number).expect("the responder listens");
                assert_eq!(pongs.recv().await, Some(number + 1));
            }
        });
        caller.await;
        responder.await;
    }))
}

//! Wall time is for the world outside the game. It needs no frames, and never pauses or slows.

use framebeat::prelude::*;
use std::time::Instant;

async fn ping(latency: Duration) -> &'static str {
    time::sleep(latency).await;
    "pong"
}

fn main() {
    Executor::new().block_on(async {
        let start = Instant::now();
        let mut heartbeat = time::interval(Duration::from_millis(100));

        for latency in [5, 20, 5000].map(Duration::from_millis) {
            heartbeat.tick().await;
            match time::timeout(Duration::from_millis(80), ping(latency)).await {
                Ok(reply) => println!("{:4} ms: {reply}", start.elapsed().as_millis()),
                Err(_) => println!("{:4} ms: no answer", start.elapsed().as_millis()),
            }
        }
    });
}

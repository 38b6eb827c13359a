//! What runs when, in tokio's terms alone.

use std::io;
use std::time::Duration;

use super::super::{THREADS, TICK_RATE};
use super::tokio;

pub use tokio::task::yield_now as share_the_thread;
pub use tokio::{spawn as spawn_urgent, spawn as spawn_background};

pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS).enable_all().build()
}

pub struct Ticks(tokio::time::Interval);

impl Ticks {
    pub fn new() -> Self {
        Self(tokio::time::interval(Duration::from_secs(1) / TICK_RATE))
    }

    pub async fn next(&mut self) {
        self.0.tick().await;
    }
}

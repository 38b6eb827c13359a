//! What runs when, with frames for the tick and a background ring for the rest.

use std::io;

use framebeat::{Priority, new_task, next_frame};

use super::super::{THREADS, TICK_RATE};
use super::tokio;
use tokio::task::{JoinHandle, spawn_with};

pub use framebeat::checkpoint as share_the_thread;

pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    // The frame thread runs tasks too.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(THREADS - 1)
        .enable_all()
        .build()?;
    runtime.handle().start_frames(TICK_RATE.into())?;
    Ok(runtime)
}

pub fn spawn_urgent<T: Send + 'static>(
    task: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    spawn_with(new_task().priority(Priority::High), task)
}

pub fn spawn_background(task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
    spawn_with(new_task().priority(Priority::Low), task)
}

pub struct Ticks;

impl Ticks {
    pub fn new() -> Self {
        Self
    }

    pub async fn next(&mut self) {
        next_frame().await;
    }
}

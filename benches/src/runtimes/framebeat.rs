//! framebeat without frames: the frame thread and one worker, under `block_on`.

use std::mem::ManuallyDrop;

use framebeat::Executor;
use futures::FutureExt;

use super::{Job, Runtime, THREADS};

pub struct Framebeat;

impl Framebeat {
    /// The frame thread is one of the threads.
    pub const WORKERS: usize = THREADS - 1;

    /// An executor that is never dropped: the process ends with the sample.
    pub fn executor(workers: usize) -> ManuallyDrop<Executor<()>> {
        let executor = Executor::builder().exact_time(true).workers(workers).build();
        ManuallyDrop::new(executor.expect("the settings are valid"))
    }
}

impl Runtime for Framebeat {
    const NAME: &'static str = "framebeat";

    fn run<F: Job>(main: F) -> F::Output {
        Self::executor(Self::WORKERS).block_on(main)
    }

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output> {
        framebeat::spawn(task).map(|result| result.expect("the task completes"))
    }

    fn spawn_detached(task: impl Job<Output = ()>) {
        framebeat::spawn(task);
    }

    fn yield_now() -> impl Job<Output = ()> {
        framebeat::yield_now()
    }
}

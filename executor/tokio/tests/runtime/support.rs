//! Runtimes of each kind, under a watchdog.

use framebeat_tests::{at_each_worker_count, at_worker_counts};
pub use framebeat_tokio as tokio;
use tokio::runtime::{Builder, Runtime};

/// With no workers it is a current-thread runtime.
pub fn builder(workers: usize) -> Builder {
    let mut builder =
        if workers == 0 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.worker_threads(workers.max(1)).enable_all();
    builder
}

pub fn on_each_runtime(body: impl AsyncFn() + Send + Sync + 'static) {
    at_each_worker_count(move |workers| builder(workers).build().unwrap().block_on(body()));
}

pub fn on_each_multi_thread(body: impl Fn(Runtime) + Send + Sync + 'static) {
    at_worker_counts(&[1, 2, 8], move |workers| body(builder(workers).build().unwrap()));
}

//! Libraries that know nothing of framebeat, and whose tasks are its own.

mod grpc;
mod http;
mod quic;

use std::time::Duration;

use framebeat::profile::TaskInfo;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Handle};

/// With no workers it is a current-thread runtime.
fn on_each_runtime(body: impl AsyncFn()) {
    for workers in [0, 1, 2, 8] {
        let mut builder =
            if workers == 0 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let runtime = builder.worker_threads(workers.max(1)).enable_all().build().unwrap();
        let in_time = async { tokio::time::timeout(Duration::from_secs(60), body()).await };
        runtime.block_on(in_time).unwrap_or_else(|_| panic!("it hangs at {workers} workers"));
    }
}

async fn listen() -> (TcpListener, std::net::SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// The live tasks that the source of `library` has spawned.
fn tasks_of(library: &str) -> Vec<TaskInfo> {
    let mut tasks = Handle::current().executor().dump_tasks().tasks;
    tasks.retain(|task| task.site.file().contains(&format!("{library}-0.")));
    tasks
}

//! Each executor behind one trait, so that a workload is written once and compiled for each.

mod framebeat;
mod peers;
pub mod splitters;

pub use self::framebeat::Framebeat;
pub use peers::{AsyncExecutor, BevyTasks, Forte, LocalPool, Tokio, TokioOneThread};

/// How many threads may run tasks, the main thread included if it runs any.
pub const THREADS: usize = 2;

/// What every executor here can spawn.
pub trait Job: Future<Output: Send + 'static> + Send + 'static {}

impl<F: Future<Output: Send + 'static> + Send + 'static> Job for F {}

pub trait Runtime: 'static {
    const NAME: &'static str;
    /// Whether all tasks stay on the main thread.
    const IS_SINGLE_THREADED: bool = false;
    /// How many tasks to wake between yields. Each peer has about the size that it measured best at.
    const WAKE_BATCH: usize = 256;

    /// Starts the executor and runs `main` on it. The other functions work inside `main`.
    fn run<F: Job>(main: F) -> F::Output;

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output>;

    fn spawn_detached(task: impl Job<Output = ()>);

    /// Lets other tasks run. On tokio too, waking oneself is cheaper than its own `yield_now`.
    fn yield_now() -> impl Job<Output = ()> {
        futures_lite::future::yield_now()
    }
}

pub async fn yield_until<R: Runtime>(mut condition: impl FnMut() -> bool) {
    while !condition() {
        R::yield_now().await;
    }
}

/// Adds framebeat and every peer to `$row`, each with its own instance of `$sample`.
macro_rules! on_every_runtime {
    ($row:expr, $sample:ident) => {
        $row.subject(Framebeat::NAME, $sample::<Framebeat>)
            .peer(Tokio::NAME, $sample::<Tokio>)
            .peer(TokioOneThread::NAME, $sample::<TokioOneThread>)
            .peer(AsyncExecutor::NAME, $sample::<AsyncExecutor>)
            .peer(BevyTasks::NAME, $sample::<BevyTasks>)
            .peer(Forte::NAME, $sample::<Forte>)
            .peer(LocalPool::NAME, $sample::<LocalPool>)
    };
}
pub(crate) use on_every_runtime;

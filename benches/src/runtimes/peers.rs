//! The other executors. None is torn down: the process ends with the sample.

use std::cell::OnceCell;
use std::future::pending;
use std::mem::ManuallyDrop;
use std::thread;

use async_executor::StaticExecutor;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use futures::FutureExt;
use futures::executor::LocalSpawner;
use futures::task::LocalSpawnExt;
use futures_lite::future::block_on;

use super::{Job, Runtime, THREADS};

/// tokio's multi-thread scheduler, or its current-thread one, which wins some rows.
pub struct TokioWith<const ONE_THREAD: bool>;
pub type Tokio = TokioWith<false>;
pub type TokioOneThread = TokioWith<true>;

impl<const ONE_THREAD: bool> Runtime for TokioWith<ONE_THREAD> {
    const NAME: &'static str = if ONE_THREAD { "tokio-1t" } else { "tokio" };
    const IS_SINGLE_THREADED: bool = ONE_THREAD;
    const WAKE_BATCH: usize = 128;

    fn run<F: Job>(main: F) -> F::Output {
        use tokio::runtime::Builder;
        let mut builder =
            if ONE_THREAD { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let runtime = builder.worker_threads(THREADS).enable_time().build();
        // As a task, `main` spawns and wakes through a worker's own queue, not the shared one.
        ManuallyDrop::new(runtime.expect("tokio starts"))
            .block_on(async { Self::spawn(main).await })
    }

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output> {
        tokio::spawn(task).map(|result| result.expect("the task completes"))
    }

    fn spawn_detached(task: impl Job<Output = ()>) {
        tokio::spawn(task);
    }
}

/// async-executor's static flavour, which saves it a registry of tasks.
pub struct AsyncExecutor;

static ASYNC_EXECUTOR: StaticExecutor = StaticExecutor::new();

impl Runtime for AsyncExecutor {
    const NAME: &'static str = "async-executor";
    const WAKE_BATCH: usize = 2048;

    fn run<F: Job>(main: F) -> F::Output {
        for _ in 1..THREADS {
            thread::spawn(|| block_on(ASYNC_EXECUTOR.run(pending::<()>())));
        }
        block_on(ASYNC_EXECUTOR.run(Self::spawn(main)))
    }

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output> {
        ASYNC_EXECUTOR.spawn(task)
    }

    fn spawn_detached(task: impl Job<Output = ()>) {
        ASYNC_EXECUTOR.spawn(task).detach();
    }
}

pub struct BevyTasks;

impl Runtime for BevyTasks {
    const NAME: &'static str = "bevy_tasks";
    const WAKE_BATCH: usize = 2048;

    fn run<F: Job>(main: F) -> F::Output {
        ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(THREADS).build());
        block_on(Self::spawn(main))
    }

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output> {
        ComputeTaskPool::get().spawn(task)
    }

    fn spawn_detached(task: impl Job<Output = ()>) {
        ComputeTaskPool::get().spawn(task).detach();
    }
}

/// forte shares work only inside `join`, so a future stays on the thread that woke it.
pub struct Forte;

static FORTE: forte::ThreadPool = forte::ThreadPool::new();

impl Runtime for Forte {
    const NAME: &'static str = "forte";
    const IS_SINGLE_THREADED: bool = true;

    fn run<F: Job>(main: F) -> F::Output {
        FORTE.resize_to(THREADS - 1);
        // Its `block_on` stops running other tasks once its own future has been woken.
        FORTE.with_worker(|worker| {
            let main = worker.spawn_future(main);
            while !main.is_finished() {
                worker.yield_now();
            }
            block_on(main)
        })
    }

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output> {
        FORTE.spawn_future(task)
    }

    fn spawn_detached(task: impl Job<Output = ()>) {
        FORTE.spawn_future(task).detach();
    }

    /// Its queue is last in, first out: a task that woke itself would just run again.
    async fn yield_now() {
        FORTE.with_worker(|worker| while worker.yield_local() == forte::Yield::Executed {});
    }
}

/// The single-threaded executor of the `futures` crate.
pub struct LocalPool;

thread_local! {
    static SPAWNER: OnceCell<LocalSpawner> = const { OnceCell::new() };
}

impl Runtime for LocalPool {
    const NAME: &'static str = "LocalPool";
    const IS_SINGLE_THREADED: bool = true;

    fn run<F: Job>(main: F) -> F::Output {
        let mut pool = ManuallyDrop::new(futures::executor::LocalPool::new());
        SPAWNER.with(|cell| cell.set(pool.spawner())).expect("a process runs one sample");
        pool.run_until(main)
    }

    fn spawn<F: Job>(task: F) -> impl Job<Output = F::Output> {
        let (task, handle) = task.remote_handle();
        Self::spawn_detached(task);
        handle
    }

    fn spawn_detached(task: impl Job<Output = ()>) {
        let spawned = SPAWNER.with(|cell| cell.get().expect("the pool runs").spawn_local(task));
        spawned.expect("the pool is alive");
    }
}

//! Starting and stopping a runtime.

use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use framebeat::Executor;
use framebeat_tests::{at_each_worker_count, watchdog};

use crate::support::{builder, on_each_runtime, tokio};

/// Starts one thread of each kind, and a task that holds `token` for ever.
async fn use_everything(token: Arc<AtomicIsize>) {
    tokio::spawn(async move {
        let _held = (token, tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap());
        tokio::time::sleep(Duration::MAX).await;
    });
    tokio::task::spawn_blocking(|| {}).await.unwrap();
    tokio::fs::metadata(".").await.unwrap();
}

fn counting_threads(workers: usize, running: &Arc<AtomicIsize>) -> tokio::runtime::Builder {
    let count = |change| {
        let running = running.clone();
        move || _ = running.fetch_add(change, Ordering::Relaxed)
    };
    let mut builder = builder(workers);
    builder.on_thread_start(count(1)).on_thread_stop(count(-1));
    builder
}

fn with_and_without_reactor_thread(body: fn(usize, usize)) {
    at_each_worker_count(move |workers| {
        [1, 0].into_iter().for_each(|reactors| body(workers, reactors))
    });
}

#[test]
fn dropping_a_runtime_ends_every_thread_and_frees_everything() {
    with_and_without_reactor_thread(|workers, reactors| {
        let running = Arc::default();
        let runtime =
            counting_threads(workers, &running).reactor_threads(reactors).build().unwrap();
        runtime.block_on(use_everything(running.clone()));
        framebeat_tests::eventually(|| running.load(Ordering::Relaxed) > 0);
        drop(runtime);
        assert_eq!(running.load(Ordering::Relaxed), 0);
        assert_eq!(Arc::strong_count(&running), 1);
    });
}

#[test]
fn so_does_dropping_a_frame_runtime() {
    with_and_without_reactor_thread(|workers, reactors| {
        let running = Arc::default();
        let executor = Executor::<()>::builder().workers(workers);
        let mut runtime = counting_threads(1, &running)
            .reactor_threads(reactors)
            .build_with_executor(executor)
            .unwrap();
        runtime.drive(|executor| executor.block_on(use_everything(running.clone())));
        drop(runtime);
        framebeat_tests::eventually(|| Arc::strong_count(&running) == 1);
        assert_eq!(running.load(Ordering::Relaxed), 0);
    });
}

#[test]
fn dropping_waits_for_a_blocking_closure_that_outlasts_the_executor() {
    watchdog(|| {
        let runtime = builder(1).build().unwrap();
        let (progress, seen) = mpsc::channel();
        let handle = runtime.handle().clone();
        runtime.spawn_blocking(move || {
            progress.send("started").unwrap();
            framebeat_tests::eventually(|| {
                handle.executor().state() == framebeat::LifecycleState::Stopped
            });
            progress.send("ended").unwrap();
        });
        assert_eq!(seen.recv(), Ok("started"));
        drop(runtime);
        assert_eq!(seen.try_recv(), Ok("ended"));
    });
}

#[test]
fn no_task_starts_after_a_shutdown_in_the_background() {
    at_each_worker_count(|workers| {
        let runtime = builder(workers).build().unwrap();
        let handle = runtime.handle().clone();
        runtime.shutdown_background();
        let tasks = [handle.spawn(async {}), handle.spawn_blocking(|| {})];
        for task in tasks {
            assert!(futures::executor::block_on(task).unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn a_current_thread_runtime_runs_its_tasks_on_each_callers_thread() {
    watchdog(|| {
        let runtime = builder(0).build().unwrap();
        let check = || {
            for _ in 0..50 {
                let task = runtime.spawn(async { tokio::runtime::worker_index() });
                assert_eq!(runtime.block_on(task).unwrap(), Some(0));
            }
        };
        std::thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(check))));
        let task = runtime.spawn(async { std::thread::current().id() });
        assert_eq!(runtime.block_on(task).unwrap(), std::thread::current().id());
    });
}

#[test]
fn too_many_workers_are_refused_with_the_cause() {
    watchdog(|| {
        let error = builder(100_000).build().unwrap_err();
        assert!(error.to_string().contains("workers"), "{error}");
    });
}

#[test]
fn an_enter_guard_may_be_held_across_an_await() {
    on_each_runtime(async || {
        let handle = tokio::runtime::Handle::current();
        let _entered = handle.enter();
        tokio::task::yield_now().await;
        assert_eq!(tokio::spawn(async { 7 }).await.unwrap(), 7);
    });
}

#[test]
fn there_may_be_no_limit_to_blocking_threads() {
    watchdog(|| {
        let runtime = builder(0).max_blocking_threads(usize::MAX).build().unwrap();
        assert_eq!(runtime.block_on(runtime.spawn_blocking(|| 7)).unwrap(), 7);
    });
}

#[test]
fn the_executors_hook_runs_after_the_runtimes_on_each_thread_that_takes_a_worker() {
    thread_local!(static HOOKS: std::cell::RefCell<String> = Default::default());
    let note = |hook: &str| HOOKS.with_borrow_mut(|hooks| hooks.push_str(hook));

    framebeat_tests::at_worker_counts(&[1, 2, 8], move |workers| {
        let executor = Executor::<()>::builder().workers(workers);
        let executor = executor.on_thread_start(move |kind| note(&format!(", {kind:?}")));
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.on_thread_start(move || note("tokio"));
        let runtime = builder.build_with_executor(executor).unwrap();

        // Every worker gets a new thread, since each of the first ones blocks.
        let everyone = Arc::new(std::sync::Barrier::new(2 * workers));
        let (report, reports) = mpsc::channel();
        for _ in 0..2 * workers {
            let (everyone, report) = (everyone.clone(), report.clone());
            runtime.handle().spawn(async move {
                tokio::task::block_in_place(|| everyone.wait());
                report.send(HOOKS.with_borrow(String::clone)).unwrap();
            });
        }
        let seen = Vec::from_iter(reports.iter().take(2 * workers));
        assert_eq!(seen, vec!["tokio, Worker"; 2 * workers]);
    });
}

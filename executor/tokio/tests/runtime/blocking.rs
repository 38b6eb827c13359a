//! Blocking threads, and handing a worker over.

use std::collections::HashSet;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use framebeat_tests::{planned_panic, watchdog};

use crate::support::{builder, on_each_multi_thread, tokio};
use tokio::task::{JoinSet, block_in_place, spawn_blocking};

#[test]
fn more_tasks_than_workers_block_in_place_at_once() {
    const TASKS: usize = 20;
    on_each_multi_thread(|runtime| {
        for _ in 0..5 {
            let all_in = Arc::new(Barrier::new(TASKS));
            let meet =
                |all_in: Arc<Barrier>| async move { block_in_place(|| all_in.wait().is_leader()) };
            let tasks = async {
                JoinSet::from_iter(std::iter::repeat_n(all_in, TASKS).map(meet)).join_all().await
            };
            assert_eq!(runtime.block_on(tasks).into_iter().filter(|&leads| leads).count(), 1);
        }
    });
}

#[test]
fn no_task_is_lost_while_workers_change_threads() {
    on_each_multi_thread(|runtime| {
        runtime.handle().start_frames(1000.0).unwrap();
        let hop = |_| async {
            for round in 0..200 {
                block_in_place(thread::yield_now);
                if round % 20 == 0 {
                    framebeat::next_frame().await;
                }
                tokio::spawn(async {}).await.unwrap();
            }
        };
        assert_eq!(
            runtime.block_on(async { JoinSet::from_iter((0..8).map(hop)).join_all().await }).len(),
            8
        );
    });
}

#[test]
fn a_worker_survives_a_panic_in_block_in_place() {
    on_each_multi_thread(|runtime| {
        let task = runtime.spawn(async { block_in_place::<_, ()>(|| planned_panic()) });
        assert!(runtime.block_on(task).unwrap_err().is_panic());
        runtime.block_on(runtime.spawn(async {})).unwrap();
    });
}

#[test]
fn tokios_blocking_calls_work_in_block_in_place_and_panic_outside_it() {
    on_each_multi_thread(|runtime| {
        let lock = || tokio::sync::Mutex::new(()).blocking_lock().to_owned();
        runtime.block_on(runtime.spawn(async move { block_in_place(lock) })).unwrap();
        runtime.block_on(runtime.spawn_blocking(lock)).unwrap();
        assert!(runtime.block_on(runtime.spawn(async move { lock() })).unwrap_err().is_panic());
    });
}

#[test]
fn the_limit_on_blocking_threads_holds() {
    watchdog(|| {
        let runtime = builder(2).max_blocking_threads(2).build().unwrap();
        let tasks =
            Vec::from_iter((0..50).map(|_| runtime.spawn_blocking(|| thread::current().id())));
        let threads =
            HashSet::<_>::from_iter(tasks.into_iter().map(|task| runtime.block_on(task).unwrap()));
        assert!(threads.len() <= 2);
    });
}

#[test]
fn an_idle_blocking_thread_ends_after_its_keep_alive() {
    watchdog(|| {
        let (stopped, stops) = mpsc::channel();
        let runtime = builder(1)
            .thread_name("mine")
            .thread_keep_alive(Duration::from_millis(1))
            .on_thread_stop(move || _ = stopped.send(thread::current().id()))
            .build()
            .unwrap();
        let worked = runtime.block_on(async { spawn_blocking(thread::current).await }).unwrap();
        assert_eq!(worked.name(), Some("mine"));
        assert_eq!(stops.recv_timeout(Duration::from_secs(9)), Ok(worked.id()));
    });
}

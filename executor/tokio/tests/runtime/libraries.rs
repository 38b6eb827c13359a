//! Code that was built on real tokio, beside this crate's tasks.

use std::time::Duration;

use framebeat_tests::watchdog;

use crate::support::{builder, on_each_runtime, tokio};

#[test]
fn a_librarys_spawn_and_sleep_work_inside_a_task() {
    on_each_runtime(async || {
        let task = tokio::spawn(async {
            real_tokio::time::sleep(Duration::from_millis(1)).await;
            real_tokio::spawn(async { 7 }).await.unwrap()
        });
        assert_eq!(task.await.unwrap(), 7);
    });
}

#[test]
fn a_librarys_task_can_call_back_into_this_crate() {
    on_each_runtime(async || {
        let callback = real_tokio::spawn(async {
            tokio::time::sleep(Duration::from_micros(100)).await;
            tokio::task::block_in_place(|| {});
            tokio::spawn(async { tokio::runtime::worker_index() }).await.unwrap()
        });
        assert!(callback.await.unwrap().is_some());
    });
}

#[test]
fn files_and_processes_work() {
    on_each_runtime(async || {
        let task = tokio::spawn(async {
            let manifest = tokio::fs::read_to_string("Cargo.toml").await.unwrap();
            let cargo = tokio::process::Command::new(env!("CARGO")).arg("--version").output().await;
            (manifest, cargo.unwrap().stdout)
        });
        let (manifest, version) = task.await.unwrap();
        assert!(manifest.contains("framebeat-tokio") && version.starts_with(b"cargo"));
    });
}

#[test]
fn more_reactor_threads_run_libraries_tasks_side_by_side() {
    watchdog(|| {
        let runtime = builder(1).reactor_threads(2).build().unwrap();
        let both = std::sync::Arc::new(std::sync::Barrier::new(2));
        let meet = |both: std::sync::Arc<std::sync::Barrier>| {
            runtime.handle().reactor().spawn(async move { both.wait().is_leader() })
        };
        let leads = [both.clone(), both].map(meet).map(|task| runtime.block_on(task).unwrap());
        assert_ne!(leads[0], leads[1]);
    });
}

//! Frames, rings and groups, from a tokio program.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use framebeat::{Executor, Group, Priority, new_task, next_frame, wait_frames};
use framebeat_tests::{PLANNED, at_each_worker_count, planned_panic, watchdog};

use crate::support::{builder, on_each_multi_thread, on_each_runtime, tokio};
use tokio::runtime::Handle;
use tokio::task::spawn_with;

#[test]
fn pausing_the_executor_holds_tokio_tasks() {
    watchdog(|| {
        builder(0).build().unwrap().block_on(async {
            let executor = Handle::current().executor().clone();
            executor.pause();
            let task = tokio::spawn(async {});
            tokio::task::yield_now().await;
            assert!(!task.is_finished());
            executor.resume();
            task.await.unwrap();
        });
    });
}

#[test]
fn rings_order_tasks_and_are_inherited() {
    watchdog(|| {
        let order = Arc::new(Mutex::new(Vec::new()));
        let note = |name| {
            let order = order.clone();
            async move { order.lock().unwrap().push(name) }
        };
        builder(0).build().unwrap().block_on(async {
            let low = spawn_with(new_task().priority(Priority::Low), note("low"));
            tokio::spawn(note("normal"));
            let child = note("child of high");
            spawn_with(new_task().priority(Priority::High), async { drop(tokio::spawn(child)) });
            low.await.unwrap();
        });
        assert_eq!(*order.lock().unwrap(), ["child of high", "normal", "low"]);
    });
}

#[test]
fn a_group_cancels_tokio_tasks() {
    on_each_runtime(async || {
        let level = Group::new();
        let task = spawn_with(new_task().group(&level), std::future::pending::<()>());
        drop(level);
        assert!(task.await.unwrap_err().is_cancelled());
    });
}

#[test]
fn the_executors_own_tasks_can_use_tokio() {
    on_each_runtime(async || {
        let task = framebeat::spawn(async {
            tokio::time::sleep(Duration::from_micros(100)).await;
            let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
            socket.send_to(b"ping", socket.local_addr().unwrap()).await.unwrap();
            tokio::spawn(async move { socket.recv(&mut [0; 8]).await.unwrap() }).await.unwrap()
        });
        assert_eq!(task.await.unwrap(), 4);
    });
}

#[test]
fn frames_start_stop_and_start_again() {
    on_each_multi_thread(|runtime| {
        let handle = runtime.handle();
        handle.start_frames(1000.0).unwrap();
        let first = runtime.block_on(async { next_frame().await.index() });
        handle.stop_frames();
        let later = runtime.spawn(async {
            wait_frames(3).await;
            next_frame().await.index()
        });
        handle.start_frames(500.0).unwrap();
        assert!(runtime.block_on(later).unwrap() > first + 3);
    });
}

#[test]
fn frames_are_refused_with_the_cause() {
    watchdog(|| {
        let runtime = builder(1).build().unwrap();
        for rate in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_eq!(
                runtime.handle().start_frames(rate).unwrap_err().kind(),
                ErrorKind::InvalidInput
            );
        }
        let error = builder(0).build().unwrap().handle().start_frames(60.0).unwrap_err();
        assert!(error.to_string().contains("multi-thread"));
    });
}

#[test]
fn a_frame_runtime_steps_tokio_tasks_with_the_world() {
    at_each_worker_count(|workers| {
        let executor = Executor::<u32>::builder().workers(workers).frame_rate(1000.0);
        let mut runtime = builder(1).build_with_executor(executor).unwrap();
        let mut score = 0;
        runtime.drive(|executor| {
            let world = executor.world();
            executor.run(&mut score, async move {
                let task = tokio::spawn(async {
                    next_frame().await;
                    tokio::time::sleep(Duration::from_micros(100)).await;
                    tokio::task::block_in_place(|| 3)
                        + tokio::task::spawn_blocking(|| 4).await.unwrap()
                });
                let points = task.await.unwrap();
                world.with(|score| *score = points);
            })
        });
        assert_eq!(score, 7);
    });
}

#[test]
fn a_panic_reaches_both_the_handle_and_the_frame_report() {
    watchdog(|| {
        let executor = Executor::<()>::builder().workers(0);
        let mut runtime = builder(1).build_with_executor(executor).unwrap();
        let task = runtime.handle().spawn(async { planned_panic() });
        let report = runtime.drive(|executor| executor.tick(&mut (), Duration::from_millis(1)));
        assert_eq!(report.panics.len(), 1);
        let panic = report.panics[0].to_string();
        assert!(panic.contains(PLANNED) && panic.contains(file!()), "{panic}");
        assert!(runtime.handle().block_on(task).unwrap_err().is_panic());
    });
}

//! Nothing that is always ready holds a thread for ever.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use framebeat::Executor;
use framebeat_tests::watchdog;

use crate::support::{builder, on_each_runtime, tokio};
use tokio::runtime::Handle;
use tokio::task::{JoinSet, LocalSet};

async fn chatter_on_a_channel() {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    loop {
        sender.send(()).unwrap();
        receiver.recv().await;
    }
}

async fn chatter_on_a_socket() {
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    socket.connect(socket.local_addr().unwrap()).await.unwrap();
    loop {
        socket.send(b"more").await.unwrap();
    }
}

async fn sleep_for_no_time() {
    loop {
        tokio::time::sleep(Duration::ZERO).await;
    }
}

/// An abort takes effect only between polls, so it ends a task only if that yields.
fn assert_yields<F: Future<Output = ()> + Send + 'static>(endless: fn() -> F) {
    on_each_runtime(async move || {
        let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
        let count = Handle::current().metrics().num_workers() + 1;
        let start = |started: tokio::sync::mpsc::UnboundedSender<()>| async move {
            started.send(()).unwrap();
            endless().await;
        };
        let mut tasks = JoinSet::from_iter(std::iter::repeat_n(started, count).map(start));
        for _ in 0..count {
            starts.recv().await.unwrap();
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
        tasks.shutdown().await;
    });
}

#[test]
fn a_channel_yields() {
    assert_yields(chatter_on_a_channel);
}

#[test]
fn a_socket_yields() {
    assert_yields(chatter_on_a_socket);
}

#[test]
fn a_sleep_that_is_over_yields() {
    assert_yields(sleep_for_no_time);
}

#[test]
fn local_tasks_each_get_a_budget() {
    on_each_runtime(async || {
        let set = LocalSet::new();
        set.spawn_local(chatter_on_a_channel());
        let has_budget = set.spawn_local(async { tokio::task::coop::has_budget_remaining() });
        assert!(set.run_until(has_budget).await.unwrap());
    });
}

#[test]
fn a_frame_ends_beside_a_task_that_is_always_ready() {
    watchdog(|| {
        let executor = Executor::<()>::builder().workers(0);
        let mut runtime = builder(1).build_with_executor(executor).unwrap();
        let has_started = Arc::new(AtomicBool::new(false));
        let flag = has_started.clone();
        runtime.handle().spawn(async move {
            flag.store(true, Ordering::Relaxed);
            chatter_on_a_channel().await;
        });
        runtime.drive(|executor| executor.advance(&mut (), Duration::from_millis(50)));
        assert!(has_started.load(Ordering::Relaxed));
    });
}

#[test]
fn a_spent_budget_does_not_leak_into_the_executors_own_tasks() {
    on_each_runtime(async || {
        let _spender = JoinSet::from_iter([chatter_on_a_channel()]);
        let native = framebeat::spawn(async {
            for _ in 0..100 {
                framebeat::yield_now().await;
                assert!(tokio::task::coop::has_budget_remaining());
            }
        });
        native.await.unwrap();
    });
}

//! Work arrives as the frame thread returns to a host that sleeps until `on_wake`.

use std::future::ready;
use std::sync::Arc;

use crate::Executor;
use crate::platform::Parker;

use super::tools::{Latch, Tally, builder, check, finish, thread};

/// An executor whose `on_wake` unparks the host.
fn hosted(workers: usize) -> (Executor, Parker) {
    let host = Parker::default();
    let unparker = Arc::new(host.unparker());
    (builder(workers).on_wake(move || _ = unparker.unpark()).build().unwrap(), host)
}

/// An event loop, which ends when `done` is counted on its own thread.
fn pump_until(done: &Tally, exec: &mut Executor, host: &Parker) {
    exec.pump(&mut ());
    while done.get() == 0 {
        host.park();
        exec.pump(&mut ());
    }
}

#[test]
fn a_wake_of_a_local_task_reaches_the_host() {
    check(3, || {
        let ((mut exec, host), go, done) = (hosted(0), Latch::default(), Tally::default());
        exec.spawn_local(done.add_after(go.opened()));
        // The spawn has called `on_wake`, which must not cover for the call that is at stake.
        host.park();
        let waker = go.open_from_another_thread();
        pump_until(&done, &mut exec, &host);
        finish(exec, [waker]);
    });
}

#[test]
fn a_send_task_reaches_a_host_with_no_workers() {
    check(3, || {
        let ((mut exec, host), done) = (hosted(0), Tally::default());
        let (handle, task) = (exec.handle(), done.add_after(ready(())));
        let spawner = thread(move || drop(handle.spawn(task)));
        pump_until(&done, &mut exec, &host);
        finish(exec, [spawner]);
    });
}

#[test]
fn a_send_task_reaches_a_host_whose_last_worker_was_stood_down() {
    check(1, || {
        let ((mut exec, host), done) = (hosted(1), Tally::default());
        let (handle, task, ran) = (exec.handle(), done.clone(), Latch::default());
        // The worker may still take the task, so the host hears of its end through a local one.
        exec.spawn_local(task.add_after(ran.opened()));
        host.park();
        let spawner = thread(move || {
            handle.set_active_workers(0);
            handle.spawn(ran.open_after(ready(())));
        });
        pump_until(&done, &mut exec, &host);
        finish(exec, [spawner]);
    });
}

/// As `framebeat-tokio` waits for the future of `block_on`, which is no task.
#[test]
fn news_reaches_a_shift() {
    check(3, || {
        let (exec, mut workers) = builder(1).build_without_threads().unwrap();
        let (waker, news) = (workers[0].waker(), Tally::default());
        let told = news.clone();
        let reporter = thread(move || {
            told.add();
            waker.wake();
        });
        let shift = workers.remove(0).start_shift();
        while shift.run_next() || news.get() == 0 {
            shift.wait(|| ());
        }
        drop(shift);
        finish(exec, [reporter]);
    });
}

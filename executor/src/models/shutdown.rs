//! Every future is dropped once, on a thread that may drop it, whatever races the shutdown.

use std::future::pending;

use futures::future::{BoxFuture, FutureExt};

use crate::platform::defer;
use crate::{Executor, Priority};

use super::tools::{Latch, Tally, check, executor, shut_down, thread};

/// `spawn` starts the task that another thread wakes.
fn check_wake(spawn: fn(&Executor, BoxFuture<'static, ()>)) {
    check(3, move || {
        let (mut exec, go, drops) = (executor(0), Latch::default(), Tally::default());
        let task = drops.add_on_drop(go.opened().then(|()| pending::<()>()));
        spawn(&exec, task.boxed());
        exec.pump(&mut ());
        let waker = go.open_from_another_thread();
        shut_down(&mut exec);
        assert_eq!(drops.get(), 1);
        waker.join().unwrap();
    });
}

#[test]
fn a_local_task_woken_during_shutdown_is_dropped_on_its_thread() {
    check_wake(|exec, task| {
        let home = loom::thread::current().id();
        let guard = defer(move || assert_eq!(loom::thread::current().id(), home));
        exec.spawn_local(task.map(|()| drop(guard)));
    });
}

#[test]
fn a_send_task_woken_during_shutdown_is_dropped() {
    check_wake(|exec, task| drop(exec.spawn(task)));
}

#[test]
fn a_task_spawned_during_shutdown_is_dropped() {
    check(3, || {
        let (mut exec, drops) = (executor(0), Tally::default());
        let (handle, task) = (exec.handle(), drops.add_on_drop(pending::<()>()));
        let spawner = thread(move || drop(handle.spawn(task)));
        shut_down(&mut exec);
        spawner.join().unwrap();
        assert_eq!(drops.get(), 1);
    });
}

/// A task joins its scope only after its first poll, which shutdown's search may just precede.
#[test]
fn a_task_in_its_first_poll_during_shutdown_is_dropped() {
    check(1, || {
        let (mut exec, drops) = (executor(1), Tally::default());
        // The catch-up before a shutdown would wait for a frame task.
        exec.new_task().priority(Priority::Low).spawn(drops.add_on_drop(pending::<()>()));
        // The worker goes first, so that one preemption can stop it anywhere.
        loom::thread::yield_now();
        shut_down(&mut exec);
        assert_eq!(drops.get(), 1);
    });
}

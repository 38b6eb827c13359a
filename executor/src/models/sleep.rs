//! Work arrives as the thread that must run it goes to sleep.

use std::future::ready;

use crate::Priority;
use crate::runtime::Lane;
use crate::runtime::admission::{Outlook, publish};
use crate::runtime::queue::withdraw_hint;

use super::tools::{Latch, check, executor, finish, settled, thread};

#[test]
fn a_spawn_reaches_a_worker() {
    check(3, || {
        let (exec, done) = (executor(1), Latch::default());
        exec.spawn(done.open_after(ready(())));
        done.block();
        finish(exec, []);
    });
}

#[test]
fn a_foreign_spawn_reaches_a_worker() {
    check(3, || {
        let (exec, done) = (executor(1), Latch::default());
        let (handle, task) = (exec.handle(), done.open_after(ready(())));
        let spawner = thread(move || drop(handle.spawn(task)));
        done.block();
        finish(exec, [spawner]);
    });
}

#[test]
fn a_foreign_wake_reaches_a_worker() {
    check(2, || {
        let (exec, go, done) = (executor(1), Latch::default(), Latch::default());
        exec.spawn(done.open_after(go.opened()));
        let waker = go.open_from_another_thread();
        done.block();
        finish(exec, [waker]);
    });
}

#[test]
fn a_foreign_wake_of_a_local_task_reaches_the_frame_thread() {
    check(3, || {
        let (mut exec, go) = (executor(0), Latch::default());
        let waker = go.open_from_another_thread();
        exec.block_on(go.opened());
        finish(exec, [waker]);
    });
}

#[test]
fn a_foreign_wake_of_a_send_task_reaches_the_frame_thread() {
    check(3, || {
        let (mut exec, go, done) = (executor(0), Latch::default(), Latch::default());
        exec.spawn(done.open_after(go.opened()));
        let waker = go.open_from_another_thread();
        exec.block_on(done.opened());
        finish(exec, [waker]);
    });
}

/// Two spawns may both count on one searcher. The first task holds that worker until the second
/// has run, so the searcher must have roused the other.
#[test]
fn the_last_searcher_hands_the_search_on() {
    check(1, || {
        let (exec, second_ran) = (settled(|| executor(2)), Latch::default());
        let awaited = second_ran.clone();
        exec.spawn(async move { awaited.block() });
        exec.spawn(second_ran.open_after(ready(())));
        second_ran.block();
        finish(exec, []);
    });
}

/// The spawn may rouse the worker that is being stood down.
#[test]
fn a_worker_that_is_stood_down_hands_its_wake_on() {
    check(1, || {
        let (exec, done) = (settled(|| executor(2)), Latch::default());
        exec.handle().set_active_workers(1);
        exec.spawn(done.open_after(ready(())));
        done.block();
        finish(exec, []);
    });
}

/// The first outlook has no room for the slice and never expires, so only the second can free it.
#[test]
fn a_new_outlook_reaches_a_worker_that_has_put_a_slice_off() {
    check(2, || {
        let (exec, done) = (settled(|| executor(1)), Latch::default());
        let handle = exec.handle();
        publish(handle.core(), Outlook::of_gap(0, 0));
        exec.new_task().priority(Priority::Low).spawn(done.open_after(ready(())));
        publish(handle.core(), Outlook::default());
        done.block();
        finish(exec, []);
    });
}

/// A busy thread learns of more urgent work from the hints alone.
#[test]
fn a_hint_that_is_withdrawn_as_work_arrives_is_put_back() {
    check(3, || {
        let (exec, lane) = (executor(0), Lane::free(Priority::High));
        let (handle, core) = (exec.handle(), exec.handle().core().clone());
        core.queues.hints().insert(lane);
        let spawner =
            thread(move || drop(handle.new_task().priority(Priority::High).spawn(ready(()))));
        withdraw_hint(&core, lane);
        spawner.join().unwrap();
        assert!(core.queues.hints().get().has(lane));
        finish(exec, []);
    });
}

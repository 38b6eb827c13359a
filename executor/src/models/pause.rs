//! A pause keeps a wake, and the resume that races it hands the wake on.

use crate::{Executor, Group, Priority};

use super::tools::{Latch, Tally, check, executor, finish};

fn group(exec: &Executor) -> Group {
    let _entered = exec.handle().enter();
    Group::new()
}

#[test]
fn a_wake_survives_a_pause_of_the_executor() {
    check(2, || {
        let (exec, go, done) = (executor(1), Latch::default(), Latch::default());
        exec.spawn(done.open_after(go.opened()));
        exec.handle().pause();
        go.open();
        exec.handle().resume();
        done.block();
        finish(exec, []);
    });
}

#[test]
fn a_wake_survives_a_pause_of_the_group() {
    check(2, || {
        let (exec, go, done) = (executor(1), Latch::default(), Latch::default());
        let group = group(&exec);
        group.spawn(done.open_after(go.opened()));
        group.pause();
        go.open();
        group.resume();
        done.block();
        finish(exec, []);
    });
}

/// The task may pass from one list of held tasks to the other.
#[test]
fn a_wake_survives_pauses_that_overlap() {
    check(2, || {
        let (exec, done) = (executor(1), Latch::default());
        let group = group(&exec);
        exec.handle().pause();
        group.spawn(done.open_after(std::future::ready(())));
        group.pause();
        exec.handle().resume();
        group.resume();
        done.block();
        finish(exec, []);
    });
}

#[test]
fn a_paused_task_is_dropped_when_its_group_is_cancelled() {
    check(2, || {
        let (exec, dropped) = (executor(1), Latch::default());
        let (group, latch) = (group(&exec), dropped.clone());
        let guard = crate::platform::defer(move || latch.open());
        group.pause();
        group.spawn(async move {
            let _guard = guard;
            unreachable!("the task was paused and then cancelled");
        });
        group.cancel();
        dropped.block();
        finish(exec, []);
    });
}

#[test]
fn once_a_pause_has_taken_hold_no_poll_is_running_or_begins() {
    check(2, || {
        let (mut exec, polls) = (executor(1), Tally::default());
        let (handle, own) = (exec.handle(), polls.clone());
        exec.new_task().priority(Priority::Low).spawn(async move {
            (0..2).for_each(|_| own.add());
        });
        handle.pause();
        exec.block_on(handle.paused());
        let seen = polls.newest();
        loom::thread::yield_now();
        assert!(seen != 1 && polls.newest() == seen);
        finish(exec, []);
    });
}

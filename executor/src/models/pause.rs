//! A pause keeps a wake, and the resume that races it hands the wake on.

use std::future::{poll_fn, ready};
use std::task::Poll;

use futures::future::select;

use crate::{Executor, Group, Priority, next_frame};

use super::tools::{Latch, Level, Tally, check, executor, finish, settled, tick};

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

/// The resume finds the task only by the marks that lead down to it.
#[test]
fn a_wake_survives_a_pause_of_an_ancestor() {
    check(2, || {
        let (exec, done) = (executor(1), Latch::default());
        let level = settled(|| Level::new(&exec));
        level.top.pause();
        level.leaf.spawn(done.open_after(ready(())));
        level.top.resume();
        done.block();
        finish(exec, []);
    });
}

/// A waiter is in a poll on the worker when its phase begins. That poll may pause it and end at any
/// point of its step on the frame thread.
#[test]
fn a_waiter_that_has_paused_itself_takes_no_step() {
    check(1, || {
        let (mut exec, late_polls) = (executor(1), Tally::default());
        let [nudge, busy, begun] = std::array::from_fn(|_| Latch::default());
        let group = group(&exec);
        let (own, nudged, is_busy, has_begun) =
            (group.handle(), nudge.opened(), busy.clone(), begun.clone());
        settled(|| {
            exec.new_task().priority(Priority::High).spawn_local(begun.open_after(next_frame()));
            group.spawn(late_polls.add_after(async move {
                let mut frame = next_frame();
                select(&mut frame, nudged).await;
                is_busy.open();
                has_begun.block();
                own.pause();
                let mut is_first = true;
                poll_fn(|_| {
                    if std::mem::take(&mut is_first) { Poll::Pending } else { Poll::Ready(()) }
                })
                .await;
            }));
        });
        nudge.open();
        busy.block();
        tick(&mut exec);
        assert_eq!(late_polls.newest(), 0);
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
        group.spawn(done.open_after(ready(())));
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
        let group = group(&exec);
        group.pause();
        group.spawn(
            dropped.open_on_drop(async { unreachable!("it is paused, and then cancelled") }),
        );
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

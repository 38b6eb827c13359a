//! Costs that must not grow faster than the work, or outlast it. They are counted in polls and bytes.

use std::alloc::System;
use std::future::pending;
use std::sync::{Mutex, MutexGuard, PoisonError};

use framebeat::prelude::*;
use framebeat_tests::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Bytes are counted for the whole process, so the tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn live_bytes() -> isize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as isize - stats.bytes_deallocated as isize
}

#[test]
fn the_joiners_of_an_unordered_queue_are_each_polled_a_few_times() {
    const JOINERS: usize = 300;
    let _turn = take_turn();
    for_send_and_local(|rig| {
        let _entered = rig.handle().enter();
        let (queue, polls) = (UnorderedQueue::new(), Counter::new());
        // One item ends in each frame, the oldest first.
        let joiners = Vec::from_iter((1..=JOINERS as u64).map(|frames| {
            queue.spawn(wait_frames(frames));
            rig.spawn(count_polls(polls.clone(), queue.join()))
        }));
        for joiner in &joiners {
            assert!(!joiner.is_finished());
            rig.step();
            assert!(joiner.is_finished());
        }
        assert!(polls.get() <= 4 * JOINERS, "{JOINERS} joiners took {} polls", polls.get());
    });
}

#[test]
fn the_memory_of_many_waits_is_freed_after_they_end() {
    const TASKS: usize = 200_000;
    let _turn = take_turn();
    on_each_executor(|exec| {
        exec.spawn(count_frames(Counter::new()));
        exec.step();
        let (before, ended) = (live_bytes(), Counter::new());
        for index in 0..TASKS {
            let ended = ended.clone();
            let task = async move {
                wait(2 * DT).await;
                ended.bump();
            };
            if index % 4 == 0 {
                exec.spawn_local(task)
            } else {
                exec.spawn(task)
            };
        }
        exec.step();
        let peak = live_bytes() - before;
        exec.steps(2000);
        assert_eq!(ended.get(), TASKS);
        let kept = live_bytes() - before;
        assert!(kept < peak / 10, "{kept} of {peak} bytes are still held");
    });
}

#[test]
fn the_memory_of_many_waits_is_freed_after_they_are_cancelled() {
    let _turn = take_turn();
    for has_group_each in [false, true] {
        let mut exec = executor(0);
        let level = exec.new_group();
        exec.step();
        let before = live_bytes();
        let tasks = Vec::from_iter((0..50_000).map(|_| {
            let entity = has_group_each.then(|| level.child());
            let timers = futures::future::join(wait(HOUR), time::sleep(HOUR));
            (entity.as_ref().unwrap_or(&level).spawn(timers), entity)
        }));
        exec.step();
        let peak = live_bytes() - before;
        tasks.into_iter().for_each(|(task, _)| task.abort());
        exec.steps(1000);
        let kept = live_bytes() - before;
        assert!(kept < peak / 50, "{kept} of {peak} bytes are still held");
    }
}

/// Aborts rounds of tasks that `spawn` makes, and checks that memory does not grow with the rounds.
#[track_caller]
fn assert_aborted_tasks_are_freed(rig: &mut Rig, spawn: impl Fn(&Rig) -> JoinHandle<()>) {
    const ROUNDS: isize = 20;
    const TASKS: isize = 500;
    let mut round = || {
        let tasks = Vec::from_iter((0..TASKS).map(|_| spawn(rig)));
        rig.step();
        tasks.iter().for_each(JoinHandle::abort);
        for task in tasks {
            assert!(rig.finish(task).unwrap_err().is_cancelled());
        }
    };
    (0..3).for_each(|_| round());
    let before = live_bytes();
    (0..ROUNDS).for_each(|_| round());
    // A task takes over 100 bytes. The rest leaves room for lists that are swept now and then.
    let bytes_each = (live_bytes() - before) / (ROUNDS * TASKS);
    assert!(bytes_each < 32, "each leaves {bytes_each} bytes behind");
}

#[test]
fn tasks_that_are_aborted_in_a_paused_group_are_freed() {
    let _turn = take_turn();
    for_send_and_local(|rig| {
        let group = rig.new_group();
        group.pause();
        assert_aborted_tasks_are_freed(rig, |rig| rig.spawn_in(&group, pending()));
    });
}

#[test]
fn tasks_that_are_aborted_on_a_paused_executor_are_freed() {
    let _turn = take_turn();
    for_send_and_local(|rig| {
        rig.step();
        rig.handle().pause();
        assert_aborted_tasks_are_freed(rig, |rig| rig.spawn(pending()));
    });
}

#[test]
fn items_that_are_aborted_behind_a_long_one_are_freed() {
    let _turn = take_turn();
    for_send_and_local(|rig| {
        let _entered = rig.handle().enter();
        let queue = OrderedQueue::new();
        // The second stays in line, so that the aborted ones are never at its front.
        let (long, next) = (queue.spawn(pending::<()>()), queue.spawn(async {}));
        assert_aborted_tasks_are_freed(rig, |_| queue.spawn(pending()));
        assert!(!next.is_finished());
        long.abort();
        rig.finish(next).unwrap();
    });
}

//! A parallel call hands jobs to a worker, and waits for them.

use std::future::poll_fn;
use std::task::Context;

use futures::FutureExt;

use super::tools::{Latch, Tally, check, executor, finish, settled, tick};
use crate::{next_frame, parallel};

/// Runs `call` on the frame thread, beside one worker that starts asleep.
fn check_call(preemptions: usize, call: fn()) {
    check(preemptions, move || {
        let exec = settled(|| executor(1));
        let handle = exec.handle();
        let entered = handle.enter();
        call();
        drop(entered);
        finish(exec, []);
    });
}

#[test]
fn the_second_half_of_a_join_runs_once_between_the_call_and_its_return() {
    check_call(4, || {
        let tally = Tally::default();
        tally.add();
        parallel::join(|| (), || tally.add());
        assert_eq!(tally.get(), 2);
    });
}

#[test]
fn each_item_of_a_loop_is_visited_once_before_the_return() {
    check_call(3, || {
        let items: [Tally; 3] = Default::default();
        parallel::for_each(&items, |_, item| item.add());
        assert_eq!(items.map(|item| item.get()), [1; 3]);
    });
}

#[test]
fn a_scope_waits_for_a_job_that_its_helper_spawns() {
    check_call(3, || {
        let tally = Tally::default();
        parallel::scope(|scope| {
            scope.spawn(|scope| {
                tally.add();
                scope.spawn(|_| tally.add());
            });
        });
        assert_eq!(tally.get(), 2);
    });
}

/// Each first half holds its thread until the other thread has started the second.
#[test]
fn a_job_wakes_a_worker_and_a_job_within_it_wakes_the_waiting_caller() {
    check_call(3, || {
        let (outer, inner) = (Latch::default(), Latch::default());
        let on_worker = || {
            outer.open();
            parallel::join(|| inner.block(), || inner.open());
        };
        parallel::join(|| outer.block(), on_worker);
    });
}

#[test]
fn a_wait_that_a_helper_begins_misses_no_frame() {
    check(1, || {
        let (mut exec, resumed) = (settled(|| executor(1)), Tally::default());
        let (mut wait, helped) = (next_frame(), Latch::default());
        exec.spawn_local(resumed.add_after(poll_fn(move |cx| {
            let waker = cx.waker();
            let poll = || {
                helped.open();
                wait.poll_unpin(&mut Context::from_waker(waker))
            };
            parallel::join(|| helped.block(), poll).1
        })));
        tick(&mut exec);
        assert_eq!(resumed.get(), 1);
        finish(exec, []);
    });
}

//! An ordered queue hands its turn on while the line changes.

use std::future::{pending, ready};

use crate::{Executor, OrderedQueue};

use super::tools::{Latch, Tally, check, executor, finish, settled, tick};

fn queue(exec: &Executor) -> OrderedQueue {
    let _entered = exec.handle().enter();
    OrderedQueue::new()
}

#[test]
fn a_task_that_joins_as_the_last_one_ends_gets_its_turn() {
    check(3, || {
        let (exec, ran, done) = (settled(|| executor(1)), Tally::default(), Latch::default());
        let queue = queue(&exec);
        queue.spawn(ran.add_after(ready(())));
        queue.spawn(done.open_after(ran.add_after(ready(()))));
        done.block();
        assert_eq!(ran.get(), 2);
        finish(exec, []);
    });
}

/// The abort and the hand-over both try to start the second task, and with the frame thread's help
/// it may end before, during or after the hand-over.
fn check_abort(comes_first: bool) {
    check(1, move || {
        let (mut exec, done) = (executor(1), Latch::default());
        let (ran, drops, go) = (Tally::default(), Tally::default(), Latch::default());
        let queue = queue(&exec);
        queue.spawn(ran.add_after(go.opened()));
        let second = queue.spawn(drops.add_on_drop(pending::<()>()));
        let (seen_ran, seen_drops) = (ran.clone(), drops.clone());
        let seen = std::sync::Arc::new(std::sync::OnceLock::new());
        let report = seen.clone();
        queue.spawn(done.open_after(async move { report.set((seen_ran.get(), seen_drops.get())) }));
        // The line lets go of its ended tasks at once if they are half of it.
        queue.spawn(ready(()));
        if comes_first {
            second.abort();
            settled(|| tick(&mut exec));
        }
        go.open();
        second.abort();
        exec.block_on(done.opened());
        assert_eq!(seen.get(), Some(&(1, 1)));
        finish(exec, []);
    });
}

#[test]
fn an_abort_before_the_hand_over_stops_only_its_task() {
    check_abort(true);
}

#[test]
fn an_abort_during_the_hand_over_stops_only_its_task() {
    check_abort(false);
}

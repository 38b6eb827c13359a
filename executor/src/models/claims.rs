//! A wake races the poll that is to answer it, and nothing but the task's claim orders the two.

use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

use loom::cell::Cell;

use crate::Executor;

use super::tools::{Latch, Tally, check, executor, finish, settled, thread};

/// Loom fails the model if two threads touch it in no order.
struct Unshared(Cell<u32>);

/// Spawns a task that ends once it has seen all of `news`, and returns its waker.
fn spawn_reader(exec: &Executor, news: &[Tally], done: &Latch) -> Waker {
    let (waker, polled) = (Arc::new(OnceLock::new()), Latch::default());
    let (news, own, first_poll) = (news.to_vec(), waker.clone(), polled.clone());
    let polls = Unshared(Cell::new(0));
    exec.spawn(done.open_after(poll_fn(move |cx| {
        let Unshared(polls) = &polls;
        if polls.replace(polls.get() + 1) == 0 {
            own.set(cx.waker().clone()).unwrap();
            first_poll.open();
        }
        if news.iter().all(|tally| tally.get() > 0) { Poll::Ready(()) } else { Poll::Pending }
    })));
    polled.block();
    waker.get().unwrap().clone()
}

#[test]
fn a_wake_that_meets_the_end_of_a_poll_gets_another() {
    check(2, || {
        let (exec, news, done) = (executor(1), [Tally::default()], Latch::default());
        let waker = spawn_reader(&exec, &news, &done);
        news[0].add();
        waker.wake();
        done.block();
        finish(exec, []);
    });
}

/// The second wake may find the task queued, running or asleep again.
#[test]
fn a_poll_sees_what_came_before_each_wake_that_it_answers() {
    check(2, || {
        let (exec, news, done) = (executor(1), <[Tally; 2]>::default(), Latch::default());
        let waker = settled(|| spawn_reader(&exec, &news, &done));
        for tally in &news {
            tally.add();
            waker.wake_by_ref();
        }
        done.block();
        finish(exec, []);
    });
}

#[test]
fn a_task_that_changes_threads_is_polled_by_one_at_a_time() {
    check(1, || {
        let (mut exec, news, done) = (executor(1), [Tally::default()], Latch::default());
        let waker = spawn_reader(&exec, &news, &done);
        let reporter = thread(move || {
            news[0].add();
            waker.wake();
        });
        exec.block_on(done.opened());
        finish(exec, [reporter]);
    });
}

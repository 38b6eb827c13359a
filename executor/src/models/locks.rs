//! An async lock is released, or its first waiter paused or cancelled, as another task joins the line.

use std::sync::Arc;
use std::task::{Context, Waker};

use futures::FutureExt;

use crate::Group;
use crate::sync::Semaphore;

use super::tools::{Latch, Level, Tally, check, executor, finish, settled, thread};

fn acquired(lock: &Arc<Semaphore>) -> impl Future<Output = ()> + use<> {
    lock.clone().acquire_owned().map(drop)
}

#[test]
fn a_release_reaches_a_task_that_is_joining_the_line() {
    check(2, || {
        let (exec, lock) = (executor(1), Arc::new(Semaphore::new(1)));
        let (held, inside, done) = (lock.try_acquire(), Tally::default(), Latch::default());
        exec.spawn(done.open_after(inside.add_after(acquired(&lock))));
        inside.add();
        drop(held);
        done.block();
        assert_eq!(inside.get(), 2);
        finish(exec, []);
    });
}

/// The first waiter wants more than there is, so only its pause can let the second through.
#[test]
fn a_pause_of_the_first_waiter_reaches_the_second() {
    check(2, || {
        let (exec, lock, done) = (executor(1), Arc::new(Semaphore::new(1)), Latch::default());
        let group = settled(|| {
            let _entered = exec.handle().enter();
            let group = Group::new();
            group.spawn(lock.clone().acquire_many_owned(2).map(drop));
            group
        });
        exec.spawn(done.open_after(acquired(&lock)));
        group.pause();
        done.block();
        finish(exec, []);
    });
}

/// With no worker and no tick, nothing sweeps the crowd.
#[test]
fn a_cancel_of_the_first_waiter_in_a_crowd_reaches_the_second() {
    check(2, || {
        let (mut exec, lock) = (executor(0), Arc::new(Semaphore::new(1)));
        let level = settled(|| {
            let level = Level::new(&exec);
            level.leaf.spawn(lock.clone().acquire_many_owned(2).map(drop));
            exec.pump(&mut ());
            level
        });
        let top = level.top.handle();
        let canceller = thread(move || top.cancel());
        let (mut second, woken) = (Box::pin(acquired(&lock)), Latch::default());
        let waker = Waker::from(Arc::new(woken.clone()));
        if second.poll_unpin(&mut Context::from_waker(&waker)).is_pending() {
            woken.block();
            assert!(second.now_or_never().is_some());
        }
        finish(exec, [canceller]);
    });
}

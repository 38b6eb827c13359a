//! The frame thread lines up an oversized slice, which is then in no run queue.

use std::future::ready;

use crate::runtime::Current;
use crate::runtime::Lane;
use crate::runtime::admission;
use crate::runtime::queue::Ready;
use crate::task::Spec;
use crate::{Executor, Priority};

use super::tools::{Latch, check, executor, finish, thread};

fn line_up(exec: &Executor, done: &Latch) {
    Current::of(&exec.handle().scope, |current| {
        let spec = Spec { ring: Some(Priority::Low), ..Spec::here() };
        let (_, task) = spec.spawn_parked(current, done.open_after(ready(())), |_| {});
        let slice = Ready::new(task.unpark().unwrap(), None);
        admission::line_up(current.thread.unwrap(), Lane::free(Priority::Low), slice);
    });
}

#[test]
fn a_line_that_begins_reaches_a_worker() {
    check(2, || {
        let (exec, done) = (executor(1), Latch::default());
        line_up(&exec, &done);
        done.block();
        finish(exec, []);
    });
}

#[test]
fn no_slice_stays_in_line_when_the_last_worker_is_stood_down() {
    check(1, || {
        let (mut exec, done) = (executor(1), Latch::default());
        let handle = exec.handle();
        let scaler = thread(move || handle.set_active_workers(0));
        line_up(&exec, &done);
        exec.block_on(done.opened());
        finish(exec, [scaler]);
    });
}

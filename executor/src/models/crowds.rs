//! A crowd is swept in the background, and its steps are put off by the batch.

use std::future::pending;

use crate::runtime::Current;
use crate::runtime::group::Scope;
use crate::runtime::phase::owe_step;
use crate::{Executor, GroupHandle, Handle, next_frame};

use super::tools::{Latch, Level, Tally, check, executor, finish, settled, thread, tick};

/// The task joins its group before or after the sweep has been there, and may be polled in between.
#[test]
fn a_task_that_is_spawned_during_a_sweep_is_dropped_unpolled() {
    check(2, || {
        let (exec, dropped) = (executor(1), Latch::default());
        let level = settled(|| Level::new(&exec));
        level.top.cancel();
        level.leaf.spawn(dropped.open_on_drop(async { unreachable!("its group is cancelled") }));
        dropped.block();
        finish(exec, []);
    });
}

/// The second cancel counts on the first one's sweep, unless that has found nothing more to do.
#[test]
fn a_cancel_that_meets_the_end_of_a_sweep_is_swept_too() {
    check(2, || {
        let (exec, dropped) = (executor(1), Latch::default());
        let [first, second] = settled(|| {
            let levels = [(); 2].map(|()| Level::new(&exec));
            levels[1].leaf.spawn(dropped.open_on_drop(pending::<()>()));
            levels
        });
        first.top.cancel();
        second.top.cancel();
        dropped.block();
        finish(exec, []);
    });
}

/// A crowd with one local task, which waits for the next frame.
fn local_waiter(exec: &mut Executor, dropped: &Latch) -> Level {
    settled(|| {
        let level = Level::new(exec);
        level.leaf.spawn_local(dropped.open_on_drop(next_frame()));
        exec.pump(&mut ());
        level
    })
}

/// The sweep queues a local task where no phase looks, so none may be waiting for it by then.
#[test]
fn a_phase_does_not_wait_for_a_waiter_that_is_being_swept() {
    check(1, || {
        let (mut exec, dropped) = (executor(1), Latch::default());
        let level = local_waiter(&mut exec, &dropped);
        level.top.cancel();
        tick(&mut exec);
        exec.block_on(dropped.opened());
        finish(exec, []);
    });
}

/// A phase that finds a waiter running owes it a step, and the poll may end and the sweep arrive
/// before it has noted that. It takes three preemptions to get there, so this starts from there.
#[test]
fn a_sweep_does_not_hide_a_task_from_a_phase_that_owes_it_a_step() {
    check(1, || {
        let (mut exec, dropped) = (executor(1), Latch::default());
        let (level, mut tasks) = (local_waiter(&mut exec, &dropped), Vec::new());
        Scope::walk([level.leaf.handle().0], (), |_, state, ()| {
            tasks.extend(state.tasks().cloned());
            None
        });
        level.top.cancel();
        Current::of(&exec.handle().scope, |current| {
            let (thread, batch) = (current.thread.unwrap(), current.core().queues.batches().take());
            thread.stepper.as_host(|| owe_step(thread, &tasks[0], &batch));
        });
        tick(&mut exec);
        exec.block_on(dropped.opened());
        finish(exec, []);
    });
}

/// Another thread resumes a crowd during a tick. Its waiter steps in that tick or in the next.
fn check_resume(pause: fn(&Executor, &Level), resume: fn(&Handle, &GroupHandle)) {
    check(2, move || {
        let (mut exec, steps) = (executor(0), Tally::default());
        let level = settled(|| {
            let level = Level::new(&exec);
            level.leaf.spawn(steps.add_after(next_frame()));
            exec.pump(&mut ());
            pause(&exec, &level);
            level
        });
        let (handle, top) = (exec.handle(), level.top.handle());
        let resumer = thread(move || resume(&handle, &top));
        tick(&mut exec);
        resumer.join().unwrap();
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

#[test]
fn a_step_that_is_put_off_as_its_group_resumes_is_taken() {
    check_resume(|_, level| level.top.pause(), |_, top| top.resume());
}

#[test]
fn a_step_that_is_put_off_as_the_executor_resumes_is_taken() {
    check_resume(|exec, _| exec.handle().pause(), |handle, _| handle.resume());
}

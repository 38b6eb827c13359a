//! Spawning, joining, aborting and detaching.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::channel::oneshot;
use futures::future::join_all;

#[test]
fn block_on_takes_a_future_that_borrows_and_is_not_send() {
    on_each_executor(|exec| {
        let sum = Cell::new(1);
        exec.block_on(async {
            sum.set(sum.get() + spawn(async { 2 }).await.unwrap());
            sum.set(sum.get() + spawn_local(async { *Rc::new(4) }).await.unwrap());
        });
        assert_eq!(sum.get(), 7);
    });
}

#[test]
fn block_on_runs_no_frames() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        rig.spawn(count_frames(frames.clone()));
        rig.block_on(async { time::sleep(ms(25)).await });
        assert_eq!(frames.get(), 0);
        assert_eq!(rig.step().index, 1);
        assert_eq!(frames.get(), 1);
    });
}

#[test]
fn spawning_never_polls() {
    on_each_executor(|exec| {
        thread_local!(static SPAWNING: Cell<bool> = const { Cell::new(false) });
        let nested = exec.spawn_local(async {
            SPAWNING.set(true);
            let tasks = [spawn(async { SPAWNING.get() }), spawn_local(async { SPAWNING.get() })];
            SPAWNING.set(false);
            join_all(tasks).await.into_iter().any(Result::unwrap)
        });
        SPAWNING.set(true);
        let send = exec.spawn(async { SPAWNING.get() });
        let local = exec.spawn_local(async { SPAWNING.get() });
        SPAWNING.set(false);
        for task in [nested, send, local] {
            assert!(!exec.finish(task).unwrap());
        }
    });
}

#[test]
fn dropping_a_join_handle_detaches_the_task() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        drop(rig.spawn(count_frames(frames.clone())));
        rig.steps(3);
        assert_eq!(frames.get(), 3);
    });
}

#[test]
fn a_detached_task_with_no_waker_left_lives_until_shutdown() {
    for_send_and_local(|rig| {
        let drops = Drops::new();
        drop(rig.spawn(hold(drops.probe())));
        rig.steps(5);
        assert_eq!(drops.count(), 0);
        rig.shutdown(&mut (), LONG);
        assert_eq!(drops.count(), 1);
    });
}

#[test]
fn a_future_is_dropped_before_its_handle_resolves() {
    for_send_and_local(|rig| {
        for abort in [false, true].repeat(50) {
            let drops = Drops::new();
            let probe = drops.probe();
            let task = rig.spawn(poll_fn(move |_| {
                let _owned = &probe;
                if abort { Poll::Pending } else { Poll::Ready(()) }
            }));
            if abort {
                task.abort();
            }
            assert_eq!(rig.block_on(task).is_err(), abort);
            assert_eq!(drops.count(), 1);
        }
    });
}

#[test]
fn aborting_a_finished_task_keeps_its_output() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async { 7 });
        rig.step();
        task.abort();
        assert_eq!(outcome(task).unwrap(), 7);
    });
}

#[test]
fn an_abort_handle_cancels_a_detached_task_from_another_thread() {
    for_send_and_local(|rig| {
        let drops = Drops::new();
        let abort = rig.spawn(hold(drops.probe())).abort_handle();
        rig.step();
        let aborter = thread::spawn(move || (abort.abort(), abort.abort())).thread().id();
        rig.step_until(|| drops.count() == 1);
        assert_ne!(drops.threads(), [aborter]);
    });
}

#[test]
fn a_stale_abort_handle_or_waker_touches_no_later_task() {
    for_send_and_local(|rig| {
        let first = rig.spawn(own_waker());
        let abort = first.abort_handle();
        let waker = rig.finish(first).unwrap();
        let frames = Counter::new();
        rig.spawn(count_frames(frames.clone()));
        rig.step();
        abort.abort();
        waker.wake();
        rig.steps(2);
        assert_eq!(frames.get(), 3);
    });
}

#[test]
fn abort_runs_no_task_code() {
    on_each_executor(|exec| {
        let drops = Drops::new();
        let task = exec.spawn_local(hold(drops.probe()));
        exec.step();
        task.abort();
        assert_eq!(drops.count(), 0);
        assert!(exec.finish(task).unwrap_err().is_cancelled());
        assert_eq!(drops.count(), 1);
    });
}

#[test]
fn abort_does_not_block_and_lets_the_claimed_poll_finish_but_starts_no_other() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (roadblock, key) = roadblock();
        let polls = Counter::new();
        let counted = count_yields(polls.clone());
        let task = exec.spawn(async move {
            roadblock.block();
            counted.await;
        });
        key.await_arrival();
        task.abort();
        assert!(!task.is_finished());
        drop(key);
        assert!(exec.finish(task).unwrap_err().is_cancelled());
        assert_eq!(polls.get(), 1);
    });
}

#[test]
fn an_aborted_frame_waiter_never_resumes_and_holds_no_phase() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        let task = rig.spawn(count_frames(frames.clone()));
        rig.step();
        task.abort();
        rig.steps(3);
        assert!(rig.finish(task).unwrap_err().is_cancelled());
        assert_eq!(frames.get(), 1);
    });
}

#[test]
fn a_waiter_aborted_earlier_in_its_own_phase_does_not_step() {
    on_each_executor(|exec| {
        let (send_victim, victim) = oneshot::channel::<JoinHandle<()>>();
        exec.spawn_local(async move {
            next_frame().await;
            victim.await.unwrap().abort();
        });
        let frames = Counter::new();
        send_victim.send(exec.spawn_local(count_frames(frames.clone()))).unwrap();
        exec.steps(2);
        assert_eq!(frames.get(), 0);
    });
}

#[test]
fn aborts_that_race_with_frames_drop_each_future_once() {
    for_send_and_local(|rig| {
        let drops = Drops::new();
        let restless = |probe| async move {
            let _probe = probe;
            loop {
                next_frame().await;
                yield_now().await;
            }
        };
        let tasks: Vec<_> = (0..300).map(|_| rig.spawn(restless(drops.probe()))).collect();
        let aborts: Vec<_> = tasks.iter().map(JoinHandle::abort_handle).collect();
        rig.step();
        thread::spawn(move || aborts.iter().for_each(|task| task.abort()));
        for task in tasks {
            assert!(rig.finish(task).unwrap_err().is_cancelled());
        }
        assert_eq!(drops.count(), 300);
    });
}

#[test]
fn a_destructor_may_spawn_and_abort() {
    struct Will(JoinHandle<()>, Counter);
    impl Drop for Will {
        fn drop(&mut self) {
            self.0.abort();
            spawn(count_frames(self.1.clone()));
        }
    }
    for_send_and_local(|rig| {
        let (drops, heir_frames) = (Drops::new(), Counter::new());
        let other = rig.spawn(hold(drops.probe()));
        rig.spawn(hold(Will(other, heir_frames.clone()))).abort();
        rig.step_until(|| drops.count() == 1 && heir_frames.get() > 0);
    });
}

#[test]
fn a_long_chain_of_joins_does_not_overflow_the_stack() {
    for_send_and_local(|rig| {
        let (start, started) = oneshot::channel();
        let mut last = rig.spawn(async { started.await.unwrap() });
        for _ in 0..10_000 {
            last = rig.spawn(async { last.await.unwrap() + 1 });
        }
        rig.step();
        start.send(0).unwrap();
        assert_eq!(rig.block_on(last).unwrap(), 10_000);
    });
}

#[test]
fn blocking_calls_run_side_by_side_on_threads_of_their_own() {
    on_each_executor(|exec| {
        let all = Arc::new(Barrier::new(12));
        let meet = |all: Arc<Barrier>| spawn_blocking(move || all.wait().is_leader());
        let leaders = exec.block_on(async { join_all((0..12).map(|_| meet(all.clone()))).await });
        assert_eq!(leaders.into_iter().filter(|leader| *leader.as_ref().unwrap()).count(), 1);
    });
}

#[test]
fn blocking_calls_beyond_the_thread_limit_take_turns() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).max_blocking_threads(1);
        let mut exec = builder.build().unwrap();
        let (roadblock, key) = roadblock();
        let first = exec.handle().spawn_blocking(|| (roadblock.block(), thread::current().id()).1);
        key.await_arrival();
        let second = exec.handle().spawn_blocking(|| thread::current().id());
        exec.steps(3);
        assert!(!second.is_finished());
        drop(key);
        assert_eq!(exec.finish(first).unwrap(), exec.finish(second).unwrap());
    });
}

#[test]
fn a_blocking_call_may_spawn_tasks() {
    on_each_executor(|exec| {
        let call = exec.handle().spawn_blocking(|| Some(spawn(async { 7 })));
        let task = exec.finish(call).unwrap().unwrap();
        assert_eq!(exec.finish(task).unwrap(), 7);
    });
}

#[test]
fn block_on_polls_no_other_task_once_its_future_has_ended() {
    watchdog(|| {
        let (mut exec, polls) = (executor(0), Counter::new());
        let counted = polls.clone();
        exec.spawn(async move {
            loop {
                counted.bump();
                yield_now().await;
            }
        });
        for yields in 0..5 {
            let at_the_end = exec.block_on(async {
                for _ in 0..yields {
                    yield_now().await;
                }
                polls.get()
            });
            assert_eq!(polls.get(), at_the_end);
        }
    });
}

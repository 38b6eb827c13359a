//! Which thread runs what, and that no wake is lost between threads.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::channel::{mpsc as channel, oneshot};
use futures::executor::block_on;
use futures::future::join_all;
use futures::{SinkExt, StreamExt};

#[test]
fn local_tasks_run_only_on_the_frame_thread() {
    on_each_executor(|exec| {
        let task = exec.spawn_local(async {
            let not_send = Rc::new(());
            let mut threads = HashSet::from([thread::current().id()]);
            next_frame().await;
            threads.insert(thread::current().id());
            yield_now().await;
            threads.insert(thread::current().id());
            time::sleep(ms(1)).await;
            threads.insert(thread::current().id());
            spawn_blocking(|| ()).await.unwrap();
            threads.insert(thread::current().id());
            drop(not_send);
            threads
        });
        assert_eq!(exec.finish(task).unwrap(), HashSet::from([thread::current().id()]));
    });
}

#[test]
fn workers_run_send_tasks_between_ticks() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let exec = executor(workers);
        let ran_on = block_on(exec.spawn(async { thread::current().id() })).unwrap();
        assert_ne!(ran_on, thread::current().id());
    });
}

#[test]
fn with_no_workers_the_frame_thread_runs_send_tasks_of_every_ring() {
    watchdog(|| {
        let mut exec = executor(0);
        for ring in crate::rings::RINGS {
            let task = exec.new_task().priority(ring).spawn(async { thread::current().id() });
            assert_eq!(exec.finish(task).unwrap(), thread::current().id());
        }
    });
}

#[test]
fn every_worker_and_the_frame_thread_share_the_work_of_a_phase() {
    at_each_worker_count(|workers| {
        let mut exec = executor(workers);
        let all_threads = Arc::new(Barrier::new(workers + 1));
        let meet = |all_threads: Arc<Barrier>| async move {
            next_frame().await;
            all_threads.wait();
            thread::current().id()
        };
        let tasks: Vec<_> = (0..=workers).map(|_| exec.spawn(meet(all_threads.clone()))).collect();
        exec.step();
        let threads: HashSet<_> = tasks.into_iter().map(|task| outcome(task).unwrap()).collect();
        assert_eq!(threads.len(), workers + 1);
    });
}

#[test]
fn a_woken_task_is_not_stuck_behind_its_waker_while_a_worker_is_free() {
    at_worker_counts(&[2, 8], |workers| {
        let exec = executor(workers);
        for _ in 0..50 {
            let (wake, woken) = oneshot::channel();
            let (answer, answered) = mpsc::channel();
            exec.spawn(async move { answer.send(woken.await) });
            let waker = exec.spawn(async move {
                wake.send(7).unwrap();
                answered.recv().unwrap()
            });
            assert_eq!(block_on(waker).unwrap(), Ok(7));
        }
    });
}

#[test]
fn a_spawned_task_is_not_stuck_behind_its_parent_while_a_worker_is_free() {
    at_worker_counts(&[2, 8], |workers| {
        let exec = executor(workers);
        for _ in 0..50 {
            let parent = exec.spawn(async { block_on(spawn(async { 7 })).unwrap() });
            assert_eq!(block_on(parent).unwrap(), 7);
        }
    });
}

#[test]
fn no_wake_from_a_foreign_thread_is_lost_as_threads_go_to_sleep() {
    for_send_and_local(|rig| {
        let (ask, mut questions) = channel::unbounded();
        let (answer, answers) = mpsc::channel();
        let echo = rig.spawn(async move {
            while let Some(number) = questions.next().await {
                answer.send(number).unwrap();
            }
        });
        let foreign = thread::spawn(move || {
            for number in 0..500 {
                ask.unbounded_send(number).unwrap();
                assert_eq!(answers.recv(), Ok(number));
            }
        });
        rig.block_on(echo).unwrap();
        foreign.join().unwrap();
    });
}

#[test]
fn tasks_that_talk_over_full_channels_all_finish() {
    on_each_executor(|exec| {
        let (numbers, inbox) = channel::channel(0);
        for _ in 0..20 {
            let mut numbers = numbers.clone();
            exec.spawn(async move {
                for number in 1..=100 {
                    numbers.send(number).await.unwrap();
                }
            });
        }
        drop(numbers);
        let sum = exec.spawn_local(inbox.fold(0, async |sum, number| sum + number));
        assert_eq!(exec.block_on(sum).unwrap(), 20 * 5050);
    });
}

#[test]
fn a_handle_spawns_from_many_threads_at_once() {
    on_each_executor(|exec| {
        let spawn_many = |handle: Handle| {
            thread::spawn(move || (0..500).map(|n| handle.spawn(async move { n })).collect())
        };
        let spawners: Vec<thread::JoinHandle<Vec<_>>> =
            (0..4).map(|_| spawn_many(exec.handle())).collect();
        for spawner in spawners {
            let results = exec.block_on(join_all(spawner.join().unwrap()));
            assert!(results.into_iter().map(Result::unwrap).eq(0..500));
        }
    });
}

#[test]
fn free_functions_use_the_entered_executor_until_the_guard_drops() {
    watchdog(|| {
        let (mut outer, mut inner) = (executor(0), executor(0));
        let (outer_handle, inner_handle) = (outer.handle(), inner.handle());
        let outer_entered = outer_handle.enter();
        let inner_entered = inner_handle.enter();
        let on_inner = spawn(async {});
        drop(inner_entered);
        let on_outer = spawn(async {});
        drop(outer_entered);

        inner.step();
        assert!(on_inner.is_finished() && !on_outer.is_finished());
        outer.step();
        assert!(on_outer.is_finished());
        assert!(panic_message(|| spawn(async {})).contains("executor"));
    });
}

#[test]
fn two_executors_on_one_thread_keep_their_frames_and_tasks_apart() {
    at_each_worker_count(|workers| {
        let (mut first, mut second) = (executor(workers), executor(workers));
        let (wake, woken) = oneshot::channel();
        let frames = Counter::new();
        first.spawn_local(count_frames(frames.clone()));
        let sleeper = first.spawn_local(woken);
        first.step();
        second.spawn_local(async { wake.send(()) });
        second.steps(3);
        assert_eq!((frames.get(), sleeper.is_finished()), (1, false));
        first.step();
        assert_eq!((frames.get(), sleeper.is_finished()), (2, true));
    });
}

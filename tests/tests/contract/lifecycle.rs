//! The states of an executor, and scaling its workers.

use std::collections::HashSet;
use std::sync::{Arc, Barrier};
use std::thread;

use framebeat::LifecycleState::{Created, Failed, Paused, Running, Stopped, Stopping};
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::executor::block_on;
use futures::future::join_all;
use futures::stream::FusedStream;
use futures::{FutureExt, StreamExt};

#[test]
fn an_executor_goes_from_created_through_running_and_paused_to_stopped() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        assert_eq!(handle.state(), Created);
        exec.step();
        assert_eq!(handle.state(), Running);
        handle.pause();
        assert_eq!(handle.state(), Paused);
        handle.resume();
        assert_eq!(handle.state(), Running);
        handle.request_shutdown();
        assert_eq!(handle.state(), Stopping);
        assert!(exec.shutdown(&mut (), LONG).failure.is_none());
        assert_eq!(handle.state(), Stopped);
    });
}

#[test]
fn the_lifecycle_stream_misses_no_transition_however_late_it_is_read() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        let changes = handle.lifecycle();
        exec.step();
        for _ in 0..500 {
            handle.pause();
            handle.pause();
            handle.resume();
        }
        exec.shutdown(&mut (), LONG);
        let expected = [vec![Running], [Paused, Running].repeat(500), vec![Stopping, Stopped]];
        assert_eq!(block_on(changes.collect::<Vec<_>>()), expected.concat());
    });
}

#[test]
fn all_streams_see_the_same_transitions_when_threads_race_to_pause_and_resume() {
    on_each_executor(|exec| {
        exec.step();
        let handle = exec.handle();
        let streams = [handle.lifecycle(), handle.lifecycle()];
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for _ in 0..200 {
                        handle.pause();
                        handle.resume();
                    }
                });
            }
        });
        exec.shutdown(&mut (), LONG);
        let [first, second] = streams.map(|stream| block_on(stream.collect::<Vec<_>>()));
        assert_eq!(first, second);
        let toggles = first.strip_suffix(&[Stopping, Stopped]).unwrap();
        assert!(toggles.chunks(2).all(|pair| pair == [Paused, Running]));
    });
}

#[test]
fn a_task_may_pause_resume_and_shut_down_its_executor() {
    for_send_and_local(|rig| {
        let changes = rig.handle().lifecycle();
        rig.spawn(next_frame().map(|_| {
            let handle = Handle::current();
            handle.pause();
            handle.resume();
            handle.request_shutdown();
        }));
        assert_eq!(rig.run(&mut (), hold(())), None);
        let seen = block_on(changes.collect::<Vec<_>>());
        assert_eq!(seen, [Running, Paused, Running, Stopping, Stopped]);
    });
}

#[test]
fn there_is_no_way_back_from_stopping_or_stopped() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        let meddle = || {
            handle.pause();
            let paused = handle.state();
            handle.resume();
            handle.request_shutdown();
            [paused, handle.state()]
        };
        handle.request_shutdown();
        assert_eq!(meddle(), [Stopping; 2]);
        exec.shutdown(&mut (), LONG);
        assert_eq!(meddle(), [Stopped; 2]);
    });
}

#[test]
fn fail_ends_run_and_the_first_failure_is_the_one_reported() {
    on_each_executor(|exec| {
        let (handle, drops) = (exec.handle(), Drops::new());
        let changes = handle.lifecycle();
        exec.spawn(hold(drops.probe()));
        let output = exec.run(&mut (), async {
            let fail_twice = || ["lost the GPU", "an echo"].map(|cause| handle.fail(cause));
            thread::scope(|scope| drop(scope.spawn(fail_twice)));
            hold(()).await;
        });
        assert_eq!(output, None);
        let failure = exec.shutdown(&mut (), LONG).failure.unwrap();
        assert!(failure.to_string().contains("lost the GPU"));
        assert_eq!((handle.state(), drops.count()), (Failed, 1));
        assert_eq!(block_on(changes.collect::<Vec<_>>()).last(), Some(&Failed));
    });
}

#[test]
fn scaling_the_workers_down_and_up_strands_no_task() {
    at_each_worker_count(|workers| {
        let mut exec = executor(workers);
        let frames = Counter::new();
        for _ in 0..100 {
            exec.spawn(count_frames(frames.clone()));
        }
        let mut chores = Vec::new();
        for (tick, active) in [0, 1, usize::MAX, 0, workers, 1, 0].into_iter().enumerate() {
            chores.extend((0..50).map(|_| {
                exec.new_task().priority(Priority::Low).spawn(async {
                    spawn(yield_now()).await.unwrap();
                    time::sleep(ms(1)).await;
                })
            }));
            exec.handle().set_active_workers(active);
            exec.step();
            assert_eq!(frames.get(), 100 * (tick + 1));
        }
        for chore in chores {
            exec.finish(chore).unwrap();
        }
    });
}

#[test]
fn inactive_workers_take_no_tasks_until_they_are_made_active_again() {
    at_worker_counts(&[2, 8], |workers| {
        let exec = executor(workers);
        // A worker that is looking for work may take one last batch, so all are in a poll.
        let (roadblocks, keys): (Vec<_>, Vec<_>) = (0..workers).map(|_| roadblock()).unzip();
        for (roadblock, key) in roadblocks.into_iter().zip(&keys) {
            exec.spawn(async { roadblock.block() });
            key.await_arrival();
        }
        exec.handle().set_active_workers(1);
        drop(keys);

        let threads_used = |meeting_of: usize, tasks: usize| {
            let meeting = Arc::new(Barrier::new(meeting_of));
            let meet = |meeting: Arc<Barrier>| async move {
                meeting.wait();
                // The others would have time to take a share.
                thread::sleep(ms(1));
                thread::current().id()
            };
            let threads = block_on(join_all((0..tasks).map(|_| exec.spawn(meet(meeting.clone())))));
            threads.into_iter().map(Result::unwrap).collect::<HashSet<_>>().len()
        };
        assert_eq!(threads_used(1, 100), 1);
        exec.handle().set_active_workers(workers);
        assert_eq!(threads_used(workers, workers), workers);
    });
}

#[test]
fn a_stream_of_states_is_terminated_only_once_it_has_said_so() {
    at_each_worker_count(|workers| {
        let mut changes = executor(workers).handle().lifecycle();
        assert_eq!(block_on(changes.by_ref().take(2).collect::<Vec<_>>()), [Stopping, Stopped]);
        assert!(!changes.is_terminated());
        assert_eq!(block_on(changes.next()), None);
        assert!(changes.is_terminated());
    });
}

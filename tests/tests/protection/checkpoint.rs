use std::time::Duration;

use framebeat::{Executor, Priority, checkpoint, new_task};
use framebeat_tests::*;
use futures::FutureExt;
use futures::executor::block_on;

use crate::clock::Clock;
use crate::game::*;

fn with_slice(workers: usize, slice: Duration) -> Executor {
    Executor::builder()
        .workers(workers)
        .slice(slice)
        .frame_rate(1.0 / PERIOD.as_secs_f64())
        .build()
        .unwrap()
}

async fn checkpoints(count: usize) {
    for _ in 0..count {
        checkpoint().await;
    }
}

async fn for_ever() {
    checkpoints(usize::MAX).await;
}

/// Whether a checkpoint would yield at each of these times after now, all in the current poll.
fn yields_at<const N: usize>(clock: &Clock, times: [Duration; N]) -> [bool; N] {
    let start = clock.now();
    times.map(|time| {
        clock.sleep_until(start + time);
        checkpoint().now_or_never().is_none()
    })
}

/// How many polls `future` takes in the `Low` ring, with one thread to run everything.
fn polls_of(
    workers: usize,
    slice: Duration,
    future: impl Future<Output = ()> + Send + 'static,
) -> usize {
    let (mut exec, polls) = (with_slice(workers, slice), Counter::new());
    let task = exec.new_task().priority(Priority::Low).spawn(count_polls(polls.clone(), future));
    if workers == 0 { exec.block_on(task) } else { block_on(task) }.unwrap();
    polls.get()
}

#[test]
fn it_does_not_yield_within_the_slice() {
    at_worker_counts(&[0, 1], |workers| assert_eq!(polls_of(workers, HOUR, checkpoints(999)), 1));
}

#[test]
fn it_yields_when_the_slice_is_used_up() {
    at_worker_counts(&[0, 1], |workers| {
        assert_eq!(polls_of(workers, Duration::ZERO, checkpoints(5)), 6);

        let mut exec = with_slice(workers, ms(5));
        let clock = Clock::of(&exec);
        let task = exec.new_task().priority(Priority::Low);
        let task = task.spawn(async move { yields_at(&clock, [3, 7, 8].map(ms)) });
        assert_eq!(exec.block_on(task).unwrap(), [false, false, true]);
    });
}

#[test]
fn it_yields_for_a_higher_ring_and_for_no_other() {
    at_worker_counts(&[0, 1], |workers| {
        for (ring, polls) in [(Priority::Normal, 2), (Priority::Low, 1), (Priority::Idle, 1)] {
            let task = async move {
                checkpoints(100).await;
                let other = new_task().priority(ring).spawn(async {});
                checkpoints(100).await;
                assert_eq!(other.is_finished(), polls == 2);
            };
            assert_eq!(polls_of(workers, HOUR, task), polls, "{ring:?}");
        }
    });
}

#[test]
fn it_gives_the_frame_thread_back_under_run_and_under_tick() {
    at_each_worker_count(|workers| {
        let mut exec = with_slice(workers, HOUR);
        exec.new_task().priority(Priority::Low).spawn_local(for_ever());
        exec.run(&mut (), framebeat::wait_frames(3)).unwrap();
        exec.steps(3);
    });
}

#[test]
fn between_frames_it_yields_just_before_the_next_begins() {
    for (workers, host) in [(0, Host::Run), (1, Host::Run), (1, Host::Tick)] {
        at_worker_counts(&[workers], move |workers| {
            Game::play(&mut with_slice(workers, HOUR), host, |game| {
                for round in 0..ROUNDS {
                    game.await_offset(PERIOD / 4);
                    let (clock, left) = (game.clock.clone(), PERIOD * 3 / 4);
                    let moments = [ms(0), left - ms(2), left - Duration::from_micros(20)];
                    let task = game.background().name(format!("{round}")).expected(ms(1));
                    let task = task.spawn(async move { yields_at(&clock, moments) });
                    assert_eq!(game.finish(PERIOD, task), [false, false, true], "round {round}");
                }
            });
        });
    }
}

#[test]
fn it_lets_an_abort_or_a_pause_through() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let (exec, polls) = (with_slice(workers, HOUR), Counter::new());
        let start = |polls: &Counter| {
            let (block, key) = roadblock();
            let task =
                exec.new_task().priority(Priority::Low).spawn(count_polls(polls.clone(), async {
                    block.block();
                    for_ever().await;
                }));
            key.await_arrival();
            task
        };
        let aborted = start(&Counter::new());
        aborted.abort();
        assert!(block_on(aborted).unwrap_err().is_cancelled());

        start(&polls);
        exec.handle().pause();
        eventually(|| polls.get() == 1);
    });
}

#[test]
fn outside_an_executor_it_does_nothing() {
    assert!(checkpoints(100).now_or_never().is_some());
}

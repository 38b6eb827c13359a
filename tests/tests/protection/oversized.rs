//! Slices that fit in no gap between frames.

use std::sync::Arc;
use std::time::Duration;

use framebeat::{JoinHandle, Priority, yield_now};
use framebeat_tests::*;
use futures::executor::block_on;

use crate::clock::Clock;
use crate::game::*;

/// After this long, a slice that blocks loses its turn.
const TURN: Duration = Duration::from_secs(1);

async fn count_slices(clock: Clock, length: Duration, slices: Counter) {
    loop {
        clock.sleep(length);
        slices.bump();
        yield_now().await;
    }
}

#[test]
fn they_run_on_one_thread_at_a_time() {
    at_worker_counts(&[2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Run, |game| {
            for round in 0..ROUNDS {
                game.await_offset(PERIOD / 4);
                let start = game.clock.now();
                let tasks = [0, 1, 2, 3].map(|index| {
                    let task = game.background().name(format!("{round} {index}")).expected(HOUR);
                    let clock = game.clock.clone();
                    task.spawn(async move {
                        clock.sleep(ms(3));
                        clock.now() - start
                    })
                });
                let mut ends = tasks.map(|task| game.finish(PERIOD, task));
                ends.sort();
                assert_eq!(ends, [3, 6, 9, 12].map(ms), "round {round}");
            }
        });
    });
}

#[test]
fn none_starves_beside_others_or_beside_short_slices() {
    at_each_worker_count(|workers| {
        Game::play(&mut paced(workers), Host::Run, |game| {
            let counters: Vec<_> = (0..24).map(|_| Counter::new()).collect();
            for (index, slices) in counters.iter().enumerate() {
                let length = if index % 8 == 0 { PERIOD + ms(2) } else { ms(4) };
                let task = game.background().name(format!("{length:?}")).expected(length);
                task.spawn(count_slices(game.clock.clone(), length, slices.clone()));
            }
            game.within(50 * PERIOD, || counters.iter().all(|slices| slices.get() >= 2));
        });
    });
}

#[test]
fn one_that_needs_the_frame_thread_gets_it_though_more_urgent_tasks_always_want_it() {
    at_worker_counts(&[0, 1], |workers| {
        let (mut exec, slices) = (paced(workers), Counter::new());
        let clock = Clock::with_other_threads(&exec, 1);
        exec.spawn_local(count_slices(clock.clone(), ms(1), Counter::new()));
        let task = exec.new_task().priority(Priority::Low).expected(HOUR);
        task.spawn_local(count_slices(clock.clone(), PERIOD + ms(2), slices.clone()));
        Game::play_on(&clock, &mut exec, Host::Run, |game| {
            game.within(100 * PERIOD, || slices.get() >= 3);
        });
    });
}

/// One slice that blocks in its turn until the key is dropped, and a second in line behind it.
fn blocked_line(game: &Game) -> (Arc<()>, JoinHandle<()>) {
    let (key, clock) = (Arc::new(()), game.clock.clone());
    let lock = Arc::downgrade(&key);
    game.await_offset(PERIOD / 4);
    let first = game.background().name("first").expected(HOUR);
    first.spawn(async move { clock.wait(None, || lock.strong_count() == 0) });
    game.await_offset(PERIOD / 2);
    let second = game.background().expected(HOUR).spawn(async {});
    game.clock.sleep(2 * PERIOD);
    assert!(!second.is_finished(), "it did not wait its turn");
    (key, second)
}

#[test]
fn one_that_blocks_does_not_keep_the_next_out_even_if_frames_stop() {
    at_worker_counts(&[2], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            let (_key, second) = blocked_line(game);
            game.stop_frames();
            game.finish(TURN, second);
        });
    });
}

#[test]
fn one_that_waits_its_turn_runs_when_the_workers_are_stood_down() {
    at_worker_counts(&[2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            let (_key, second) = blocked_line(game);
            game.handle.set_active_workers(0);
            game.finish(PERIOD, second);
        });
    });
}

#[test]
fn one_that_waits_its_turn_obeys_a_pause() {
    at_worker_counts(&[2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            let (key, second) = blocked_line(game);
            game.handle.pause();
            game.await_frames(1);
            drop(key);
            game.await_frames(2);
            assert!(!second.is_finished());
            game.handle.resume();
            game.finish(2 * PERIOD, second);
        });
    });
}

#[test]
fn one_that_waits_its_turn_is_dropped_at_shutdown() {
    at_worker_counts(&[2], |workers| {
        let (mut exec, mut line) = (paced(workers), None);
        Game::play(&mut exec, Host::Tick, |game| line = Some(blocked_line(game)));
        let (_key, second) = line.unwrap();
        assert!(exec.shutdown(&mut (), Duration::ZERO).stuck.contains(&"first".to_owned()));
        assert!(block_on(second).unwrap_err().is_cancelled());
    });
}

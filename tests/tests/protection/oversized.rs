//! Slices that fit in no gap between frames.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use framebeat::{JoinHandle, Priority, yield_now};
use framebeat_tests::*;
use futures::executor::block_on;

use crate::game::*;

async fn count_slices(length: Duration, slices: Counter) {
    loop {
        thread::sleep(length);
        slices.bump();
        yield_now().await;
    }
}

#[test]
fn they_run_on_one_thread_at_a_time() {
    at_worker_counts(&[2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Run, |game| {
            on_a_calm_try(|name| {
                let running = Arc::new(());
                let spawn = |index| {
                    let running = Arc::downgrade(&running);
                    game.background().name(format!("{name} {index}")).expected(HOUR).spawn(
                        async move {
                            let running = running.upgrade().unwrap();
                            thread::sleep(ms(3));
                            Arc::strong_count(&running) - 1
                        },
                    )
                };
                let tasks: Vec<_> = (0..8).map(spawn).collect();
                tasks.into_iter().map(|task| block_on(task).unwrap()).max() == Some(1)
            });
        });
    });
}

#[test]
fn none_starves_beside_others_or_beside_short_slices() {
    at_each_worker_count(|workers| {
        let mut exec = paced(workers);
        let counters: Vec<_> = (0..24).map(|_| Counter::new()).collect();
        for (index, slices) in counters.iter().enumerate() {
            let length = if index % 8 == 0 { PERIOD + ms(2) } else { ms(1) };
            let task = exec.new_task().name(format!("{length:?}")).expected(length);
            task.priority(Priority::Low).spawn(count_slices(length, slices.clone()));
        }
        Game::play(&mut exec, Host::Run, |_| {
            for slices in &counters {
                let before = slices.get();
                eventually(|| slices.get() > before);
            }
        });
    });
}

#[test]
fn one_that_needs_the_frame_thread_gets_it_though_more_urgent_tasks_always_want_it() {
    at_worker_counts(&[0, 1], |workers| {
        let (mut exec, slices) = (paced(workers), Counter::new());
        exec.spawn_local(count_yields(Counter::new()));
        let task = exec.new_task().priority(Priority::Low).expected(HOUR);
        task.spawn_local(count_slices(PERIOD + ms(2), slices.clone()));
        Game::play(&mut exec, Host::Run, |_| eventually(|| slices.get() >= 3));
    });
}

/// One slice that blocks in its turn, and a second that has had time to get in line behind it.
fn blocked_line(game: &Game) -> (RoadblockKey, JoinHandle<()>) {
    let (block, key) = roadblock();
    game.background().expected(HOUR).spawn(async { block.block() });
    key.await_arrival();
    let second = game.background().expected(HOUR).spawn(async {});
    game.await_frames(2);
    (key, second)
}

#[test]
fn one_that_blocks_does_not_keep_the_next_out_even_if_frames_stop() {
    at_worker_counts(&[2], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            let (_key, second) = blocked_line(game);
            game.stop_frames();
            block_on(second).unwrap();
        });
    });
}

#[test]
fn one_that_waits_its_turn_runs_when_the_workers_are_stood_down() {
    at_worker_counts(&[2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            let (_key, second) = blocked_line(game);
            game.handle.set_active_workers(0);
            block_on(second).unwrap();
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
            let had_run = second.is_finished();
            drop(key);
            game.await_frames(2);
            assert_eq!(second.is_finished(), had_run);
            game.handle.resume();
            block_on(second).unwrap();
        });
    });
}

#[test]
fn one_that_waits_its_turn_is_dropped_at_shutdown() {
    at_worker_counts(&[2], |workers| {
        let (mut exec, mut line) = (paced(workers), None);
        Game::play(&mut exec, Host::Tick, |game| line = Some(blocked_line(game)));
        let (_key, second) = line.unwrap();
        assert_eq!(exec.shutdown(&mut (), Duration::ZERO).stuck.len(), 1);
        assert!(second.is_finished());
    });
}

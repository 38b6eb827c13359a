use std::thread;

use framebeat::{Priority, TaskBuilder, yield_now};
use framebeat_tests::*;
use futures::executor::block_on;

use crate::game::*;

/// Spawns the tasks in the second half of a gap, and returns how many frames each was put off by.
pub fn frames_waited<const N: usize>(game: &Game, tasks: [TaskBuilder; N]) -> [usize; N] {
    game.await_frames(1);
    let frame = game.frames.get();
    thread::sleep(PERIOD * 6 / 10);
    let start = |task: TaskBuilder| {
        let frames = game.frames.clone();
        task.spawn(async move { frames.get() - frame })
    };
    tasks.map(start).map(|task| block_on(task).unwrap())
}

fn a_long_slice_waits_for_the_next_gap(workers: usize, host: Host) {
    Game::play(&mut paced(workers), host, |game| {
        on_a_calm_try(|name| {
            let short = game.background().name(name.clone() + " short").expected(ms(1));
            let long = game.background().name(name).expected(PERIOD * 6 / 10);
            frames_waited(game, [short, long]) == [0, 1]
        });
    });
}

#[test]
fn under_run_no_thread_starts_a_slice_that_would_run_into_the_frame() {
    at_each_worker_count(|workers| a_long_slice_waits_for_the_next_gap(workers, Host::Run));
}

#[test]
fn under_tick_the_next_frame_is_predicted_from_the_hosts_cadence() {
    at_worker_counts(&[1, 2, 8], |workers| {
        a_long_slice_waits_for_the_next_gap(workers, Host::Tick);
    });
}

#[test]
fn workers_do_not_put_off_a_frame_ring() {
    at_worker_counts(&[1, 2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            on_a_calm_try(|name| {
                let task = game.background().name(name).expected(PERIOD * 6 / 10);
                frames_waited(game, [task.priority(Priority::Normal)]) == [0]
            });
        });
    });
}

#[test]
fn a_slice_that_was_put_off_runs_when_the_host_stops_ticking() {
    at_worker_counts(&[1, 2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            game.stop_frames();
            thread::sleep(PERIOD / 2);
            block_on(game.background().expected(PERIOD * 7 / 10).spawn(async {})).unwrap();
        });
    });
}

#[test]
fn slices_go_on_under_a_host_with_no_rhythm() {
    on_each_executor(|exec| {
        let (slices, mut rng) = (Counter::new(), fastrand::Rng::with_seed(5));
        let counted = slices.clone();
        exec.new_task().priority(Priority::Low).spawn(async move {
            loop {
                thread::sleep(ms(3));
                counted.bump();
                yield_now().await;
            }
        });
        eventually(|| {
            (0..3).for_each(|_| drop(exec.spawn(async { thread::sleep(ms(1)) })));
            exec.step();
            thread::sleep(ms(rng.u64(0..8)));
            slices.get() >= 20
        });
    });
}

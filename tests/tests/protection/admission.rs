use std::time::Duration;

use framebeat::{Priority, TaskBuilder, yield_now};
use framebeat_tests::*;

use crate::clock::Clock;
use crate::game::*;

/// It fits in a gap, but not in what [`frames_waited`] leaves of one.
pub const LONG_SLICE: Duration = ms(24);

/// Spawns the tasks in the second half of a gap, and returns how many frames each was put off by.
pub fn frames_waited<const N: usize>(game: &Game, tasks: [TaskBuilder; N]) -> [usize; N] {
    game.await_offset(PERIOD * 6 / 10);
    let frame = game.frames.get();
    let start = |task: TaskBuilder| {
        let frames = game.frames.clone();
        task.spawn(async move { frames.get() - frame })
    };
    tasks.map(start).map(|task| game.finish(5 * PERIOD, task))
}

fn a_long_slice_waits_for_the_next_gap(workers: usize, host: Host) {
    Game::play(&mut paced(workers), host, |game| {
        for round in 0..ROUNDS {
            let short = game.background().name(format!("short {round}")).expected(ms(1));
            let long = game.background().name(format!("long {round}")).expected(LONG_SLICE);
            assert_eq!(frames_waited(game, [short, long]), [0, 1], "round {round}");
        }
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
            for round in 0..ROUNDS {
                let task = |ring| {
                    let task = game.handle.new_task().name(format!("{ring:?} {round}"));
                    task.priority(ring).expected(LONG_SLICE)
                };
                let tasks = [Priority::Normal, Priority::Low].map(task);
                assert_eq!(frames_waited(game, tasks), [0, 1], "round {round}");
            }
        });
    });
}

#[test]
fn a_slice_that_was_put_off_runs_when_the_host_stops_ticking() {
    at_worker_counts(&[1, 2, 8], |workers| {
        Game::play(&mut paced(workers), Host::Tick, |game| {
            game.await_offset(PERIOD * 6 / 10);
            game.stop_frames();
            let task = game.background().expected(LONG_SLICE).spawn(async {});
            game.await_offset(PERIOD / 4 - ms(1));
            assert!(!task.is_finished(), "the frame is not yet a quarter of a period late");
            game.finish(ms(2), task);
        });
    });
}

#[test]
fn slices_go_on_under_a_host_with_no_rhythm() {
    on_each_executor(|exec| {
        let (clock, slices, mut rng) =
            (Clock::of(exec), Counter::new(), fastrand::Rng::with_seed(5));
        let work = |length| {
            let clock = clock.clone();
            move || clock.sleep(length)
        };
        let (slice, counted) = (work(ms(3)), slices.clone());
        exec.new_task().priority(Priority::Low).spawn(async move {
            loop {
                slice();
                counted.bump();
                yield_now().await;
            }
        });
        for _ in 0..20 {
            for step in [ms(1); 3].map(work) {
                exec.spawn(async move { step() });
            }
            exec.step();
            clock.sleep(ms(rng.u64(0..8)));
        }
        let slices = slices.get();
        clock.release();
        assert!(slices >= 10, "{slices} slices in 20 frames");
    });
}

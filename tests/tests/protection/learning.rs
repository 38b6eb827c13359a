//! What the executor has learned of a kind shows in its slack, and in its admission.

use std::time::Duration;

use framebeat::{Executor, Priority, TaskBuilder};
use framebeat_tests::*;

use crate::admission::{LONG_SLICE, frames_waited};
use crate::clock::Clock;
use crate::deadlines::order_of;
use crate::game::*;

#[track_caller]
fn low(exec: &Executor) -> TaskBuilder {
    exec.new_task().priority(Priority::Low)
}

fn teach(exec: &mut Executor, clock: &Clock, task: TaskBuilder, length: Duration) {
    let clock = clock.clone();
    exec.finish(task.spawn(async move { clock.sleep(length) })).unwrap();
}

/// Whether the task is predicted to take longer than `length`: with equal deadlines it goes first.
fn seems_longer(exec: &mut Executor, clock: &Clock, task: TaskBuilder, length: Duration) -> bool {
    // The yardstick is named after its deadline, and must be of a new kind each time.
    clock.sleep(ms(1));
    let deadline = clock.now() + HOUR;
    let yardstick = low(exec).name(format!("{deadline:?}")).expected(length);
    order_of(exec, [yardstick.deadline(deadline), task.deadline(deadline)]) == [1, 0]
}

#[test]
fn a_kind_is_a_name_wherever_it_is_spawned() {
    watchdog(|| {
        let exec = &mut executor(0);
        let clock = &Clock::of(exec);
        teach(exec, clock, low(exec).name("bake"), ms(5));
        assert!(!seems_longer(exec, clock, low(exec).name("other"), ms(4)));
        assert!(seems_longer(exec, clock, low(exec).name(String::from("bake")), ms(4)));
    });
}

#[test]
fn without_a_name_a_kind_is_a_spawn_site() {
    watchdog(|| {
        let exec = &mut executor(0);
        let clock = &Clock::of(exec);
        let [first, second] = [(); 2].map(|()| low(exec));
        teach(exec, clock, first, ms(5));
        assert!(!seems_longer(exec, clock, low(exec), ms(4)));
        assert!(seems_longer(exec, clock, second, ms(4)));
    });
}

#[test]
fn a_new_name_starts_from_what_its_spawn_site_has_taken() {
    watchdog(|| {
        let exec = &mut executor(0);
        let clock = &Clock::of(exec);
        let [first, second] = ["chunk 1", "chunk 2"].map(|name| low(exec).name(name));
        teach(exec, clock, first, ms(5));
        assert!(seems_longer(exec, clock, second, ms(4)));
    });
}

#[test]
fn expected_is_only_the_first_guess() {
    watchdog(|| {
        let exec = &mut executor(0);
        let clock = &Clock::of(exec);
        let [first, second] = [(); 2].map(|()| low(exec).expected(HOUR));
        assert!(seems_longer(exec, clock, first, LONG));
        assert!(!seems_longer(exec, clock, second, LONG));
    });
}

#[test]
fn admission_goes_by_what_was_learned() {
    at_each_worker_count(|workers| {
        Game::play(&mut paced(workers), Host::Run, |game| {
            let task = |kind, round| game.background().name(format!("{kind} {round}"));
            for round in 0..ROUNDS {
                game.await_offset(ms(1));
                for (kind, length) in [("short", ms(1)), ("long", LONG_SLICE)] {
                    let clock = game.clock.clone();
                    let lesson = task(kind, round).expected(ms(1));
                    game.finish(PERIOD, lesson.spawn(async move { clock.sleep(length) }));
                }
            }
            for round in 0..ROUNDS {
                let misjudged = [
                    task("short", round).expected(LONG_SLICE),
                    task("long", round).expected(ms(1)),
                ];
                assert_eq!(frames_waited(game, misjudged), [0, 1], "round {round}");
            }
        });
    });
}

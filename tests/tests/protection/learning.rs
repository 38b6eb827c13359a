//! What the executor has learned of a kind shows in its slack, and in its admission.

use std::thread;
use std::time::{Duration, Instant};

use framebeat::{Executor, Priority, TaskBuilder};
use framebeat_tests::*;
use futures::executor::block_on;

use crate::admission::frames_waited;
use crate::deadlines::order_of;
use crate::game::*;

#[track_caller]
fn low(exec: &Executor) -> TaskBuilder {
    exec.new_task().priority(Priority::Low)
}

fn teach(exec: &mut Executor, task: TaskBuilder, length: Duration) {
    exec.finish(task.spawn(async move { thread::sleep(length) })).unwrap();
}

/// Whether the task is predicted to take longer than `length`: with equal deadlines it goes first.
fn seems_longer(exec: &mut Executor, task: TaskBuilder, length: Duration) -> bool {
    let deadline = Instant::now() + HOUR;
    let yardstick = low(exec).name(format!("{deadline:?}")).expected(length);
    order_of(exec, [yardstick.deadline(deadline), task.deadline(deadline)]) == [1, 0]
}

#[test]
fn a_kind_is_a_name_wherever_it_is_spawned() {
    watchdog(|| {
        let exec = &mut executor(0);
        teach(exec, low(exec).name("bake"), ms(5));
        assert!(!seems_longer(exec, low(exec).name("other"), ms(4)));
        assert!(seems_longer(exec, low(exec).name(String::from("bake")), ms(4)));
    });
}

#[test]
fn without_a_name_a_kind_is_a_spawn_site() {
    watchdog(|| {
        let exec = &mut executor(0);
        let [first, second] = [(); 2].map(|()| low(exec));
        teach(exec, first, ms(5));
        assert!(!seems_longer(exec, low(exec), ms(4)));
        assert!(seems_longer(exec, second, ms(4)));
    });
}

#[test]
fn a_new_name_starts_from_what_its_spawn_site_has_taken() {
    watchdog(|| {
        let exec = &mut executor(0);
        let [first, second] = ["chunk 1", "chunk 2"].map(|name| low(exec).name(name));
        teach(exec, first, ms(5));
        assert!(seems_longer(exec, second, ms(4)));
    });
}

#[test]
fn expected_is_only_the_first_guess() {
    watchdog(|| {
        let exec = &mut executor(0);
        let [first, second] = [(); 2].map(|()| low(exec).expected(HOUR));
        assert!(seems_longer(exec, first, LONG));
        assert!(!seems_longer(exec, second, LONG));
    });
}

#[test]
fn admission_goes_by_what_was_learned() {
    at_each_worker_count(|workers| {
        Game::play(&mut paced(workers), Host::Run, |game| {
            on_a_calm_try(|name| {
                let [short, long] = ["short", "long"].map(|kind| format!("{name} {kind}"));
                let task = |name: &String| game.background().name(name.clone());
                for (name, length) in [(&short, Duration::ZERO), (&long, PERIOD * 6 / 10)] {
                    block_on(task(name).spawn(async move { thread::sleep(length) })).unwrap();
                }
                let misjudged =
                    [task(&short).expected(PERIOD * 6 / 10), task(&long).expected(Duration::ZERO)];
                frames_waited(game, misjudged) == [0, 1]
            });
        });
    });
}

//! `Local`: the world, lent to tasks.

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;

fn with_score(body: impl Fn(&mut Executor<u32>, Local<u32>) + Send + Sync + 'static) {
    at_each_worker_count(move |workers| {
        let mut exec = Executor::builder().workers(workers).build().unwrap();
        let world = exec.world();
        body(&mut exec, world);
    });
}

#[test]
fn a_task_changes_whichever_world_the_tick_lends() {
    with_score(|exec, world| {
        exec.spawn_local(async move {
            loop {
                next_frame().await;
                world.with(|score| *score += 1);
            }
        });
        let (mut first, mut second) = (0, 100);
        exec.tick(&mut first, DT);
        exec.tick(&mut second, DT);
        exec.tick(&mut first, DT);
        assert_eq!((first, second), (2, 101));
    });
}

#[test]
fn the_world_is_lent_while_catching_up_in_spare_time_and_by_pump() {
    with_score(|exec, world| {
        let add = |amount| async move { world.with(|score| *score += amount) };
        let mut score = 0;
        exec.spawn_local(add(1));
        exec.new_task().priority(Priority::Low).spawn_local(add(2));
        exec.tick(&mut score, DT);
        exec.spawn_local(add(4));
        exec.pump(&mut score);
        assert_eq!(score, 7);
    });
}

#[test]
fn the_world_is_not_lent_between_ticks() {
    with_score(|exec, world| {
        assert!(world.try_with(|_| ()).is_err());
        exec.tick(&mut 0, DT);
        assert!(world.try_with(|_| ()).is_err());
        assert!(panic_message(|| world.with(|_| ())).contains("lent"));
    });
}

#[test]
fn the_world_is_not_lent_after_a_panic_has_left_run() {
    with_score(|exec, world| {
        assert_eq!(panic_message(|| exec.run(&mut 0, async { planned_panic() })), PLANNED);
        assert!(world.try_with(|_| ()).is_err());
    });
}

#[test]
fn with_inside_with_panics_and_try_with_returns_an_error() {
    with_score(|exec, world| {
        let task = exec.spawn_local(async move {
            assert!(world.with(|_| world.try_with(|_| ())).is_err());
            let message = panic_message(|| world.with(|_| world.with(|_| ())));
            (message, world.try_with(|score| *score).ok())
        });
        exec.tick(&mut 7, DT);
        let (message, afterwards) = outcome(task).unwrap();
        assert!(message.contains("borrowed") && message.contains("with"), "{message}");
        assert_eq!(afterwards, Some(7));
    });
}

#[test]
fn the_local_of_a_dropped_executor_is_gone_even_when_another_takes_its_place() {
    with_score(|_, _| {
        let stale = Executor::<u32>::builder().workers(0).build().unwrap().world();
        let mut successor = Executor::<u32>::builder().workers(0).build().unwrap();
        let task = successor.spawn_local(async move {
            (stale.try_with(|_| ()).is_err(), panic_message(|| stale.with(|_| ())))
        });
        successor.tick(&mut 0, DT);
        let (refused, message) = outcome(task).unwrap();
        assert!(refused);
        assert!(message.contains("gone"), "{message}");
    });
}

#[test]
fn a_task_cannot_reach_the_world_of_another_executor() {
    with_score(|_idle, its_world| {
        let mut other = Executor::<u32>::builder().workers(0).build().unwrap();
        let task = other.spawn_local(async move { its_world.try_with(|_| ()).is_err() });
        other.tick(&mut 0, DT);
        assert!(outcome(task).unwrap());
    });
}

#[test]
fn until_resumes_in_the_first_frame_in_which_its_condition_holds() {
    with_score(|exec, world| {
        let task = exec.spawn_local(frame_of(world.until(|&score| score >= 3)));
        for mut score in 1..=5 {
            exec.tick(&mut score, DT);
        }
        assert_eq!(outcome(task).unwrap(), 3);
    });
}

#[test]
fn until_some_returns_what_it_found() {
    with_score(|exec, world| {
        let task = exec.spawn_local(world.until_some(|score| score.checked_sub(10)));
        exec.tick(&mut 9, DT);
        assert!(!task.is_finished());
        exec.tick(&mut 17, DT);
        assert_eq!(outcome(task).unwrap(), 7);
    });
}

#[test]
fn until_checks_once_a_frame_and_in_update() {
    with_score(|exec, world| {
        let seen = Log::new();
        let log = seen.clone();
        let never = world.until(move |&score| {
            log.push(score);
            false
        });
        // The yields poll `until` many times a frame, which must not make it check more often.
        exec.spawn_local(race(never, count_yields(Counter::new())));
        for (phase, mark) in [(Phase::Input, 1), (Phase::Late, 2)] {
            exec.spawn_local(async move {
                loop {
                    next_phase(phase).map(|_| world.with(|score| *score = mark)).await;
                }
            });
        }
        exec.tick(&mut 0, DT);
        seen.take();
        for _ in 0..5 {
            exec.tick(&mut 0, DT);
        }
        assert_eq!(seen.events(), [1; 5]);
    });
}

#[test]
fn a_send_task_reaches_the_world_through_its_remote() {
    with_score(|exec, world| {
        let remote = world.remote();
        let task =
            exec.spawn(async move { remote.call(|score| std::mem::replace(score, 8)).await });
        let mut score = 7;
        eventually(|| {
            exec.tick(&mut score, DT);
            task.is_finished()
        });
        assert_eq!((outcome(task).unwrap().unwrap(), score), (7, 8));
    });
}

#[test]
fn destructors_reach_the_world_during_shutdown() {
    struct Farewell(Local<u32>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.with(|score| *score += 1);
        }
    }
    with_score(|exec, world| {
        let mut score = 0;
        exec.spawn_local(hold(Farewell(world)));
        exec.tick(&mut score, DT);
        exec.shutdown(&mut score, LONG);
        assert_eq!(score, 1);
    });
}

//! Tasks and groups that count fixed steps.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::support::*;

fn elapsed(log: &Log<Frame>) -> Vec<u64> {
    log.take().iter().map(|frame| millis(frame.elapsed())).collect()
}

#[test]
fn elapsed_counts_steps() {
    for_exact(|rig| {
        let log = Log::new();
        rig.spawn(log_phase(Phase::Fixed, log.clone()));
        play(rig, 1.0 / 0.035, ms(70));
        assert_eq!(elapsed(&log), [10, 20, 30, 40, 50, 60, 70]);
    });
}

#[test]
fn a_cooldown_lasts_the_same_steps_at_any_rate_even_if_the_step_is_rounded() {
    at_each_worker_count(|workers| {
        for hz in [30.0, 60.0, 144.0] {
            let mut exec = Executor::builder().workers(workers).exact_time(true).build().unwrap();
            let attacks = Log::new();
            let own = attacks.clone();
            exec.new_task().on_fixed_clock().spawn(async move {
                loop {
                    wait(ms(100)).await;
                    own.push(game_time().as_nanos() / (Duration::from_secs(1) / 60).as_nanos());
                }
            });
            play(&mut exec, hz, ms(10_040));
            assert_eq!(attacks.take(), Vec::from_iter((1..=100).map(|attack| 6 * attack)));
        }
    });
}

#[test]
fn until_sees_every_contact_that_lasts_one_step() {
    at_each_worker_count(|workers| {
        let mut exec = exact(workers);
        let (world, seen) = (exec.world(), Counter::new());
        let (contact, own) = (Arc::new(AtomicBool::new(false)), seen.clone());
        let touching = contact.clone();
        exec.spawn_local(async move {
            loop {
                touching.store(next_phase(Phase::Fixed).await.fixed_index() % 5 == 1, SeqCst);
            }
        });
        exec.new_task().on_fixed_clock().spawn_local(async move {
            loop {
                world.until(|()| contact.load(SeqCst)).await;
                own.bump();
                wait(Duration::ZERO).await;
            }
        });
        play(&mut exec, 30.0, ms(3000));
        assert_eq!(seen.get(), 60);
    });
}

#[test]
fn a_jump_peaks_at_the_same_height_at_any_scale() {
    for_exact(|rig| {
        for (scale, frames) in [(0.25, 200), (1.0, 50), (2.5, 20), (4.0, 13)] {
            let group = rig.new_group();
            group.set_time_scale(scale);
            let jump = rig.spawn_in(&group, async {
                let (mut height, mut speed) = (0, 500);
                while speed > 0 {
                    let dt = millis(next_phase(Phase::Fixed).await.dt());
                    speed -= dt;
                    height += speed * dt;
                }
                height
            });
            rig.steps(frames - 1);
            assert!(!jump.is_finished(), "at scale {scale}");
            rig.step();
            assert_eq!(outcome(jump).unwrap(), 122_500);
        }
    });
}

#[test]
fn the_tasks_of_a_fast_group_take_each_step_together_and_others_take_only_their_own() {
    for_exact(|rig| {
        let (group, times, outside) = (fixed_group(rig), Log::new(), Log::new());
        let child = group.child();
        group.set_time_scale(3.0);
        rig.spawn(log_phase(Phase::Fixed, outside.clone()));
        for kind in 0..4 {
            let times = times.clone();
            rig.spawn_in(&child, async move {
                let mut ticker = every(DT);
                loop {
                    match kind {
                        0 => _ = next_phase(Phase::Fixed).await,
                        1 => wait(DT).await,
                        2 => ticker.tick().await,
                        _ => _ = FuturesUnordered::from_iter([wait(ms(0))]).next().await,
                    }
                    times.push(millis(game_time()));
                }
            });
        }
        rig.steps(2);
        assert_eq!(times.take(), [10, 20, 30, 40, 50, 60].map(|time| [time; 4]).concat());
        assert_eq!(elapsed(&outside), [10, 20]);
    });
}

#[test]
fn a_timer_fires_in_its_own_step_when_nothing_else_waits() {
    for_exact(|rig| {
        for scale in [0.5, 1.0, 7.0] {
            let group = fixed_group(rig);
            group.set_time_scale(scale);
            let task = rig.spawn_in(&group, async {
                let start = game_time();
                wait(ms(45)).await;
                let first = game_time() - start;
                wait(ms(45)).await;
                (first, game_time() - start)
            });
            rig.tick(&mut (), ms(240));
            assert_eq!(outcome(task).unwrap(), (ms(50), ms(90)));
        }
    });
}

#[test]
fn a_scale_that_changes_in_every_step_loses_no_step() {
    for_exact(|rig| {
        let (group, log) = (fixed_group(rig), Log::new());
        let own = group.handle();
        group.set_time_scale(4.0);
        rig.spawn(async move {
            for scale in [2.5, 0.25, 0.25, 3.0] {
                next_phase(Phase::Fixed).await;
                own.set_time_scale(scale);
            }
        });
        rig.spawn_in(&group, log_phase(Phase::Fixed, log.clone()));
        rig.tick(&mut (), 5 * DT);
        assert_eq!(elapsed(&log), Vec::from_iter((1..=10).map(|step| 10 * step)));
    });
}

#[test]
fn an_infinite_scale_takes_a_thousand_steps_for_one_and_a_scale_of_zero_none() {
    for_exact(|rig| {
        let (group, log) = (fixed_group(rig), Log::new());
        rig.spawn_in(&group, log_phase(Phase::Fixed, log.clone()));
        for (scale, steps) in [(f64::INFINITY, 1000), (0.0, 0), (1.0, 1)] {
            group.set_time_scale(scale);
            rig.step();
            assert_eq!(log.take().len(), steps);
        }
    });
}

#[test]
fn a_pause_stops_the_fixed_clock_but_not_that_of_a_task_that_is_exempt() {
    for_exact(|rig| {
        let group = fixed_group(rig);
        let fuse = rig.spawn_in(&group, wait(3 * DT));
        let menu = rig.spawn_with(|task| task.while_paused().on_fixed_clock(), wait(5 * DT));
        rig.step();
        group.pause();
        rig.steps(2);
        group.resume();
        rig.handle().pause();
        rig.steps(2);
        assert!(menu.is_finished());
        rig.handle().resume();
        rig.step();
        assert!(!fuse.is_finished());
        rig.step();
        assert!(fuse.is_finished());
    });
}

#[test]
fn a_task_passes_the_fixed_clock_on_to_those_that_it_spawns() {
    for_exact(|rig| {
        let child = async {
            wait(ms(1)).await;
            game_time()
        };
        let parent = rig.spawn_with(|task| task.on_fixed_clock(), async { spawn(child).await });
        rig.tick(&mut (), ms(35));
        assert_eq!(outcome(parent).unwrap().unwrap(), DT);
    });
}

#[test]
fn the_alpha_of_a_slow_group_rises_evenly_between_its_steps() {
    for_exact(|rig| {
        let (group, log) = (rig.new_group(), Log::new());
        group.set_time_scale(0.5);
        rig.spawn_in(&group, log_phase(Phase::Render, log.clone()));
        play(rig, 200.0, ms(25));
        assert!(log.take().iter().map(Frame::alpha).eq([0.25, 0.5, 0.75, 0.0, 0.25]));
    });
}

#[test]
fn a_new_fixed_step_leaves_past_steps_and_the_length_of_waits_alone() {
    for_exact(|rig| {
        let (group, slow, root) = (fixed_group(rig), Log::new(), Log::new());
        group.set_time_scale(0.5);
        rig.spawn_in(&group, log_phase(Phase::Fixed, slow.clone()));
        rig.spawn(log_phase(Phase::Fixed, root.clone()));
        let fuse = rig.spawn_with(|task| task.on_fixed_clock(), async {
            wait(ms(70)).await;
            game_time()
        });
        rig.steps(2);
        rig.handle().set_fixed_step(ms(25)).unwrap();
        rig.tick(&mut (), ms(100));
        assert_eq!(elapsed(&root), [10, 20, 45, 70, 95, 120]);
        assert_eq!(elapsed(&slow), [10, 35, 60]);
        assert_eq!(outcome(fuse).unwrap(), ms(70));
    });
}

#[test]
fn the_fixed_clock_names_the_setting_that_it_needs() {
    watchdog(|| {
        let exec = executor(0);
        let of_task = panic_message(|| _ = exec.new_task().on_fixed_clock().spawn(async {}));
        let of_group = panic_message(|| exec.new_group().use_fixed_clock());
        assert!([of_task, of_group].iter().all(|message| message.contains("exact_time(true)")));
    });
}

#[test]
fn a_shorter_fixed_step_does_not_turn_a_slow_groups_remainder_into_many_steps() {
    for_exact(|rig| {
        let (group, steps) = (fixed_group(rig), Log::new());
        group.set_time_scale(0.5);
        rig.spawn_in(&group, log_phase(Phase::Fixed, steps.clone()));
        rig.step();
        let step = Duration::from_micros(10);
        rig.handle().set_fixed_step(step).unwrap();
        rig.tick(&mut (), step);
        assert_eq!(steps.events().len(), 1);
    });
}

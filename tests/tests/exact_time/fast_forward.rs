//! Skipping a cutscene.

use framebeat::Overrun;
use framebeat::prelude::*;
use framebeat_tests::*;

use crate::support::*;

fn was_cut(report: &FrameReport) -> bool {
    report.overruns.iter().any(|overrun| overrun == Overrun::FastForwardCut)
}

async fn say_each(gap: Duration, count: u64, log: Log<Duration>) {
    for _ in 0..count {
        wait(gap).await;
        log.push(game_time());
    }
}

#[test]
fn all_effects_of_a_group_and_its_children_play_in_order_in_one_frame() {
    for_both_rules(|rig| {
        let (scene, log) = (rig.new_group(), Log::new());
        let extras = scene.child();
        rig.spawn_in(&scene, say_each(ms(700), 60, log.clone()));
        rig.spawn_in(&extras, say_each(ms(1100), 30, log.clone()));
        let outside = rig.spawn(wait(ms(30)));
        rig.step();
        scene.fast_forward();
        extras.fast_forward();
        assert!(!was_cut(&rig.step()));
        let said = log.take();
        assert!(said.is_sorted());
        assert_eq!((said.len(), said[89]), (90, ms(42_000)));
        assert!(!outside.is_finished());

        let after = rig.spawn_in(&scene, next_frame());
        rig.step();
        let frame = outcome(after).unwrap();
        assert_eq!((frame.dt(), frame.elapsed()), (DT, ms(42_010)));
    });
}

#[test]
fn tweens_frame_loops_and_spawned_tasks_are_played_out_on_either_clock() {
    for_exact(|rig| {
        for (scene, scale) in
            [(rig.new_group(), 1.0), (fixed_group(rig), 1.0), (fixed_group(rig), 2.5)]
        {
            scene.set_time_scale(scale);
            let cutscene = rig.spawn_in(&scene, async {
                let mut shares = Vec::new();
                tween(ms(1000), |share| shares.push(share)).await;
                spawn(wait(HOUR)).await.unwrap();
                wait_frames(30).await;
                let (start, mut walked) = (next_frame().await.elapsed(), Duration::ZERO);
                while walked < ms(500) {
                    walked += next_frame().await.dt();
                }
                assert!(next_frame().await.elapsed() > start + walked);
                let first = next_phase(Phase::Fixed).await.elapsed();
                assert_eq!(next_phase(Phase::Fixed).await.elapsed(), first + DT);
                shares
            });
            rig.step();
            scene.fast_forward();
            assert!(!was_cut(&rig.step()));
            let shares = outcome(cutscene).unwrap();
            assert!(shares.is_sorted() && shares.len() > 50 && shares.ends_with(&[1.0]));
        }
    });
}

#[test]
fn a_slower_child_keeps_its_place_in_the_order_and_a_paused_one_stays_put() {
    for_exact(|rig| {
        let (scene, log) = (rig.new_group(), Log::new());
        let (slow, frozen) = (scene.child(), scene.child());
        slow.set_time_scale(0.5);
        rig.spawn_in(&scene, say_each(ms(300), 2, log.clone()));
        rig.spawn_in(&slow, say_each(ms(200), 2, log.clone()));
        rig.spawn_in(&frozen, say_each(ms(100), 1, log.clone()));
        rig.step();
        frozen.pause();
        scene.fast_forward();
        assert!(!was_cut(&rig.step()));
        assert_eq!(log.take(), [300, 200, 600, 400].map(ms));
    });
}

#[test]
fn a_condition_is_watched_during_a_fast_forward_but_does_not_keep_it_going() {
    at_each_worker_count(|workers| {
        let mut exec = exact(workers);
        let (scene, world, keys) = (exec.new_group(), exec.world(), Counter::new());
        let (said, pressed) = (Log::new(), keys.clone());
        let heard = said.clone();
        let listener = scene.spawn_local(async move {
            world.until(|()| heard.events().len() == 2).await;
            say_each(ms(1000), 1, heard).await;
            world.until(|()| pressed.get() > 0).await;
        });
        scene.spawn(say_each(ms(1000), 2, said.clone()));
        scene.fast_forward();
        assert!(!was_cut(&exec.step()));
        assert_eq!(said.events(), [1000, 2000, 3000].map(ms));
        keys.bump();
        exec.step();
        assert!(listener.is_finished());
    });
}

#[test]
fn an_endless_loop_is_cut_and_reported_and_then_goes_on_as_usual() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::builder().workers(workers).chain_limit(200).build().unwrap();
        let (scene, frames) = (exec.new_group(), Counter::new());
        scene.spawn(count_frames(frames.clone()));
        scene.fast_forward();
        assert!(was_cut(&exec.step()));
        assert_eq!(frames.get(), 201);
        assert!(!was_cut(&exec.step()));
        assert_eq!(frames.get(), 202);
    });
}

#[test]
fn a_fast_forward_waits_for_a_pause_to_be_lifted() {
    for_both_rules(|rig| {
        let scene = rig.new_group();
        let cutscene = rig.spawn_in(&scene, tween(HOUR / 360, |_| {}));
        rig.step();
        scene.pause();
        scene.fast_forward();
        rig.steps(2);
        assert!(!cutscene.is_finished());
        scene.resume();
        rig.step();
        assert!(cutscene.is_finished());
    });
}

#[test]
fn a_cutscene_that_is_started_and_skipped_in_input_is_played_out() {
    for_both_rules(|rig| {
        let (scene, ended) = (rig.new_group(), Counter::new());
        let (own_scene, own) = (scene.handle(), ended.clone());
        rig.spawn(async move {
            next_phase(Phase::Input).await;
            own_scene.spawn(async move {
                tween(ms(400), |_| ()).await;
                own.bump();
            });
            own_scene.fast_forward();
        });
        rig.steps(2);
        assert_eq!(ended.get(), 1);
    });
}

#[test]
fn a_fast_forward_that_a_pause_interrupts_goes_on_after_it() {
    for_both_rules(|rig| {
        let scene = rig.new_group();
        let task = rig.spawn_in(&scene, async {
            wait(HOUR).await;
            Group::current().unwrap().pause();
            wait(HOUR).await;
        });
        scene.fast_forward();
        rig.steps(2);
        assert!(scene.is_paused() && !task.is_finished());
        scene.resume();
        rig.step();
        assert!(task.is_finished());
    });
}

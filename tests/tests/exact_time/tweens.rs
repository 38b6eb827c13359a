//! The values that a tween shows, and when.

use framebeat::Tween;
use framebeat::prelude::*;
use framebeat_tests::*;

use crate::support::*;

/// What `tween` shows until it ends, in frames of [`DT`].
fn shown<E: FnMut(f32) -> f32 + Send + 'static>(rig: &mut Rig, tween: Tween<f32, E>) -> Vec<f32> {
    let log = Log::new();
    let own = log.clone();
    let task = rig.spawn(tween.play(move |value| own.push(value)));
    rig.finish(task).unwrap();
    log.take()
}

#[test]
fn a_tween_shows_its_first_value_in_the_frame_in_which_it_starts() {
    for_exact(|rig| {
        for (length, first) in [(ms(40), 0.0), (ms(0), 1.0)] {
            let (group, log) = (rig.new_group(), Log::new());
            let own = log.clone();
            rig.spawn_in(&group, async move {
                next_frame().await;
                tween(length, |share| own.push(share)).await;
            });
            rig.step();
            assert_eq!(log.take(), [first]);
        }
    });
}

#[test]
fn ends_easing_repeat_and_yoyo_shape_the_values() {
    for_both_rules(|rig| {
        let base = Tween::new(2 * DT).between(10.0, 30.0);
        assert_eq!(shown(rig, base), [10.0, 20.0, 30.0]);
        assert_eq!(shown(rig, base.easing(|t| 3.0 * t)), [10.0, 40.0, 30.0]);
        assert_eq!(shown(rig, base.repeat(2)), [10.0, 20.0, 10.0, 20.0, 30.0]);
        assert_eq!(shown(rig, base.easing(|t| t * t).yoyo()), [10.0, 15.0, 30.0, 15.0, 10.0]);
        assert_eq!(shown(rig, Tween::new(DT).yoyo().repeat(2)), [0.0, 1.0, 0.0, 1.0, 0.0]);
        assert_eq!(shown(rig, base.repeat(0)), [0.0; 0]);
        assert_eq!(shown(rig, Tween::new(ms(0)).repeat(9)), [1.0]);
    });
}

#[test]
fn a_tween_that_repeats_for_ever_keeps_time_and_takes_one_step_a_frame() {
    for_exact(|rig| {
        for (length, last) in [(ms(4), 0.5), (ms(0), 1.0)] {
            let (group, log) = (rig.new_group(), Log::new());
            let own = log.clone();
            rig.spawn_in(&group, Tween::new(length).repeat_forever().play(move |t| own.push(t)));
            rig.steps(101);
            assert_eq!((log.events().len(), log.events()[101]), (102, last));
        }
    });
}

#[test]
fn a_tween_that_starts_in_a_stalled_frame_still_plays() {
    for_exact(|rig| {
        for (stall, follows_a_wait) in [(ms(300), false), (ms(300), true), (ms(210), false)] {
            let log = Log::new();
            let own = log.clone();
            let task = rig.spawn(async move {
                wait(if follows_a_wait { DT } else { ms(0) }).await;
                tween(ms(200), |share| own.push(share)).await;
            });
            rig.step();
            rig.tick(&mut (), stall);
            rig.finish(task).unwrap();
            let shares = log.take();
            assert!((shares[1] - 0.05).abs() < 1e-4 && shares.len() >= 21, "{shares:?}");
        }
    });
}

#[test]
fn a_stall_in_the_middle_of_a_tween_or_of_a_sequence_counts_in_full() {
    for_exact(|rig| {
        let task = rig.spawn(async {
            tween(ms(20), |_| {}).await;
            tween(ms(400), |_| {}).await;
        });
        for dt in [10, 10, 200, 10, 190] {
            assert!(!task.is_finished());
            rig.tick(&mut (), ms(dt));
        }
        assert!(task.is_finished());
    });
}

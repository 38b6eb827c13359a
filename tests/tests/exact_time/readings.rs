//! What a frame says of its `dt` and `alpha` when the pace changes.

use framebeat::prelude::*;
use framebeat_tests::*;

use crate::support::*;

#[test]
fn alpha_stands_still_while_the_executor_or_the_group_is_paused() {
    for_both_rules(|rig| {
        let (group, log) = (rig.new_group(), Log::new());
        let drawing = log_phase(Phase::Render, log.clone());
        rig.spawn_with(|task| task.group(&group).while_paused(), drawing);
        let alphas = |rig: &mut Rig| {
            (0..4).for_each(|_| _ = rig.tick(&mut (), ms(3)));
            Vec::from_iter(log.take().iter().map(Frame::alpha))
        };
        assert_eq!(alphas(rig), [0.3, 0.6, 0.9, 0.2]);
        rig.handle().pause();
        assert_eq!(alphas(rig), [0.2; 4]);
        rig.handle().resume();
        let last = alphas(rig)[3];
        group.pause();
        assert_eq!(alphas(rig), [last; 4]);
    });
}

#[test]
fn after_a_pause_the_game_goes_on_from_the_same_point_between_two_steps() {
    for_exact(|rig| {
        let log = Log::new();
        rig.spawn(log_phase(Phase::Update, log.clone()));
        rig.tick(&mut (), ms(2));
        rig.handle().pause();
        rig.tick(&mut (), ms(7));
        rig.handle().resume();
        assert_eq!(rig.tick(&mut (), ms(3)).fixed_steps, 0);
        assert!(log.take().iter().map(Frame::alpha).eq([0.2, 0.5]));
    });
}

#[test]
fn a_scale_that_is_set_in_the_middle_of_a_frame_holds_from_the_next() {
    for_both_rules(|rig| {
        let (group, log) = (rig.new_group(), Log::new());
        let own = group.handle();
        rig.spawn(async move {
            for scale in [0.0, 2.0, 0.5, 1.0] {
                next_frame().await;
                own.set_time_scale(scale);
            }
        });
        for phase in [Phase::Input, Phase::Update, Phase::Late] {
            rig.spawn_in(&group, log_phase(phase, log.clone()));
        }
        for (dt, elapsed) in [(10, 10), (0, 10), (20, 30), (5, 35), (10, 45)] {
            rig.step();
            let seen = log.take().into_iter().map(|frame| (frame.dt(), frame.elapsed()));
            assert_eq!(Vec::from_iter(seen), [(ms(dt), ms(elapsed)); 3]);
        }
    });
}

#[test]
fn a_frame_in_which_a_pause_is_lifted_has_no_length() {
    for_both_rules(|rig| {
        let (group, log) = (rig.new_group(), Log::new());
        rig.spawn_in(&group, log_phase(Phase::Late, log.clone()));
        rig.step();
        group.pause();
        let (own, handle) = (group.handle(), rig.handle());
        let menu = async move {
            next_frame().await;
            own.resume();
            next_phase(Phase::Render).await;
            handle.pause();
            next_frame().await;
            handle.resume();
        };
        rig.spawn_with(|task| task.while_paused(), menu);
        rig.steps(3);
        assert!(log.take().iter().map(Frame::dt).eq([DT, ms(0), ms(0), DT]));
    });
}

#[test]
fn the_dts_add_up_to_the_clock_to_the_nanosecond() {
    for_exact(|rig| {
        let (group, log) = (rig.new_group(), Log::new());
        rig.spawn_in(&group, log_phase(Phase::Update, log.clone()));
        for scale in [0.37, 1.0 / 3.0, 2.9] {
            group.set_time_scale(scale);
            play(rig, 59.94, ms(500));
        }
        let frames = log.take();
        assert_eq!(
            frames.iter().map(Frame::dt).sum::<Duration>(),
            frames.last().unwrap().elapsed()
        );
    });
}

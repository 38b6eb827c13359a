//! The `Fixed` phase and its accumulator.

use framebeat::prelude::*;
use framebeat_tests::*;

async fn log_fixed_steps(log: Log<Frame>) {
    loop {
        log.push(next_phase(Phase::Fixed).await);
    }
}

#[test]
fn fixed_runs_once_for_each_whole_step_that_has_accumulated() {
    for_send_and_local(|rig| {
        let log = Log::new();
        rig.spawn(log_fixed_steps(log.clone()));
        for (dt, steps) in [(4, 0), (4, 0), (4, 1), (28, 3), (0, 0), (9, 0), (1, 1)] {
            assert_eq!(rig.tick(&mut (), ms(dt)).fixed_steps, steps);
            let seen = log.take();
            assert_eq!(seen.len(), steps as usize);
            assert!(seen.iter().all(|frame| frame.dt() == DT));
        }
    });
}

#[test]
fn a_frame_tells_the_fixed_steps_so_far_and_the_share_of_a_step_left_over() {
    for_send_and_local(|rig| {
        let log = Log::new();
        rig.spawn(log_fixed_steps(log.clone()));
        let update = rig.spawn(next_frame());
        rig.tick(&mut (), DT * 13 / 4);
        let update = outcome(update).unwrap();
        assert_eq!(update.fixed_index(), 3);
        assert!((update.alpha() - 0.25).abs() < 1e-6);
        assert!(log.events().iter().map(Frame::fixed_index).eq(1..=3));
    });
}

#[test]
fn after_an_hours_suspend_fixed_steps_are_capped_and_the_dropped_time_is_reported() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).fixed_step(ms(30));
        let mut exec = builder.max_delta(ms(100)).build().unwrap();
        let log = Log::new();
        exec.spawn(log_fixed_steps(log.clone()));
        assert_eq!(exec.tick(&mut (), ms(29)).dropped_time, Duration::ZERO);
        for steps in [4, 3, 3, 4] {
            let report = exec.tick(&mut (), HOUR);
            assert_eq!((report.fixed_steps, report.dropped_time), (steps, HOUR - ms(100)));
            assert_eq!(log.take().len(), steps as usize);
        }
    });
}

#[test]
fn a_fixed_step_lasts_the_step_times_the_scale_of_the_group() {
    for_send_and_local(|rig| {
        let (group, log) = (rig.new_group(), Log::new());
        group.set_time_scale(0.25);
        rig.spawn_in(&group, log_fixed_steps(log.clone()));
        rig.tick(&mut (), 2 * DT);
        assert!(log.events().iter().map(Frame::dt).eq([DT / 4; 2]));
    });
}

use std::thread;

use framebeat::{Executor, Headroom};
use framebeat_tests::*;

use crate::game::*;

fn after_a_frame_of(exec: &mut Executor, millis: u64) -> Headroom {
    exec.spawn_local(async move { thread::sleep(ms(millis)) });
    exec.step().headroom
}

#[test]
fn it_is_the_share_of_the_period_that_the_phases_leave() {
    at_each_worker_count(|workers| {
        let mut exec = paced(workers);
        assert_eq!(exec.handle().headroom().latest, 1.0);
        exec.spawn_local(async { thread::sleep(PERIOD * 3 / 2) });
        let report = exec.step();
        let used = report.phase_time.div_duration_f32(PERIOD);
        assert!(used >= 1.5 && (report.headroom.latest - (1.0 - used)).abs() < 1e-3, "{report:?}");
        assert_eq!(exec.handle().headroom(), report.headroom);
    });
}

#[test]
fn the_trend_follows_the_load_down_and_up() {
    at_each_worker_count(|workers| {
        on_a_calm_try(|_| {
            let mut exec = paced(workers);
            let [.., filling] = [0, 5, 10, 15].map(|millis| after_a_frame_of(&mut exec, millis));
            let [.., emptying] = [0; 20].map(|millis| after_a_frame_of(&mut exec, millis));
            filling.in_frames(10) < filling.average
                && filling.latest < filling.average
                && emptying.trend > 0.0
                && emptying.average > filling.average
        });
    });
}

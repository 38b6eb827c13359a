use std::time::Duration;

use framebeat::{Executor, FrameReport};
use framebeat_tests::*;

use crate::clock::Clock;
use crate::game::*;

fn frame_that_takes(exec: &mut Executor, clock: &Clock, length: Duration) -> FrameReport {
    let clock = clock.clone();
    exec.spawn_local(async move { clock.sleep(length) });
    exec.step()
}

#[test]
fn it_is_the_share_of_the_period_that_the_phases_leave() {
    at_each_worker_count(|workers| {
        let exec = &mut paced(workers);
        let clock = Clock::of(exec);
        assert_eq!(exec.handle().headroom().latest, 1.0);
        for (length, share) in [(PERIOD * 3 / 2, -0.5), (PERIOD / 4, 0.75), (PERIOD, 0.0)] {
            let report = frame_that_takes(exec, &clock, length);
            assert_eq!((report.phase_time, report.headroom.latest), (length, share));
            assert_eq!(exec.handle().headroom(), report.headroom);
            clock.sleep(PERIOD);
        }
    });
}

#[test]
fn the_trend_follows_the_load_down_and_up() {
    at_each_worker_count(|workers| {
        let exec = &mut paced(workers);
        let clock = Clock::of(exec);
        let mut after = |millis| frame_that_takes(exec, &clock, ms(millis)).headroom;
        let [.., filling] = [0, 5, 10, 15].map(&mut after);
        assert!(filling.in_frames(10) < filling.average, "{filling:?}");
        assert!(filling.latest < filling.average && filling.average < 1.0, "{filling:?}");
        let [.., emptying] = [0; 20].map(&mut after);
        assert!(emptying.trend > 0.0 && emptying.average > filling.average, "{emptying:?}");
    });
}

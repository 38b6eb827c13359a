//! `time::*`. A loaded machine can make any timer late, so only "never early" is asserted.

use std::future::{pending, ready};
use std::thread;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat::time::{
    MissedTickBehavior, interval, interval_at, sleep, sleep_until, timeout, timeout_at,
};
use framebeat_tests::*;
use futures::executor::block_on;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures::{StreamExt, poll};

#[test]
fn a_sleep_is_never_early_even_below_a_millisecond() {
    for_send_and_local(|rig| {
        let tasks: Vec<_> = (0..100)
            .map(|n| {
                rig.spawn(async move {
                    let (start, span) = (Instant::now(), Duration::from_micros(37 * n));
                    sleep(span).await;
                    assert!(start.elapsed() >= span);
                    sleep_until(start + 2 * span).await;
                    assert!(start.elapsed() >= 2 * span);
                })
            })
            .collect();
        rig.block_on(join_all(tasks)).into_iter().for_each(Result::unwrap);
    });
}

#[test]
fn wall_timers_fire_while_no_frames_run() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let exec = executor(workers);
        block_on(exec.spawn(async { sleep(ms(2)).await })).unwrap();
    });
}

#[test]
fn wall_timers_fire_while_frames_run_with_no_game_time() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async { sleep(ms(2)).await });
        eventually(|| {
            rig.tick(&mut (), Duration::ZERO);
            task.is_finished()
        });
    });
}

#[test]
fn game_time_does_not_move_wall_timers() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async { sleep(LONG).await });
        for _ in 0..LONG.as_secs() * 5 {
            rig.tick(&mut (), ms(250));
        }
        assert!(!task.is_finished());
    });
}

#[test]
fn a_short_sleep_is_not_held_up_by_a_long_one_that_began_earlier() {
    for_send_and_local(|rig| {
        let long = rig.spawn(async { sleep(HOUR).await });
        for _ in 0..5 {
            let short = rig.spawn(async { sleep(ms(1)).await });
            rig.block_on(short).unwrap();
        }
        assert!(!long.is_finished());
    });
}

#[test]
fn a_wall_timer_fires_while_the_worker_that_set_it_is_blocked() {
    at_worker_counts(&[2, 8], |workers| {
        let exec = executor(workers);
        let task = exec.spawn(async { block_on(sleep(ms(2))) });
        block_on(task).unwrap();
    });
}

#[test]
fn a_started_sleep_wakes_the_waker_that_polled_it_last() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let mut started = sleep(HOUR);
            assert!(poll!(&mut started).is_pending());
            let mut with_own_waker = FuturesUnordered::from_iter([started]);
            assert!(poll!(with_own_waker.next()).is_pending());
            with_own_waker.iter_mut().for_each(|timer| timer.reset(Instant::now() + ms(3)));
            with_own_waker.next().await;
        });
        rig.block_on(task).unwrap();
    });
}

#[test]
fn a_sleep_can_be_reset_to_an_earlier_or_a_later_moment() {
    on_each_executor(|exec| {
        exec.block_on(async {
            let mut timer = Box::pin(sleep(HOUR));
            assert!(poll!(&mut timer).is_pending());
            for _ in 0..2 {
                let moment = Instant::now() + ms(2);
                timer.as_mut().reset(moment);
                timer.as_mut().await;
                assert!(Instant::now() >= moment);
                assert_eq!(timer.deadline(), moment);
            }
        });
    });
}

#[test]
fn a_timeout_passes_on_an_output_that_comes_in_time() {
    on_each_executor(|exec| {
        exec.block_on(async {
            assert_eq!(timeout(Duration::ZERO, ready(7)).await, Ok(7));
            assert_eq!(timeout(HOUR, sleep(ms(1))).await, Ok(()));
            assert_eq!(timeout(Duration::MAX, sleep(ms(1))).await, Ok(()));
        });
    });
}

#[test]
fn a_timeout_gives_up_on_a_late_future_and_drops_it() {
    on_each_executor(|exec| {
        exec.block_on(async {
            let (start, drops) = (Instant::now(), Drops::new());
            assert!(timeout(ms(2), hold(drops.probe())).await.is_err());
            assert!(start.elapsed() >= ms(2));
            assert_eq!(drops.count(), 1);
            assert!(timeout_at(start, pending::<()>()).await.is_err());
            assert!(timeout(ms(1), sleep(Duration::MAX)).await.is_err());
        });
    });
}

#[test]
fn an_interval_ticks_at_once_and_then_on_its_grid() {
    on_each_executor(|exec| {
        exec.block_on(async {
            interval(HOUR).tick().await;
            let mut beat = interval(ms(1));
            let start = beat.tick().await;
            for count in 1..=5 {
                assert_eq!(beat.tick().await, start + ms(count));
                assert!(start.elapsed() >= ms(count));
            }
        });
    });
}

#[test]
fn an_interval_with_the_longest_period_saturates() {
    on_each_executor(|exec| {
        exec.block_on(async {
            let mut beat = interval(Duration::MAX);
            beat.tick().await;
            assert!(timeout(ms(1), beat.tick()).await.is_err());
        });
    });
}

const PERIOD: Duration = ms(10);

/// The start of an interval, when it was first polled, and the moment of its second tick, given
/// that it has missed two and a half periods.
fn second_tick_after_a_stall(behavior: MissedTickBehavior) -> (Instant, Instant, Instant) {
    executor(0).block_on(async {
        let start = Instant::now();
        let mut beat = interval_at(start, PERIOD);
        beat.set_missed_tick_behavior(behavior);
        thread::sleep(PERIOD * 5 / 2);
        let polled = Instant::now();
        assert_eq!(beat.tick().await, start);
        (start, polled, beat.tick().await)
    })
}

#[test]
fn a_bursting_interval_makes_up_the_ticks_it_missed() {
    watchdog(|| {
        let (start, _, second) = second_tick_after_a_stall(MissedTickBehavior::Burst);
        assert_eq!(second, start + PERIOD);
    });
}

#[test]
fn a_delaying_interval_starts_a_whole_period_after_a_missed_tick() {
    watchdog(|| {
        let (_, polled, second) = second_tick_after_a_stall(MissedTickBehavior::Delay);
        assert!(second >= polled + PERIOD);
    });
}

#[test]
fn a_skipping_interval_goes_on_at_the_next_point_of_its_grid() {
    watchdog(|| {
        let (start, polled, second) = second_tick_after_a_stall(MissedTickBehavior::Skip);
        assert!(second > polled);
        assert_eq!((second - start).as_nanos() % PERIOD.as_nanos(), 0);
    });
}

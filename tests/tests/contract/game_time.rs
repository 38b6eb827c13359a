//! `wait`, `within`, `every` and `tween`.

use std::future::{pending, ready};
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::StreamExt;

const NANO: Duration = Duration::from_nanos(1);

#[test]
fn a_wait_resumes_in_the_first_frame_at_or_past_its_moment() {
    for_send_and_local(|rig| {
        let cases = [(NANO, 1), (DT, 1), (DT + NANO, 2), (3 * DT - NANO, 3), (3 * DT, 3)];
        let tasks = cases.map(|(span, frame)| (rig.spawn(frame_of(wait(span))), frame));
        rig.steps(4);
        for (task, frame) in tasks {
            assert_eq!(outcome(task).unwrap(), frame);
        }
    });
}

#[test]
fn a_wait_resumes_in_update() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            wait(DT).await;
            let (late, update) = futures::join!(next_phase(Phase::Late), next_phase(Phase::Update));
            (late.index(), update.index())
        });
        rig.steps(2);
        assert_eq!(outcome(task).unwrap(), (1, 2));
    });
}

#[test]
fn waiting_for_no_time_is_waiting_for_the_next_frame() {
    for_send_and_local(|rig| {
        let task = rig.spawn(frame_of(async {
            next_phase(Phase::Input).await;
            wait(Duration::ZERO).await;
            wait(Duration::ZERO).await;
        }));
        for _ in 0..3 {
            rig.tick(&mut (), Duration::ZERO);
        }
        assert_eq!(outcome(task).unwrap(), 3);
    });
}

#[test]
fn a_wait_starts_at_its_first_poll() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let made_early = wait(2 * DT);
            wait_frames(5).await;
            frame_of(made_early).await
        });
        assert_eq!(rig.finish(task).unwrap(), 7);
    });
}

#[test]
fn game_time_is_the_exact_sum_of_the_dts() {
    for_send_and_local(|rig| {
        let dt = Duration::from_nanos(16_666_667);
        let exact = rig.spawn(frame_of(wait(600 * dt)));
        let just_over = rig.spawn(frame_of(wait(600 * dt + NANO)));
        for _ in 0..601 {
            rig.tick(&mut (), dt);
        }
        assert_eq!((outcome(exact).unwrap(), outcome(just_over).unwrap()), (600, 601));
    });
}

#[test]
fn wall_time_does_not_move_game_time() {
    for_send_and_local(|rig| {
        let task = rig.spawn(wait(NANO));
        rig.tick(&mut (), Duration::ZERO);
        thread::sleep(ms(2));
        rig.tick(&mut (), Duration::ZERO);
        assert!(!task.is_finished());
    });
}

#[test]
fn a_tick_adds_at_most_a_quarter_second_by_default() {
    for_send_and_local(|rig| {
        let frames = rig.spawn(async { [next_frame().await, next_frame().await] });
        let waiter = rig.spawn(frame_of(wait(ms(251))));
        assert_eq!(rig.tick(&mut (), HOUR).dropped_time, HOUR - ms(250));
        rig.tick(&mut (), Duration::MAX);
        let times = outcome(frames).unwrap().map(|frame| (frame.dt(), frame.elapsed()));
        assert_eq!(times, [(ms(250), ms(250)), (ms(250), ms(500))]);
        assert_eq!(outcome(waiter).unwrap(), 2);
    });
}

#[test]
fn advance_ticks_until_the_dts_add_up_to_exactly_the_total() {
    for_send_and_local(|rig| {
        let total = ms(1234) + NANO;
        let dts = Log::new();
        let log = dts.clone();
        rig.spawn(async move {
            loop {
                log.push(next_frame().await.dt());
            }
        });
        let (due, not_due) = (rig.spawn(wait(total)), rig.spawn(wait(total + NANO)));
        rig.advance(&mut (), total);
        assert_eq!(dts.events().into_iter().sum::<Duration>(), total);
        assert!(due.is_finished() && !not_due.is_finished());
    });
}

#[test]
fn advance_loses_no_time_when_a_frame_is_longer_than_max_delta() {
    watchdog(|| {
        let builder = Executor::<()>::builder().workers(0).frame_rate(1.0).max_delta(ms(5));
        let mut exec = builder.build().unwrap();
        let task = exec.spawn(wait(ms(2000)));
        exec.advance(&mut (), ms(2000));
        assert!(task.is_finished());
    });
}

#[test]
fn the_longest_spans_saturate_and_never_come_due() {
    for_send_and_local(|rig| {
        rig.step();
        let tasks = [
            rig.spawn(async { wait(Duration::MAX).await }),
            rig.spawn(async { _ = within(Duration::MAX, pending::<()>()).await }),
            rig.spawn(async { _ = every(Duration::MAX).next().await }),
            rig.spawn(tween(Duration::MAX, |t| assert!(t < 1e-6))),
        ];
        rig.steps(5);
        assert!(!tasks.iter().any(JoinHandle::is_finished));
    });
}

#[test]
fn within_returns_the_output_of_a_future_that_ends_in_time_or_on_the_moment() {
    for_send_and_local(|rig| {
        let at_once = rig.spawn(within(Duration::ZERO, ready(7)));
        let early = rig.spawn(within(3 * DT, wait(2 * DT)));
        let on_the_moment = rig.spawn(within(2 * DT, wait(2 * DT)));
        rig.steps(2);
        assert_eq!(outcome(at_once).unwrap(), Some(7));
        assert!(outcome(early).unwrap().is_some());
        assert!(outcome(on_the_moment).unwrap().is_some());
    });
}

#[test]
fn within_gives_up_on_a_late_future_and_drops_it() {
    for_send_and_local(|rig| {
        let drops = Drops::new();
        let task = rig.spawn(within(2 * DT, hold(drops.probe())));
        rig.step();
        assert_eq!(drops.count(), 0);
        rig.step();
        assert_eq!((outcome(task).unwrap(), drops.count()), (None, 1));
    });
}

#[test]
fn every_never_drifts_when_its_period_is_no_multiple_of_the_frame() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let mut beat = every(ms(25));
            let mut frames = Vec::new();
            for _ in 0..40 {
                frames.push(frame_of(beat.tick()).await);
            }
            frames
        });
        rig.steps(100);
        let on_time: Vec<_> = (1..=40_u64).map(|beat| (beat * 25).div_ceil(10)).collect();
        assert_eq!(outcome(task).unwrap(), on_time);
    });
}

#[test]
fn every_is_a_stream() {
    for_send_and_local(|rig| {
        let task = rig.spawn(frame_of(async { every(ms(15)).take(4).count().await }));
        assert_eq!(rig.finish(task).unwrap(), 6);
    });
}

#[test]
fn every_keeps_its_grid_after_a_long_frame() {
    for_send_and_local(|rig| {
        let beats = Counter::new();
        let counted = beats.clone();
        rig.spawn(async move { every(ms(30)).for_each(|_| async { counted.bump() }).await });
        rig.tick(&mut (), ms(100));
        for _ in 0..5 {
            rig.tick(&mut (), Duration::ZERO);
        }
        let so_far = beats.get();
        rig.tick(&mut (), ms(20) - NANO);
        assert_eq!(beats.get(), so_far);
        rig.tick(&mut (), NANO);
        assert_eq!(beats.get(), so_far + 1);
    });
}

#[test]
fn a_tween_is_called_once_a_frame_and_last_with_exactly_one() {
    for_send_and_local(|rig| {
        let calls = Log::new();
        let log = calls.clone();
        let task = rig.spawn(tween(ms(35), move |t| log.push(t)));
        for frame in 1..=3_u8 {
            rig.step();
            let calls = calls.take();
            assert_eq!(calls.len(), 1, "frame {frame} had the calls {calls:?}");
            assert!((calls[0] - f32::from(frame) / 3.5).abs() < 1e-6);
        }
        rig.steps(2);
        assert_eq!(calls.events(), [1.0]);
        assert!(task.is_finished());
    });
}

#[test]
fn a_tween_gets_one_only_on_its_last_call() {
    for_send_and_local(|rig| {
        let calls = Log::new();
        let log = calls.clone();
        rig.spawn(tween(ms(250) + NANO, move |t| log.push(t)));
        rig.tick(&mut (), ms(250));
        rig.step();
        assert_eq!(calls.events().iter().filter(|&&t| t == 1.0).count(), 1);
    });
}

#[test]
fn a_tween_of_no_length_is_called_once_with_one() {
    for_send_and_local(|rig| {
        let calls = Log::new();
        let log = calls.clone();
        let task = rig.spawn(tween(Duration::ZERO, move |t| log.push(t)));
        rig.finish(task).unwrap();
        assert_eq!(calls.events(), [1.0]);
    });
}

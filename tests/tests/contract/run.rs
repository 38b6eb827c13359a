//! Paced frames.

use std::cell::Cell;
use std::thread;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat_tests::*;

fn paced(workers: usize, hertz: f64) -> Executor<()> {
    Executor::builder().workers(workers).frame_rate(hertz).build().unwrap()
}

#[test]
fn run_returns_the_output_of_a_main_that_borrows_and_is_not_send() {
    at_each_worker_count(|workers| {
        let last_frame = Cell::new(0);
        let output = paced(workers, 1000.0).run(&mut (), async {
            wait_frames(2).await;
            last_frame.set(next_frame().await.index());
            7
        });
        assert_eq!((output, last_frame.get()), (Some(7), 3));
    });
}

#[test]
fn run_starts_no_frame_before_it_is_due() {
    at_each_worker_count(|workers| {
        let start = Instant::now();
        paced(workers, 200.0).run(&mut (), wait_frames(11));
        assert!(start.elapsed() >= ms(50));
    });
}

#[test]
fn game_time_under_run_does_not_drift_from_wall_time_when_frames_oversleep() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).frame_rate(200.0);
        let mut exec = builder.max_delta(HOUR).build().unwrap();
        exec.run(&mut (), async {
            // A frame starts between the step before it and its own, however loaded the machine is.
            let bracketed_frame = async || (Instant::now(), next_frame().await, Instant::now());
            next_frame().await;
            let (before_first, first, after_first) = bracketed_frame().await;
            for frame in 0..20 {
                next_frame().await;
                if frame % 3 == 0 {
                    thread::sleep(ms(12));
                }
            }
            let (before_last, last, after_last) = bracketed_frame().await;
            let (game, period) = (last.elapsed() - first.elapsed(), ms(5));
            assert!(game + period >= before_last - after_first, "game time fell behind");
            assert!(game <= after_last - before_first + period, "game time ran ahead");
        });
    });
}

#[test]
fn between_frames_run_serves_background_work_and_wall_timers() {
    at_each_worker_count(|workers| {
        // The second frame is due long after the watchdog would have fired.
        let mut exec = paced(workers, 1.0 / LONG.as_secs_f64());
        let output = exec.run(&mut (), async {
            let chore = || async {
                for _ in 0..3 {
                    time::sleep(ms(2)).await;
                    yield_now().await;
                }
            };
            new_task().priority(Priority::Low).spawn(chore()).await.unwrap();
            new_task().priority(Priority::Idle).spawn_local(chore()).await.unwrap();
        });
        assert_eq!(output, Some(()));
    });
}

#[test]
fn endless_background_work_does_not_stop_the_frames_of_run() {
    at_each_worker_count(|workers| {
        let mut exec = paced(workers, 500.0);
        let polls = Counter::new();
        exec.new_task().priority(Priority::Low).spawn(count_yields(polls.clone()));
        exec.new_task().priority(Priority::Low).spawn_local(count_yields(polls.clone()));
        assert!(exec.run(&mut (), wait_frames(10)).is_some());
        assert!(polls.get() >= 9);
    });
}

#[test]
fn on_frame_gets_the_report_of_every_frame() {
    at_each_worker_count(|workers| {
        let indices = Log::new();
        let log = indices.clone();
        let builder = Executor::<()>::builder().workers(workers).frame_rate(1000.0);
        let mut exec = builder.on_frame(move |report| log.push(report.index)).build().unwrap();
        exec.step();
        exec.run(&mut (), wait_frames(3));
        assert_eq!(indices.events(), [1, 2, 3, 4]);
    });
}

#[test]
fn tasks_outlive_one_run_and_go_on_in_the_next() {
    at_each_worker_count(|workers| {
        let mut exec = paced(workers, 1000.0);
        let task = exec.spawn(frame_of(wait_frames(6)));
        exec.run(&mut (), wait_frames(2));
        assert_eq!(exec.run(&mut (), task).unwrap().unwrap(), 6);
    });
}

#[test]
fn run_returns_none_and_drops_main_when_shut_down_from_another_thread() {
    at_each_worker_count(|workers| {
        let mut exec = paced(workers, 1.0 / LONG.as_secs_f64());
        let (handle, drops) = (exec.handle(), Drops::new());
        let output = exec.run(&mut (), async {
            thread::spawn(move || handle.request_shutdown());
            hold(drops.probe()).await;
        });
        assert_eq!((output, drops.count()), (None, 1));
        assert_eq!(exec.handle().state(), LifecycleState::Stopped);
    });
}

//! These make the calls that Godot's main loop would, and need no engine.

use std::cell::RefCell;
use std::rc::Rc;

use framebeat::prelude::*;

use super::Frames;

const STEP: f64 = 0.01;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn at_each_worker_count(body: impl Fn(&mut Frames)) {
    for workers in [0, 1, 2, 8] {
        let exec = Executor::builder().workers(workers).exact_time(true).build().unwrap();
        body(&mut Frames::new(exec));
    }
}

/// One iteration of the main loop, which lasts `delta` before it is scaled.
fn iterate(frames: &mut Frames, steps: u32, delta: f64, scale: f64) -> FrameReport {
    (0..steps).for_each(|_| frames.physics_process(STEP * scale).unwrap());
    frames.process(delta * scale).unwrap()
}

type Log = Rc<RefCell<Vec<(Phase, Frame)>>>;

fn watch(frames: &Frames, phases: &[Phase]) -> Log {
    let log = Log::default();
    for &phase in phases {
        let log = log.clone();
        frames.exec.spawn_local(async move {
            loop {
                let frame = next_phase(phase).await;
                log.borrow_mut().push((phase, frame));
            }
        });
    }
    log
}

fn dts(log: &Log) -> Vec<Duration> {
    log.take().iter().map(|(_, frame)| frame.dt()).collect()
}

#[test]
fn an_iteration_is_one_frame_with_any_number_of_physics_steps() {
    use Phase::*;
    at_each_worker_count(|frames| {
        let log = watch(frames, &[Input, Fixed, Update, Late, Render]);
        for (index, steps) in (1..).zip([0, 1, 3, 0, 8]) {
            assert_eq!(iterate(frames, steps, STEP, 1.0).fixed_steps, steps);
            let fixed = std::iter::repeat_n(Fixed, steps as usize);
            let phases = [Input].into_iter().chain(fixed).chain([Update, Late, Render]);
            let seen =
                log.take().into_iter().map(|(phase, frame)| (phase, frame.index()));
            assert_eq!(Vec::from_iter(seen), Vec::from_iter(phases.map(|p| (p, index))));
        }
    });
}

#[test]
fn a_frames_dt_is_the_delta_before_and_a_steps_is_its_own() {
    at_each_worker_count(|frames| {
        let (updates, steps) =
            (watch(frames, &[Phase::Update]), watch(frames, &[Phase::Fixed]));
        iterate(frames, 2, 0.02, 1.0);
        iterate(frames, 0, 0.004, 1.0);
        iterate(frames, 1, 0.012, 0.5);
        iterate(frames, 1, 0.01, 0.0);
        iterate(frames, 1, 0.01, 2.0);
        assert_eq!(dts(&updates), [0, 20, 4, 6, 0].map(ms));
        assert_eq!(dts(&steps), [10, 10, 5, 20].map(ms));
    });
}

#[test]
fn a_wait_on_the_fixed_clock_takes_twice_the_steps_at_half_speed() {
    at_each_worker_count(|frames| {
        for (scale, steps) in [(1.0, 10), (0.5, 20)] {
            iterate(frames, 1, STEP, scale);
            let task = frames.exec.new_task().on_fixed_clock().spawn(wait(ms(100)));
            (1..steps).for_each(|_| _ = iterate(frames, 1, STEP, scale));
            assert!(!task.is_finished());
            iterate(frames, 1, STEP, scale);
            assert!(task.is_finished());
        }
    });
}

#[test]
fn a_pause_between_two_physics_steps_holds_back_the_second() {
    at_each_worker_count(|frames| {
        let log = watch(frames, &[Phase::Fixed, Phase::Update]);
        let menu = frames.exec.new_task().while_paused().spawn(wait_frames(2));
        frames.physics_process(STEP).unwrap();
        frames.exec.handle().pause();
        iterate(frames, 1, 2.0 * STEP, 1.0);
        iterate(frames, 1, STEP, 1.0);
        assert!(menu.is_finished());
        assert_eq!(log.take().len(), 1);
        frames.exec.handle().resume();
        iterate(frames, 1, STEP, 1.0);
        assert_eq!(log.take().len(), 2);
    });
}

#[test]
fn a_shutdown_in_mid_frame_lets_tasks_clean_up() {
    at_each_worker_count(|frames| {
        let (handle, saved) = (frames.exec.handle(), Rc::new(RefCell::new(false)));
        let is_saved = saved.clone();
        frames.exec.spawn_local(async move {
            let _guard = handle.shutdown_requested().await;
            next_frame().await;
            saved.replace(true);
        });
        frames.physics_process(STEP).unwrap();
        frames.shutdown();
        assert!(is_saved.take());
    });
}

//! Stepping a paused game, and changing the rates while it runs.

use framebeat::prelude::*;
use framebeat_tests::*;

use crate::support::*;

const PHASES: [Phase; 5] = [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render];

fn log_all_phases(rig: &Rig, group: &Group) -> Log<Frame> {
    let log = Log::new();
    for phase in PHASES {
        rig.spawn_in(group, log_phase(phase, log.clone()));
    }
    log
}

#[test]
fn a_task_steps_a_paused_executor_or_group_by_exactly_so_many_whole_frames() {
    for_both_rules(|rig| {
        for of_group in [false, true] {
            let (group, handle) = (rig.new_group(), rig.handle());
            let (log, own) = (log_all_phases(rig, &group), group.handle());
            let fuse = rig.spawn_in(&group, wait(5 * DT));
            rig.step();
            if of_group {
                group.pause()
            } else {
                handle.pause()
            }
            rig.steps(2);
            log.take();
            let debugger = async move {
                next_frame().await;
                for count in [1, 2] {
                    if of_group { own.step_frames(count) } else { handle.step_frames(count) }
                }
            };
            rig.spawn_with(|task| task.while_paused(), debugger);
            for steps in [0, 5, 5, 5, 0, 0] {
                rig.step();
                assert_eq!(Vec::from_iter(log.take().iter().map(Frame::dt)), vec![DT; steps]);
            }
            assert!(!fuse.is_finished());
            assert!(group.is_paused() || rig.handle().state() == LifecycleState::Paused);
            group.resume();
            rig.handle().resume();
            rig.step();
            assert!(fuse.is_finished());
        }
    });
}

#[test]
fn a_resume_in_a_stepped_frame_holds_and_forgets_the_steps_that_are_left() {
    for_both_rules(|rig| {
        let (group, handle) = (rig.new_group(), rig.handle());
        let (log, own) = (log_all_phases(rig, &group), group.handle());
        rig.spawn(async move {
            next_frame().await;
            own.resume();
            handle.resume();
        });
        group.step_frames(2);
        rig.handle().step_frames(2);
        rig.steps(4);
        assert_eq!(log.take().len(), 20);
        group.pause();
        rig.step();
        group.resume();
        rig.handle().pause();
        rig.step();
        assert_eq!(log.take().len(), 0);
    });
}

#[test]
fn a_group_keeps_its_steps_while_something_above_it_is_paused() {
    for_both_rules(|rig| {
        let level = rig.new_group();
        let boss = level.child();
        let log = log_all_phases(rig, &boss);
        level.pause();
        boss.step_frames(2);
        rig.steps(3);
        assert_eq!(log.take().len(), 0);
        level.step_frames(5);
        rig.steps(5);
        assert_eq!(log.take().len(), 10);
    });
}

#[test]
fn a_crowd_is_stepped_as_a_few_tasks_are() {
    on_each_executor(|exec| {
        let (group, steps) = (exec.new_group(), Counter::new());
        for _ in 0..3000 {
            group.spawn(count_frames(steps.clone()));
        }
        exec.step();
        group.step_frames(2);
        exec.steps(4);
        group.resume();
        exec.handle().pause();
        exec.step();
        exec.handle().step_frames(2);
        exec.steps(4);
        assert_eq!(steps.get(), 5 * 3000);
    });
}

#[test]
fn main_changes_both_rates_during_run() {
    watchdog(|| {
        let mut exec = Executor::builder().deterministic(1).frame_rate(500.0).build().unwrap();
        let seen = exec.run(&mut (), async {
            let before = next_frame().await.dt();
            Handle::current().set_frame_rate(250.0).unwrap();
            Handle::current().set_fixed_step(ms(3)).unwrap();
            [before, next_frame().await.dt(), next_phase(Phase::Fixed).await.dt()]
        });
        assert_eq!(seen, Some([ms(2), ms(4), ms(3)]));
    });
}

#[test]
fn a_higher_frame_rate_from_another_thread_ends_the_wait_for_a_distant_frame() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::builder().workers(workers).frame_rate(0.001).build().unwrap();
        let (handle, (has_begun, first_frame)) = (exec.handle(), std::sync::mpsc::channel());
        let settings = std::thread::spawn(move || {
            first_frame.recv().unwrap();
            handle.set_frame_rate(1000.0)
        });
        let last = exec.run(&mut (), async {
            next_frame().await;
            has_begun.send(()).unwrap();
            wait_frames(2).await;
            next_frame().await.index()
        });
        assert_eq!((last, settings.join().unwrap().is_ok()), (Some(4), true));
    });
}

#[test]
fn a_rate_that_is_out_of_range_is_refused() {
    let exec = executor(0);
    let errors = [exec.handle().set_frame_rate(f64::NAN), exec.handle().set_fixed_step(ms(0))];
    assert!(errors.iter().all(|error| matches!(error, Err(Error::InvalidSetting { .. }))));
}

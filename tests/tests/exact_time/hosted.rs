//! A host that runs the phases itself.

use framebeat::prelude::*;
use framebeat_tests::*;

use crate::support::*;

const AFTER_FIXED: [Phase; 3] = [Phase::Update, Phase::Late, Phase::Render];

/// Runs a frame with `steps` fixed steps, or else those that are due.
fn host_frame(
    exec: &mut Executor,
    game: Duration,
    real: Duration,
    steps: Option<u32>,
) -> FrameReport {
    let due = exec.begin_frame(&mut (), game, real).unwrap();
    let fixed = (0..steps.unwrap_or(due)).map(|_| Phase::Fixed);
    for phase in [Phase::Input].into_iter().chain(fixed).chain(AFTER_FIXED) {
        exec.run_phase(&mut (), phase).unwrap();
    }
    exec.end_frame(&mut ()).unwrap()
}

#[test]
fn the_calls_in_a_row_give_tasks_the_same_frames_as_a_tick() {
    at_each_worker_count(|workers| {
        for build in [executor, exact] {
            let [ticked, hosted] = [false, true].map(|is_hosted| {
                let (mut exec, log) = (build(workers), Log::new());
                for phase in [Phase::Input, Phase::Fixed].into_iter().chain(AFTER_FIXED) {
                    exec.spawn(log_phase(phase, log.clone()));
                }
                let reports = [4, 35, 0, 11].map(ms).map(|dt| {
                    let report = if is_hosted {
                        host_frame(&mut exec, dt, dt, None)
                    } else {
                        exec.tick(&mut (), dt)
                    };
                    (report.index, report.fixed_steps, report.dt)
                });
                (reports, log.take())
            });
            assert_eq!(ticked, hosted);
        }
    });
}

#[test]
fn the_host_has_the_world_between_two_fixed_steps() {
    at_each_worker_count(|workers| {
        let builder = Executor::<Vec<&str>>::builder().workers(workers);
        let (mut exec, mut order) = (builder.build().unwrap(), Vec::new());
        let world = exec.world();
        exec.spawn_local(async move {
            loop {
                next_phase(Phase::Fixed).await;
                world.with(|order| order.push("logic"));
            }
        });
        exec.begin_frame(&mut order, DT, DT).unwrap();
        exec.run_phase(&mut order, Phase::Input).unwrap();
        for _ in 0..2 {
            exec.run_phase(&mut order, Phase::Fixed).unwrap();
            assert!(matches!(world.try_with(|_| ()), Err(Error::StateNotLent { .. })));
            order.push("physics");
        }
        assert_eq!(order, ["logic", "physics", "logic", "physics"]);
    });
}

#[test]
fn a_task_that_the_host_spawns_between_phases_is_in_time_for_the_next() {
    for_exact(|rig| {
        let fast = rig.new_group();
        fast.set_time_scale(2.0);
        rig.begin_frame(&mut (), DT, DT).unwrap();
        for phase in [Phase::Input, Phase::Fixed, Phase::Fixed].into_iter().chain(AFTER_FIXED) {
            let task = rig.spawn_in(&fast, next_phase(phase));
            rig.run_phase(&mut (), phase).unwrap();
            assert_eq!(outcome(task).unwrap().index(), 1);
        }
    });
}

#[test]
fn game_time_and_real_time_are_given_apart() {
    for_both_rules(|rig| {
        let (game, menu) = (Log::new(), Log::new());
        rig.spawn(log_phase(Phase::Update, game.clone()));
        rig.spawn_with(|task| task.while_paused(), log_phase(Phase::Update, menu.clone()));
        assert_eq!(host_frame(rig, ms(0), ms(16), None).fixed_steps, 0);
        assert_eq!(host_frame(rig, ms(400), ms(100), None).fixed_steps, 40);
        let times = |log: Log<Frame>| {
            Vec::from_iter(
                log.take().iter().map(|f| [f.dt(), f.elapsed(), f.real_dt()].map(millis)),
            )
        };
        assert_eq!(times(game), [[0, 0, 16], [400, 400, 100]]);
        assert_eq!(times(menu), [[16, 16, 16], [100, 116, 100]]);
    });
}

#[test]
fn the_hosts_own_count_of_steps_holds_and_leaves_no_debt() {
    for_exact(|rig| {
        let fuse = rig.spawn_with(|task| task.on_fixed_clock(), wait(3 * DT));
        assert_eq!(host_frame(rig, ms(200), ms(200), Some(2)).fixed_steps, 2);
        assert!(!fuse.is_finished());
        assert_eq!(host_frame(rig, ms(1), ms(1), None).fixed_steps, 1);
        assert!(fuse.is_finished());
    });
}

#[test]
fn a_call_out_of_order_says_what_was_expected_and_changes_nothing() {
    on_each_executor(|exec| {
        let refusal = |result: Result<(), Error>| result.unwrap_err().to_string();
        assert_eq!(
            refusal(exec.run_phase(&mut (), Phase::Input)),
            "`run_phase(Input)` was called out of order; the next call must be `begin_frame`"
        );
        exec.begin_frame(&mut (), DT, DT).unwrap();
        assert!(
            refusal(exec.begin_frame(&mut (), DT, DT).map(drop)).ends_with("`run_phase(Input)`")
        );
        exec.run_phase(&mut (), Phase::Input).unwrap();
        let either = "`run_phase(Fixed)` or `run_phase(Update)`";
        assert!(refusal(exec.run_phase(&mut (), Phase::Late)).ends_with(either));
        assert!(panic_message(|| _ = exec.step()).ends_with(either));
        for phase in AFTER_FIXED {
            assert!(exec.end_frame(&mut ()).is_err());
            exec.run_phase(&mut (), phase).unwrap();
            assert!(exec.run_phase(&mut (), phase).is_err());
        }
        assert_eq!(exec.end_frame(&mut ()).unwrap().index, 1);
        assert_eq!(exec.step().index, 2);
    });
}

#[test]
fn a_shutdown_in_the_middle_of_a_frame_finishes_it_and_lets_tasks_clean_up() {
    at_each_worker_count(|workers| {
        for phases_run in 0..=2 {
            let mut exec = exact(workers);
            let cleanup = exec.spawn(async {
                let _guard = Handle::current().shutdown_requested().await;
                [next_phase(Phase::Late).await.index(), next_frame().await.index()]
            });
            exec.begin_frame(&mut (), DT, DT).unwrap();
            for phase in [Phase::Input, Phase::Update].into_iter().take(phases_run) {
                exec.run_phase(&mut (), phase).unwrap();
            }
            exec.shutdown(&mut (), LONG);
            assert_eq!(outcome(cleanup).unwrap(), [1, 2]);
            assert!(exec.run_phase(&mut (), Phase::Render).is_ok());
        }
    });
}

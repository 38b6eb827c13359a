//! What is counted for kinds, threads and rings, and the switch.

use std::sync::Barrier;
use std::thread::sleep;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat::profile::Activity;
use framebeat_tests::*;

use crate::support::*;

#[test]
fn every_poll_is_counted_under_its_name_or_else_its_site() {
    for_send_and_local(|rig| {
        rig.handle().set_profiling(true);
        let mut line = 0;
        for _ in 0..700 {
            rig.spawn_with(|task| task.name("ant"), steps_of(ms(0)));
            rig.spawn_with(|task| task.name(String::from("ant")), steps_of(ms(0)));
            line = (rig.new_task().spawn(steps_of(ms(0))), line!()).1;
        }
        rig.steps(5);

        let profile = rig.handle().profile();
        assert_eq!(profile.kinds().len(), 2);
        let ants = profile.kind("ant").unwrap();
        assert_eq!((ants.polls.count, ants.waits.count), (1400 * 6, 1400 * 6));
        let unnamed = profile.kinds().iter().find(|kind| kind.label != "ant").unwrap();
        assert!(unnamed.label.starts_with(&format!("{}:{line}:", file!())), "{}", unnamed.label);
        assert_eq!(unnamed.polls.count, 700 * 6);
    });
}

#[test]
fn a_kind_has_its_total_mean_and_worst_time() {
    on_each_profiled(|exec| {
        exec.new_task().name("uneven").priority(Priority::High).spawn(async {
            for time in [1, 5, 3] {
                next_frame().await;
                sleep(ms(time));
            }
        });
        let start = Instant::now();
        exec.steps(3);
        let (elapsed, profile) = (start.elapsed(), exec.handle().profile());

        let kind = profile.kind("uneven").unwrap();
        assert_eq!(
            (kind.ring, kind.activity, kind.polls.count),
            (Priority::High, Activity::Poll, 4)
        );
        assert!((ms(5)..=kind.polls.total - ms(4)).contains(&kind.polls.worst));
        assert!(kind.polls.total <= elapsed + kind.waits.total);
        assert_eq!(kind.polls.mean(), kind.polls.total / 4);

        let active: Duration = profile.threads().iter().map(|thread| thread.usage.active).sum();
        assert_eq!(active, kind.polls.total);
        assert_eq!(profile.threads().len(), 1 + exec.handle().workers());
        for thread in profile.threads() {
            assert_eq!(thread.usage.active + thread.usage.idle, profile.duration());
        }
        for ring in profile.rings() {
            assert_eq!(ring.usage.active, if ring.ring == Priority::High { active } else { ms(0) });
        }
        let available = profile.duration() * profile.threads().len() as u32;
        assert!((profile.efficiency() - active.div_duration_f64(available)).abs() < 1e-9);
    });
}

#[test]
fn the_wait_runs_from_the_wake_to_the_poll() {
    on_each_profiled(|exec| {
        let (wake, woken) = futures::channel::oneshot::channel();
        exec.new_task().name("woken").spawn_local(woken);
        exec.new_task().name("first").spawn_local(steps_of(ms(4)));
        exec.new_task().name("second").spawn_local(steps_of(ms(0)));
        exec.step();
        exec.handle().set_profiling(false);
        exec.handle().set_profiling(true);
        sleep(ms(5));

        let start = Instant::now();
        std::thread::spawn(move || wake.send(())).join().unwrap().unwrap();
        sleep(ms(3));
        exec.step();
        let (elapsed, profile) = (start.elapsed(), exec.handle().profile());
        for (label, least) in [("woken", ms(3)), ("second", ms(4))] {
            let waits = profile.kind(label).unwrap().waits;
            assert_eq!(waits.count, 1);
            assert!((least..=elapsed).contains(&waits.worst), "{label} waited {:?}", waits.worst);
        }
    });
}

#[test]
fn a_task_that_yields_waits_for_those_that_go_before_it() {
    on_each_profiled(|exec| {
        let task = exec.new_task().name("polite").spawn_local(async {
            spawn_local(async { sleep(ms(3)) });
            yield_now().await;
        });
        exec.finish(task).unwrap();
        let profile = exec.handle().profile();
        let waits = profile.kind("polite").unwrap().waits;
        assert_eq!(waits.count, 2);
        assert!(waits.worst >= ms(3));
    });
}

#[test]
fn a_threads_rest_is_charged_to_no_poll() {
    on_each_profiled(|exec| {
        let module = exec.handle().module("audio", || ()).unwrap();
        let mut busy = ms(0);
        for round in 1..=3 {
            sleep(ms(10));
            let start = Instant::now();
            module.call(|()| ());
            exec.handle().spawn_blocking(|| ());
            exec.spawn(async {});
            exec.step_until({
                let handle = exec.handle();
                move || {
                    handle.profile().kinds().iter().map(|k| k.polls.count).sum::<u64>() == 3 * round
                }
            });
            busy += start.elapsed();
        }
        for kind in exec.handle().profile().kinds() {
            assert!(kind.polls.total <= busy, "{kind:?} in {busy:?}");
            assert_eq!(kind.waits.count, 3);
        }
    });
}

#[test]
fn module_calls_and_blocking_closures_are_on_their_own_threads() {
    on_each_profiled(|exec| {
        let module = exec.handle().module("audio", || ()).unwrap();
        module.call(|()| sleep(ms(2)));
        exec.new_task().name("read").spawn_blocking(|| sleep(ms(3)));
        assert_eq!(await_kind(exec, Activity::Call).site.unwrap().file(), file!());
        assert_eq!(await_kind(exec, Activity::Blocking).label, "read");

        let profile = exec.handle().profile();
        let active = |name| profile.threads().iter().find(|t| t.name == name).unwrap().usage.active;
        assert!(active("audio") >= ms(2) && active("framebeat-blocking") >= ms(3));
        assert_eq!(profile.efficiency(), 0.0);
    });
}

#[test]
fn help_with_a_parallel_call_is_charged_to_the_caller() {
    fn needs_two_threads() {
        let both = Barrier::new(2);
        let half = || (both.wait(), sleep(ms(2)));
        parallel::join(half, half);
    }

    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = builder(workers).build().unwrap();
        exec.new_task().name("cull").spawn_local(async { needs_two_threads() });
        exec.step();
        let help = await_kind(&exec, Activity::Job);
        assert_eq!((&*help.label, help.polls.count, help.waits.count), ("cull", 1, 0));
        assert!(help.polls.total >= ms(2));
        assert_eq!(polls(&exec.handle().profile(), "cull"), 1);

        let exec = builder(workers).build().unwrap();
        let _entered = exec.handle().enter();
        needs_two_threads();
        assert_eq!(await_kind(&exec, Activity::Job).label, "host");
    });
}

#[test]
fn off_keeps_the_recording_and_on_starts_a_new_one() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        let seen = || {
            let profile = handle.profile();
            (Vec::from_iter(profile.frames().iter().map(|f| f.index)), polls(&profile, "ant"))
        };
        exec.new_task().name("ant").spawn(steps_of(ms(0)));
        exec.step();
        assert!(!handle.is_profiling());
        assert_eq!((seen(), handle.profile().efficiency()), ((vec![], 0), 0.0));

        for _ in 0..2 {
            handle.set_profiling(true);
            exec.step();
        }
        assert!(handle.is_profiling());
        handle.set_profiling(false);
        let duration = handle.profile().duration();
        exec.step();
        assert_eq!((seen(), handle.profile().duration()), ((vec![2, 3], 2), duration));

        handle.set_profiling(true);
        exec.step();
        assert_eq!(seen(), (vec![5], 1));
    });
}

#[test]
fn tasks_can_switch_and_read_the_profiler_while_others_run() {
    on_each_executor(|exec| {
        for _ in 0..300 {
            exec.spawn(steps_of(ms(0)));
        }
        let meddlers = [Priority::Normal, Priority::Low].map(|ring| {
            exec.new_task().priority(ring).spawn(async {
                for round in 0..60 {
                    Handle::current().set_profiling(round % 4 != 0);
                    let profile = Handle::current().profile();
                    for thread in profile.threads() {
                        assert!(thread.usage.active <= profile.duration());
                    }
                    next_frame().await;
                }
            })
        });
        meddlers.into_iter().for_each(|task| exec.finish(task).unwrap());
    });
}

#[test]
fn the_recording_outlives_the_executor_and_its_tasks() {
    at_each_worker_count(|workers| {
        let mut exec = builder(workers).build().unwrap();
        let handle = exec.handle();
        exec.new_task().name(format!("doomed {workers}\x1b[2J")).spawn(async { planned_panic() });
        exec.step();
        drop(exec);
        let text = handle.profile().to_string();
        assert!(text.contains(&format!("  doomed {workers}\\u{{1b}}[2J\n")), "{text}");
    });
}

//! The window of frames, the phases, and what is blamed for a slow frame.

use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::task::{Context, Wake, Waker};
use std::thread::{self, sleep};

use framebeat::Stage;
use framebeat::prelude::*;
use framebeat::profile::{Cause, Effect, FrameProfile, Profile};
use framebeat_tests::*;

use crate::support::*;

fn causes<'a>(profile: &'a Profile, frame: &FrameProfile) -> Vec<(&'a str, Effect)> {
    frame.causes.iter().map(|cause| (&*profile.kinds()[cause.kind].label, cause.effect)).collect()
}

#[test]
fn only_the_latest_frames_are_kept() {
    at_each_worker_count(|workers| {
        let mut exec = builder(workers).profile_window(4).build().unwrap();
        exec.new_task().name("early").spawn(async {});
        exec.new_task().name("steady").spawn(steps_of(ms(0)));
        let reports = Vec::from_iter((0..1500).map(|_| exec.step()));

        let profile = exec.handle().profile();
        let kept = profile.frames().iter().map(|frame| (frame.index, frame.phase_time));
        assert!(kept.eq(reports[1496..].iter().map(|report| (report.index, report.phase_time))));
        assert_eq!((polls(&profile, "early"), polls(&profile, "steady")), (0, 4));
    });
}

#[test]
fn a_window_of_no_frames_or_too_many_is_refused() {
    for frames in [0, 100_001] {
        let error = builder(0).profile_window(frames).build().unwrap_err().to_string();
        assert!(error.contains("profile_window") && error.contains("1 to 100000"), "{error}");
    }
}

#[test]
fn too_many_kinds_shorten_the_window_and_leave_it_exact() {
    watchdog(|| {
        let mut exec = builder(0).build().unwrap();
        for number in 0..5000 {
            exec.new_task().name(format!("ant {number}")).spawn(steps_of(ms(0)));
        }
        exec.steps(20);
        let profile = exec.handle().profile();
        let frames = profile.frames().len() as u64;
        assert!((10..=13).contains(&frames), "{frames} frames");
        assert_eq!(profile.kinds().len(), 5000);
        assert!(
            profile.kinds().iter().all(|kind| (frames..=frames + 1).contains(&kind.polls.count))
        );
    });
}

#[test]
fn a_slow_frame_names_its_phase_and_its_task() {
    on_each_profiled(|exec| {
        exec.new_task().name("hitch").spawn(async {
            wait_frames(3).await;
            next_phase(Phase::Late).await;
            sleep(ms(20));
        });
        exec.steps(5);

        let profile = exec.handle().profile();
        let slow = &profile.frames()[2];
        assert_eq!(causes(&profile, slow), [("hitch", Effect::HeldPhase)]);
        assert!((ms(20)..=slow.phase_time).contains(&slow.causes[0].time));
        assert!(profile.frames()[3].causes.is_empty());
        assert!(profile.frames_over_budget() >= 1);
        assert!(profile.worst_frames().is_sorted_by(|a, b| a.phase_time >= b.phase_time));

        let late =
            profile.phases().iter().find(|row| row.stage == Stage::Phase(Phase::Late)).unwrap();
        assert_eq!(late.time.count, 5);
        assert!(late.usage.active >= ms(20) && late.time.worst >= ms(20));
        let threads = profile.threads().len() as u32;
        assert_eq!(late.usage.active + late.usage.idle, late.time.total * threads);
        // Under load another phase may be slower still.
        assert!(slow.slowest == Stage::Phase(Phase::Late) || slow.phase_time >= ms(40));
    });
}

#[test]
fn a_late_start_names_what_had_the_frame_thread() {
    at_each_worker_count(|workers| {
        let mut exec = builder(workers).frame_rate(200.0).build().unwrap();
        exec.run(&mut (), async {
            let hog = new_task().name("hog").priority(Priority::Low);
            hog.spawn_local(async { sleep(ms(30)) }).await.unwrap();
            next_frame().await;
        });
        let profile = exec.handle().profile();
        let is_blamed = |frame: &&FrameProfile| {
            causes(&profile, frame).contains(&("hog", Effect::DelayedStart))
        };
        assert!(profile.frames().iter().find(is_blamed).unwrap().lateness >= ms(20));
    });
}

#[test]
fn background_work_is_told_from_what_held_the_phase() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = builder(workers).build().unwrap();
        let (entered, has_entered) = std::sync::mpsc::channel();
        let (release, released) = std::sync::mpsc::channel::<()>();
        exec.new_task().name("loader").priority(Priority::Low).spawn(async move {
            entered.send(()).unwrap();
            released.recv().unwrap();
        });
        has_entered.recv().unwrap();
        exec.new_task().name("step").spawn(async {
            next_frame().await;
            sleep(ms(1));
        });
        exec.step();
        release.send(()).unwrap();
        eventually(|| polls(&exec.handle().profile(), "loader") == 1);

        let profile = exec.handle().profile();
        let expected = [("step", Effect::HeldPhase), ("loader", Effect::OccupiedWorker)];
        assert_eq!(causes(&profile, &profile.frames()[0]), expected);
    });
}

#[test]
fn time_in_which_no_task_ran_is_blamed_on_none_in_its_frame_or_the_next() {
    struct SlowWaker;
    impl Wake for SlowWaker {
        fn wake(self: Arc<Self>) {
            sleep(ms(30));
        }
    }

    at_each_worker_count(|workers| {
        let mut exec = builder(workers).frame_rate(200.0).build().unwrap();
        exec.new_task().name("bystander").spawn(steps_of(ms(0)));
        exec.run(&mut (), async {
            wait_frames(2).await;
            // The scheduler calls this waker as the next `Update` begins, outside any poll.
            let (mut next, waker) = (pin!(next_frame()), Waker::from(Arc::new(SlowWaker)));
            assert!(next.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
            wait_frames(3).await;
        });

        let profile = exec.handle().profile();
        let [stalled, late] = [2, 3].map(|at| &profile.frames()[at]);
        assert!(stalled.phase_time >= ms(30) && stalled.outside_tasks >= ms(30), "{stalled:?}");
        assert!(late.lateness >= ms(25) && late.outside_tasks >= ms(25), "{late:?}");
    });
}

#[test]
fn a_late_start_names_the_step_that_held_the_frame_before_on_any_thread() {
    at_each_worker_count(|workers| {
        let mut exec = builder(workers).frame_rate(200.0).build().unwrap();
        // Of two steps that meet, at least one is on a worker.
        let steps = 2.min(workers + 1);
        let (meeting, frame_thread) = (Arc::new(Barrier::new(steps)), thread::current().id());
        for meeting in vec![meeting; steps] {
            exec.new_task().name("hitch").spawn(async move {
                wait_frames(2).await;
                meeting.wait();
                if workers == 0 || thread::current().id() != frame_thread {
                    sleep(ms(30));
                }
            });
        }
        exec.run(&mut (), wait_frames(4));

        let profile = exec.handle().profile();
        let is_hitch = |cause: &&Cause| profile.kinds()[cause.kind].label == "hitch";
        let cause = profile.frames()[2].causes.iter().find(is_hitch).unwrap();
        assert_eq!(cause.effect, Effect::DelayedStart);
        assert!((ms(25)..=profile.frames()[2].lateness).contains(&cause.wall_time), "{cause:?}");
        assert_eq!(cause.threads.iter().any(|&thread| thread > 0), workers > 0);
    });
}

#[test]
fn a_cause_tells_its_wall_time_from_its_sum_over_threads() {
    at_each_worker_count(|workers| {
        let mut exec = builder(workers).build().unwrap();
        let threads = 3.min(workers + 1);
        let meeting = Arc::new(Barrier::new(threads));
        for meeting in vec![meeting; threads] {
            exec.new_task().name("squad").spawn(async move {
                next_frame().await;
                meeting.wait();
                sleep(ms(10));
                meeting.wait();
            });
        }
        exec.step();

        let profile = exec.handle().profile();
        let (frame, cause) = (&profile.frames()[0], &profile.frames()[0].causes[0]);
        assert!(cause.threads.len() >= threads && cause.threads.is_sorted(), "{cause:?}");
        assert!(cause.time >= ms(10) * threads as u32 && cause.wall_time >= ms(10), "{cause:?}");
        assert_eq!(cause.wall_time + frame.outside_tasks, frame.phase_time);
    });
}

#[test]
fn a_crowd_of_kinds_is_accounted_for_beyond_the_four_causes() {
    on_each_profiled(|exec| {
        for number in 0..24 {
            exec.new_task().name(format!("ant {number}")).spawn_local(steps_of(ms(1)));
        }
        exec.steps(2);

        let profile = exec.handle().profile();
        let frame = &profile.frames()[1];
        let listed: Duration = frame.causes.iter().map(|cause| cause.wall_time).sum();
        assert!(frame.causes.len() == 4 && frame.in_other_tasks >= ms(20), "{frame:?}");
        assert_eq!(listed + frame.in_other_tasks + frame.outside_tasks, frame.phase_time);
    });
}

//! Bringing jobs to the end of a step, and what a save does and does not hold.

use std::future::pending;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use framebeat::durable::{Job, Jobs, Next, SaveError, Step};
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;
use serde::{Deserialize, Serialize};

use crate::probe::{awaiting, deterministic, doing, probe, save};

#[test]
fn a_step_that_outlasts_the_patience_fails_the_freeze_by_name_and_harms_nothing() {
    at_each_worker_count(|workers| {
        let (release, released) = oneshot::channel::<()>();
        let (released, steps) = (released.shared(), Arc::new(AtomicU32::new(0)));
        let counted = steps.clone();
        let (mut exec, jobs) = awaiting(workers, move |probe, _| {
            let stuck = (probe.id > 0).then(|| released.clone());
            counted.fetch_add(u32::from(probe.id == 0), SeqCst);
            async move {
                let Some(stuck) = stuck else { return Next::Frame };
                let _ = stuck.await;
                Next::Wait(HOUR)
            }
        });
        jobs.spawn(probe(0));
        jobs.new_job().name("download").spawn(probe(1));
        jobs.spawn(probe(2));
        exec.step();

        let error = exec.freeze(&mut (), &jobs, ms(2)).unwrap_err();
        let SaveError::Busy { jobs: names, .. } = &error else { panic!("{error}") };
        assert_eq!(names, &["download", "probe"]);
        assert!(error.to_string().contains("`download`"));
        exec.steps(3);
        assert_eq!(steps.load(SeqCst), 5);

        drop(release);
        assert_eq!(save(&mut exec, &jobs).job_count(), 3);
    });
}

#[test]
fn a_freeze_serves_the_steps_that_it_waits_for() {
    at_each_worker_count(|workers| {
        let window = Arc::new(Mutex::new(None::<Module<u32>>));
        let (remote, has_begun) = (window.clone(), Arc::new(AtomicBool::new(false)));
        let begun = has_begun.clone();
        let (mut exec, jobs) = awaiting(workers, move |_, _| {
            let window = remote.lock().unwrap().clone().unwrap();
            begun.store(true, SeqCst);
            async move {
                time::sleep(ms(3)).await;
                window.call(|calls| *calls += 1).await.unwrap();
                Next::Wait(HOUR)
            }
        });
        let calls = exec.main_module("window", 0);
        *window.lock().unwrap() = Some(calls.remote());
        jobs.new_job().priority(Priority::Low).spawn(probe(0));
        exec.step_until(|| has_begun.load(SeqCst));
        assert_eq!(save(&mut exec, &jobs).job_count(), 1);
        assert_eq!(calls.with(|calls| *calls), 1);
    });
}

/// Each step ends its job and starts the next, so a torn look would find too few or too many.
#[test]
fn jobs_that_never_rest_are_saved_exactly_once() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = doing(workers, |job, step| {
            if job.steps < 2 {
                return Next::Now;
            }
            let group = step.jobs().group(["a", "b", "c"][job.id as usize % 3]);
            step.new_job().group(&group).spawn(probe(job.id + 1));
            Next::Done
        });
        (0..16).for_each(|id| drop(jobs.new_job().priority(Priority::Low).spawn(probe(id))));
        let world = exec.world();
        for _ in 0..40 {
            exec.step();
            assert_eq!(save(&mut exec, &jobs).job_count(), 16);
            let from_task = exec.spawn_local(jobs.freeze(world, LONG));
            assert_eq!(exec.finish(from_task).unwrap().unwrap().save.job_count(), 16);
        }
    });
}

#[test]
fn a_job_that_was_spawned_before_a_freeze_still_makes_the_next_frame() {
    at_each_worker_count(|workers| {
        let steps = Arc::new(AtomicU32::new(0));
        let counted = steps.clone();
        let (mut exec, jobs) = doing(workers, move |job, _| {
            counted.fetch_add(1, SeqCst);
            if job.steps == 0 { Next::Frame } else { Next::Done }
        });
        for round in 1..=20 {
            (0..50).for_each(|id| drop(jobs.spawn(probe(id))));
            assert_eq!(save(&mut exec, &jobs).job_count(), 50);
            exec.step();
            assert_eq!(steps.load(SeqCst), 100 * round);
        }
    });
}

#[test]
fn a_task_saves_at_the_end_of_its_frame() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = doing(workers, |_, _| Next::Frame);
        jobs.spawn(probe(0));
        let world = exec.world();
        let (asked, frozen) = (exec.run(&mut (), async {
            let asked = next_phase(Phase::Input).await.index();
            (asked, jobs.freeze(world, LONG).await.unwrap())
        }))
        .unwrap();
        assert_eq!((frozen.save.frame_index(), frozen.save.job_count()), (asked, 1));
        assert_eq!(frozen.left_out, []);
    });
}

#[test]
fn while_a_task_waits_to_freeze_no_job_misses_a_frame() {
    at_each_worker_count(|workers| {
        let steps = Arc::new(AtomicU32::new(0));
        let counted = steps.clone();
        let (mut exec, jobs) = awaiting(workers, move |probe, _| {
            let is_slow = probe.id == 1;
            counted.fetch_add(u32::from(!is_slow), SeqCst);
            async move {
                wait_frames(if is_slow { 5 } else { 0 }).await;
                if is_slow { Next::Wait(HOUR) } else { Next::Frame }
            }
        });
        jobs.spawn(probe(0));
        jobs.spawn(probe(1));
        exec.step();
        let impatient = exec.spawn_local(jobs.freeze(exec.world(), Duration::ZERO));
        let patient = exec.spawn_local(jobs.freeze(exec.world(), LONG));
        exec.steps(7);
        assert!(matches!(outcome(impatient).unwrap(), Err(SaveError::Busy { .. })));
        assert_eq!(outcome(patient).unwrap().unwrap().save.frame_index(), 5);
        assert_eq!(steps.load(SeqCst), 9);
    });
}

#[test]
fn a_freeze_that_is_dropped_lets_the_jobs_go_on() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = awaiting(workers, |probe, _| {
            let id = probe.id;
            async move { if id == 0 { pending().await } else { Next::Done } }
        });
        jobs.spawn(probe(0));
        exec.step();
        let freeze = exec.spawn_local(jobs.freeze(exec.world(), LONG));
        exec.step();
        let held = jobs.new_job().priority(Priority::Low).spawn(probe(1));
        exec.steps(3);
        assert!(!held.is_finished());
        freeze.abort();
        exec.finish(held).unwrap();
    });
}

#[test]
fn tasks_that_are_not_jobs_are_named() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = doing(workers, |_, _| Next::Wait(HOUR));
        let others = Jobs::builder(&exec).kind::<Fussy>(()).build();
        let (group, cancelled) = (exec.new_group(), exec.new_group());
        jobs.spawn(probe(0));
        others.spawn(Fussy(true));
        (0..3)
            .for_each(|_| drop(exec.new_task().name("music").group(&group).spawn(pending::<()>())));
        cancelled.spawn(pending::<()>());
        let asleep = (exec.spawn(pending::<()>()), line!()).1;
        exec.step();
        let unpolled = (exec.spawn_local(pending::<()>()), line!()).1;
        drop(cancelled);

        let frozen = exec.freeze(&mut (), &jobs, LONG).unwrap();
        assert_eq!(frozen.save.job_count(), 1);
        let found = Vec::from_iter(frozen.left_out.iter().map(|left| (&*left.task, left.count)));
        let [("fussy", 1), ("music", 3), (first, 1), (second, 1)] = found[..] else {
            panic!("{found:?}")
        };
        assert!(first.contains(&format!("freezing.rs:{asleep}:")), "{first}");
        assert!(second.contains(&format!("freezing.rs:{unpolled}:")), "{second}");
    });
}

#[test]
fn a_task_that_another_thread_has_only_queued_is_named_and_still_runs() {
    watchdog(|| {
        let (mut exec, jobs) = doing(0, |_, _| Next::Done);
        let handle = exec.handle();
        let queued = std::thread::spawn(move || handle.spawn(async { 7 })).join().unwrap();
        assert_eq!(exec.freeze(&mut (), &jobs, LONG).unwrap().left_out.len(), 1);
        assert_eq!(exec.finish(queued).unwrap(), 7);
    });
}

#[test]
fn jobs_that_were_aborted_cancelled_or_have_panicked_are_not_saved() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) =
            doing(workers, |job, _| if job.id == 3 { planned_panic() } else { Next::Wait(HOUR) });
        jobs.spawn(probe(0));
        let aborted = jobs.spawn(probe(1));
        jobs.new_job().group(&jobs.group("level/cave")).spawn(probe(2));
        let panicked = jobs.spawn(probe(3));
        assert_eq!(exec.step().panics[0].task, "probe");
        assert!(outcome(panicked).unwrap_err().is_panic());
        aborted.abort();
        jobs.group("level").cancel();
        assert_eq!(save(&mut exec, &jobs).job_count(), 1);
    });
}

/// Fails to serialise: with an error, or else with a panic.
#[derive(Deserialize)]
struct Fussy(bool);

impl Serialize for Fussy {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        if self.0 { Err(serde::ser::Error::custom("it holds a socket")) } else { planned_panic() }
    }
}

impl Job for Fussy {
    const KIND: &str = "fussy";
    type Context = ();

    async fn step(&mut self, _: &(), step: &Step) -> Next {
        if step.frame().index() < 3 { Next::Frame } else { Next::Done }
    }
}

#[test]
fn a_state_that_cannot_be_serialised_fails_the_freeze_and_the_game_goes_on() {
    at_each_worker_count(|workers| {
        for is_error in [true, false] {
            let mut exec = executor(workers);
            let jobs = Jobs::builder(&exec).kind::<Fussy>(()).build();
            let job = jobs.spawn(Fussy(is_error));
            exec.step();
            if is_error {
                let error = exec.freeze(&mut (), &jobs, LONG).unwrap_err().to_string();
                assert_eq!(error, r#"cannot save the state of "fussy": it holds a socket"#);
            } else {
                assert_eq!(panic_message(|| exec.freeze(&mut (), &jobs, LONG)), PLANNED);
            }
            exec.steps(2);
            outcome(job).unwrap();
        }
    });
}

#[test]
fn an_executor_that_has_ended_gives_no_empty_save() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = doing(workers, |_, _| Next::Frame);
        jobs.spawn(probe(0));
        exec.handle().request_shutdown();
        let on_quit = save(&mut exec, &jobs);
        assert_eq!(on_quit.job_count(), 1);
        exec.shutdown(&mut (), LONG);
        assert!(matches!(exec.freeze(&mut (), &jobs, LONG), Err(SaveError::Stopped)));
        assert!(matches!(exec.thaw(&jobs, &on_quit), Err(SaveError::Stopped)));
        assert!(outcome(jobs.new_job().queue("late").spawn(probe(1))).unwrap_err().is_cancelled());
    });
}

#[test]
fn shutdown_drops_every_state_and_context() {
    at_each_worker_count(|workers| {
        let alive = Arc::new(());
        let held = alive.clone();
        let (mut exec, jobs) = doing(workers, move |job, step| {
            let _ = &held;
            if job.id < 3 {
                step.new_job().queue("line").spawn(probe(job.id + 1));
            }
            Next::Join
        });
        jobs.new_job().group(&jobs.group("level")).spawn(probe(0));
        exec.step();
        drop((jobs, exec));
        eventually(|| Arc::strong_count(&alive) == 1);
    });
}

#[test]
fn misuse_panics_and_names_the_fix() {
    watchdog(|| {
        let (mut exec, jobs) = doing(0, |_, _| Next::Done);
        assert!(panic_message(|| jobs.spawn(Fussy(true))).contains("register it with `kind`"));
        let twice = || Jobs::builder(&exec).kind::<Fussy>(()).kind::<Fussy>(());
        assert!(panic_message(twice).contains("`fussy` is listed twice"));
        let (_other, foreign) = doing(0, |_, _| Next::Done);
        assert!(
            panic_message(|| exec.freeze(&mut (), &foreign, LONG)).contains("another executor")
        );
    });
}

#[test]
fn an_executor_that_has_ended_waits_for_no_step() {
    watchdog(|| {
        let ((begin, begun), (release, released)) = (channel(), channel::<()>());
        let released = Mutex::new(released);
        let (mut exec, jobs) = doing(1, move |_, _| {
            begin.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
            Next::Done
        });
        jobs.new_job().priority(Priority::Low).spawn(probe(0));
        begun.recv().unwrap();
        assert_eq!(exec.shutdown(&mut (), Duration::ZERO).stuck, ["probe"]);
        assert!(matches!(exec.freeze(&mut (), &jobs, HOUR), Err(SaveError::Stopped)));
        drop(release);
    });
}

#[test]
fn in_a_deterministic_run_a_tasks_patience_is_virtual_time() {
    watchdog(|| {
        let (mut exec, jobs) = deterministic(|_, _| {
            Box::pin(async {
                wait_frames(5).await;
                Next::Wait(HOUR)
            })
        });
        exec.tick(&mut (), HOUR);
        jobs.spawn(probe(0));
        exec.tick(&mut (), ms(100));
        let impatient = exec.spawn_local(jobs.freeze(exec.world(), ms(150)));
        let patient = exec.spawn_local(jobs.freeze(exec.world(), ms(1000)));
        (0..7).for_each(|_| drop(exec.tick(&mut (), ms(100))));
        assert!(matches!(outcome(impatient).unwrap(), Err(SaveError::Busy { .. })));
        assert_eq!(outcome(patient).unwrap().unwrap().save.frame_index(), 6);
    });
}

//! A freeze that has to wait: what it says when it gives up, and what a pause does to it.

use std::future::pending;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use framebeat::durable::{Jobs, LocalJob, Next, SaveError, Step};
use framebeat::prelude::*;
use framebeat::profile::{TaskInfo, TaskState};
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;
use serde::{Deserialize, Serialize};

use crate::probe::{awaiting, deterministic, doing, probe};

fn reason<T>(outcome: Result<T, SaveError>) -> String {
    let error = outcome.err().expect("the freeze fails");
    let SaveError::Busy { reason, .. } = &error else { panic!("{error}") };
    assert!(error.to_string().ends_with(reason));
    reason.clone()
}

#[test]
fn a_freeze_says_what_each_step_waits_for() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = awaiting(workers, |probe, _| {
            let id = probe.id;
            async move {
                match id {
                    0 => return Next::Frame,
                    1 => _ = wait(HOUR).await,
                    _ => loop {
                        next_frame().await;
                    },
                }
                Next::Done
            }
        });
        // Its wait for a frame is between steps, and must not be blamed on its namesake.
        jobs.new_job().name("fuse").spawn(probe(0));
        jobs.new_job().name("fuse").spawn(probe(1));
        jobs.new_job().name("walk").spawn(probe(2));
        exec.step();
        // A worker may not have left its last poll, and the freeze would say so.
        let is_running = |task: &TaskInfo| task.state == TaskState::Running;
        eventually(|| !exec.handle().dump_tasks().tasks.iter().any(is_running));
        let reason = reason(exec.freeze(&mut (), &jobs, ms(1)));
        assert!(reason.contains("`fuse` is still waiting (no game time passes"), "{reason}");
        assert!(reason.contains("`walk` waits for a frame (none passes"), "{reason}");
    });
}

#[test]
fn a_freeze_names_the_pause_that_holds_a_step() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = awaiting(workers, |_, _| pending());
        let cave = jobs.group("level/cave");
        jobs.new_job().name("bat").group(&cave).spawn(probe(0));
        jobs.new_job().name("menu").group(&cave).while_paused().spawn(probe(1));
        exec.step();
        jobs.group("level").pause();
        let by_group = reason(exec.freeze(&mut (), &jobs, ms(1)));
        assert!(by_group.contains(r#"`bat` is in the paused group "level""#), "{by_group}");
        assert!(by_group.contains("`menu` is still"), "{by_group}");

        jobs.group("level").resume();
        exec.handle().pause();
        let by_executor = reason(exec.freeze(&mut (), &jobs, ms(1)));
        assert!(by_executor.contains("`bat` is paused with the executor"), "{by_executor}");
    });
}

#[test]
fn a_freeze_says_that_a_step_is_still_running() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let ((begin, begun), (release, released)) = (channel(), channel::<()>());
        let released = Mutex::new(released);
        let (mut exec, jobs) = doing(workers, move |_, _| {
            begin.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
            Next::Done
        });
        jobs.new_job().priority(Priority::Low).spawn(probe(0));
        begun.recv().unwrap();
        assert_eq!(reason(exec.freeze(&mut (), &jobs, ms(1))), "`probe` is still running");
        drop(release);
    });
}

#[derive(Serialize, Deserialize)]
struct Autosave;

impl LocalJob for Autosave {
    const KIND: &str = "autosave";
    type Context = (Local<()>, Arc<Mutex<String>>);

    async fn step(&mut self, (world, said): &Self::Context, step: &Step) -> Next {
        let outcome = step.jobs().freeze(*world, ms(1)).await;
        *said.lock().unwrap() = reason(outcome);
        Next::Done
    }
}

#[test]
fn a_job_that_awaits_a_freeze_is_told_that_it_waits_for_itself() {
    on_each_executor(|exec| {
        let said = Arc::<Mutex<String>>::default();
        let jobs = Jobs::builder(exec).local_kind::<Autosave>((exec.world(), said.clone())).build();
        exec.finish(jobs.spawn_local(Autosave)).unwrap();
        assert_eq!(*said.lock().unwrap(), "`autosave` awaits this freeze inside its own step");
    });
}

#[test]
fn jobs_go_on_while_the_task_that_freezes_is_paused() {
    at_each_worker_count(|workers| {
        for pause in ["its group", "the executor", "itself, as it asks"] {
            in_case(pause, || {
                let (release, released) = oneshot::channel::<()>();
                let released = released.shared();
                let (mut exec, jobs) = awaiting(workers, move |probe, _| {
                    let stuck = (probe.id == 0).then(|| released.clone());
                    async move {
                        let Some(stuck) = stuck else { return Next::Done };
                        let _ = stuck.await;
                        Next::Wait(HOUR)
                    }
                });
                let background =
                    || jobs.new_job().priority(Priority::Low).while_paused().spawn(probe(1));
                jobs.spawn(probe(0));
                exec.step();
                let (menu, asking) = (exec.new_group(), jobs.freeze(exec.world(), LONG));
                let freeze = exec.new_task().group(&menu).spawn_local(async move {
                    if pause == "itself, as it asks" {
                        Group::current().unwrap().pause();
                    }
                    asking.await
                });
                exec.step();
                let held = background();
                if pause != "itself, as it asks" {
                    exec.steps(3);
                    assert!(!held.is_finished());
                    if pause == "its group" { menu.pause() } else { exec.handle().pause() }
                }
                exec.finish(held).unwrap();

                menu.resume();
                exec.handle().resume();
                exec.steps(2);
                let held_again = background();
                exec.steps(3);
                assert!(!held_again.is_finished());
                drop(release);
                assert_eq!(exec.finish(freeze).unwrap().unwrap().save.job_count(), 2);
            });
        }
    });
}

#[test]
fn a_pause_uses_up_none_of_a_tasks_patience() {
    watchdog(|| {
        let (mut exec, jobs) = deterministic(|_, _| {
            Box::pin(async {
                wait_frames(10).await;
                Next::Wait(HOUR)
            })
        });
        let menu = exec.new_group();
        jobs.spawn(probe(0));
        let freeze = exec.new_task().group(&menu).spawn_local(jobs.freeze(exec.world(), ms(50)));
        exec.step();
        menu.pause();
        exec.steps(7);
        menu.resume();
        assert_eq!(exec.finish(freeze).unwrap().unwrap().save.frame_index(), 10);
    });
}

//! Saving while the game is paused, when the pause has caught a job inside a step.

use std::sync::Mutex;

use framebeat::durable::{Frozen, Jobs, Next, SaveError};
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::channel::oneshot;

use crate::probe::{awaiting, probe};

#[derive(Clone, Copy, Debug)]
enum Pause {
    Group,
    Executor,
}

impl Pause {
    fn set(self, exec: &Executor, jobs: &Jobs, is_paused: bool) {
        match (self, is_paused) {
            (Self::Group, true) => jobs.group("level").pause(),
            (Self::Group, false) => jobs.group("level").resume(),
            (Self::Executor, true) => exec.handle().pause(),
            (Self::Executor, false) => exec.handle().resume(),
        }
    }

    fn is_set(self, exec: &Executor, jobs: &Jobs) -> bool {
        match self {
            Self::Group => jobs.group("level").is_paused(),
            Self::Executor => exec.handle().state() == LifecycleState::Paused,
        }
    }
}

type Freeze = fn(&mut Executor, &Jobs, Duration) -> Result<Frozen, SaveError>;

const FREEZES: [(&str, Freeze); 2] = [
    ("by the host", |exec, jobs, patience| exec.freeze(&mut (), jobs, patience)),
    ("by the menu", |exec, jobs, patience| {
        let menu = exec.new_task().while_paused().spawn_local(jobs.freeze(exec.world(), patience));
        exec.finish(menu).unwrap()
    }),
];

#[track_caller]
fn in_each_pause(body: impl Fn(usize, Pause, Freeze) + Send + Sync + 'static) {
    at_each_worker_count(move |workers| {
        for pause in [Pause::Group, Pause::Executor] {
            for (name, freeze) in FREEZES {
                in_case((pause, name), || body(workers, pause, freeze));
            }
        }
    });
}

#[test]
fn a_step_that_awaits_work_ends_for_the_save_and_the_game_stays_paused() {
    in_each_pause(|workers, pause, freeze| {
        for next in [|| Next::Now, || Next::Frame, || Next::Wait(DT), || Next::Join] {
            let (release, released) = oneshot::channel::<()>();
            let (released, begun) = (Mutex::new(Some(released)), Counter::new());
            let own = begun.clone();
            let (mut exec, jobs) = awaiting(workers, move |_, _| {
                own.bump();
                let released = released.lock().unwrap().take();
                async move {
                    let Some(released) = released else { return Next::Done };
                    // The pause holds this task too.
                    spawn(released).await.unwrap().unwrap_err();
                    spawn_blocking(|| ()).await.unwrap();
                    next()
                }
            });
            let (cave, frames) = (jobs.group("level/cave"), Counter::new());
            let job = jobs.new_job().group(&cave).spawn(probe(0));
            cave.spawn(count_frames(frames.clone()));
            exec.step();
            pause.set(&exec, &jobs, true);
            drop(release);

            assert_eq!(freeze(&mut exec, &jobs, LONG).unwrap().save.job_count(), 1);
            exec.steps(3);
            assert!(pause.is_set(&exec, &jobs));
            assert_eq!((begun.get(), frames.get()), (1, 1), "after {:?}", next());
            pause.set(&exec, &jobs, false);
            exec.finish(job).unwrap();
            assert_eq!(begun.get(), 2);
        }
    });
}

#[test]
fn a_step_that_awaits_frames_gets_none_and_is_paused_again_when_the_freeze_gives_up() {
    in_each_pause(|workers, pause, freeze| {
        let (alarm, moves) = (Signal::new(), Counter::new());
        let (own_alarm, own_moves) = (alarm.clone(), moves.clone());
        let (mut exec, jobs) = awaiting(workers, move |_, _| {
            let (alarm, moves) = (own_alarm.clone(), own_moves.clone());
            async move {
                loop {
                    race(next_frame(), alarm.next()).await;
                    moves.bump();
                }
            }
        });
        jobs.new_job().name("bat").group(&jobs.group("level")).spawn(probe(0));
        exec.step();
        pause.set(&exec, &jobs, true);
        exec.step();

        let error = freeze(&mut exec, &jobs, ms(20)).unwrap_err().to_string();
        assert!(error.contains("`bat` is") && error.contains("paused"), "{error}");
        exec.block_on(exec.handle().paused());
        alarm.emit(());
        exec.steps(3);
        assert_eq!(moves.get(), 1);
    });
}

#[test]
fn a_save_runs_a_paused_queue_only_as_far_as_the_item_that_a_step_awaits() {
    in_each_pause(|workers, pause, freeze| {
        let (go, ran) = (Signal::<()>::new(), Log::new());
        let (own_go, own_ran) = (go.clone(), ran.clone());
        let (mut exec, jobs) = awaiting(workers, move |_, _| {
            let (go, ran) = (own_go.clone(), own_ran.clone());
            async move {
                let queue = OrderedQueue::new();
                // The row of items is closed only when its turn comes, after all have been added.
                let first = queue.spawn(go.next());
                let item = |number| {
                    let ran = ran.clone();
                    queue.spawn(async move { ran.push(number) })
                };
                let mut items = Vec::from_iter((0..5).map(item));
                first.await.unwrap();
                items.remove(1).await.unwrap();
                Next::Wait(HOUR)
            }
        });
        jobs.new_job().group(&jobs.group("level")).spawn(probe(0));
        exec.step();
        pause.set(&exec, &jobs, true);
        go.emit(());
        freeze(&mut exec, &jobs, LONG).unwrap();
        exec.steps(3);
        assert_eq!(ran.events(), [0, 1]);
    });
}

#[test]
fn a_save_runs_all_that_is_ahead_of_the_item_that_a_step_awaits() {
    in_each_pause(|workers, pause, freeze| {
        let (go, ran) = (Signal::<()>::new(), Log::new());
        let (own_go, own_ran) = (go.clone(), ran.clone());
        let (mut exec, jobs) = awaiting(workers, move |_, _| {
            let (go, ran) = (own_go.clone(), own_ran.clone());
            async move {
                let queue = OrderedQueue::new();
                queue.spawn(go.next());
                // So many do not share one task.
                let item = |number| {
                    let ran = ran.clone();
                    queue.spawn(async move { ran.push(number) })
                };
                Vec::from_iter((0..1000).map(item)).remove(600).await.unwrap();
                Next::Wait(HOUR)
            }
        });
        jobs.new_job().group(&jobs.group("level")).spawn(probe(0));
        exec.step();
        pause.set(&exec, &jobs, true);
        go.emit(());
        freeze(&mut exec, &jobs, LONG).unwrap();
        exec.steps(3);
        assert_eq!(ran.events(), Vec::from_iter(0..=600));
    });
}

#[test]
fn a_background_step_gets_no_frames_during_a_save() {
    in_each_pause(|workers, pause, freeze| {
        let frames = Counter::new();
        let own = frames.clone();
        let (mut exec, jobs) = awaiting(workers, move |_, _| {
            let frames = own.clone();
            async move {
                loop {
                    frames.bump();
                    next_frame().await;
                }
            }
        });
        jobs.new_job().priority(Priority::Low).group(&jobs.group("level")).spawn(probe(0));
        eventually(|| (exec.step(), frames.get() > 0).1);
        pause.set(&exec, &jobs, true);
        // A poll that had begun may finish.
        let most = frames.get() + 1;
        freeze(&mut exec, &jobs, ms(50)).unwrap_err();
        assert!(frames.get() <= most, "{} frames", frames.get());
    });
}

//! The crowd on framebeat.

use std::mem::{self, ManuallyDrop};
use std::time::{Duration, Instant};

use framebeat::{Executor, Group, Phase, next_frame, next_phase};

use super::{FRAME_RATE, FrameLog, Scene, agent, gate};

#[derive(Clone, Copy)]
pub enum Spawning {
    Send,
    Local,
    GroupEach,
    DistantDeadline,
}

pub fn on_framebeat(scene: Scene, workers: usize, spawning: Spawning) -> FrameLog {
    let builder =
        Executor::<()>::builder().exact_time(true).workers(workers).frame_rate(FRAME_RATE);
    // Opening the gate wakes the whole crowd in one chain.
    let builder = if scene.is_aged { builder.chain_limit(2 * scene.tasks) } else { builder };
    let mut exec = ManuallyDrop::new(builder.build().expect("the settings are valid"));
    let dt = Duration::from_secs_f64(FRAME_RATE.recip());

    if scene.is_aged {
        gate::close();
    }
    spawn_crowd(&exec, scene, spawning);
    let mut first_frame = 1;
    if scene.is_aged {
        first_frame += exec.tick(&mut (), dt).index;
        assert_eq!(gate::held(), scene.tasks, "a task has not reached the gate");
        exec.spawn_local(async { gate::open_in_random_order() });
    }

    let mut log = FrameLog::new(scene);
    if scene.is_paced {
        let main = async {
            for _ in 0..scene.steps() {
                next_phase(Phase::Input).await;
                log.begin_frame();
                next_phase(Phase::Render).await;
                log.end_frame();
            }
        };
        exec.run(&mut (), main).expect("nothing shuts the executor down");
    } else {
        for _ in 0..scene.steps() {
            log.begin_frame();
            exec.tick(&mut (), dt);
            log.end_frame();
        }
    }
    scene.verify(first_frame);
    log
}

fn spawn_crowd(exec: &Executor<()>, scene: Scene, spawning: Spawning) {
    let handle = exec.handle();
    let _entered = handle.enter();
    for _ in 0..scene.tasks {
        let task = agent(scene.steps(), next_frame, |frame| frame.index());
        match spawning {
            Spawning::Send => drop(exec.spawn(task)),
            Spawning::Local => drop(exec.spawn_local(task)),
            Spawning::DistantDeadline => {
                let deadline = Instant::now() + Duration::from_secs(3600);
                exec.new_task().deadline(deadline).spawn(task);
            }
            Spawning::GroupEach => {
                let group = Group::new();
                group.spawn(task);
                mem::forget(group);
            }
        }
    }
}

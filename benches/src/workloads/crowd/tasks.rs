//! The same enemies with a local task for each, which reaches its body through the world.

use std::time::Instant;

use framebeat::prelude::*;

use super::rules::{Body, DT, LUNGE, REST, Scene, WIND_UP, checksum};
use super::{Outcome, Size, time_frames};

struct World {
    bodies: Vec<Body>,
    scene: Scene,
}

async fn enemy(world: Local<World>, me: usize) {
    let set_velocity = |velocity| world.with(|w| w.bodies[me].set_velocity(velocity));
    loop {
        loop {
            let dt = next_frame().await.dt().as_secs_f32();
            if world.with(|w| w.bodies[me].chase(&w.scene, dt)) {
                break;
            }
        }

        let lunge = world.with(|w| w.bodies[me].aim(&w.scene));
        set_velocity([0.0; 2]);
        wait(WIND_UP).await;

        set_velocity(lunge);
        within(LUNGE, coast(world, me)).await;

        set_velocity([0.0; 2]);
        wait(REST).await;
    }
}

async fn coast(world: Local<World>, me: usize) {
    loop {
        let dt = next_frame().await.dt().as_secs_f32();
        world.with(|w| w.bodies[me].coast(dt));
    }
}

pub fn as_tasks(size: Size, length: usize) -> Outcome {
    let builder = Executor::<World>::builder().workers(0).exact_time(true);
    let mut exec = builder.build().expect("the settings are valid");
    let mut world = World { bodies: Body::scatter(size.count), scene: Scene::default() };
    (0..size.count).for_each(|me| drop(exec.spawn_local(enemy(exec.world(), me))));
    let nanos = time_frames(size, length, || {
        world.scene.rebuild(&world.bodies);
        let start = Instant::now();
        exec.tick(&mut world, DT);
        start.elapsed()
    });
    (nanos, checksum(world.bodies.iter()))
}

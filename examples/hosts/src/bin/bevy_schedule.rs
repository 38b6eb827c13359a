//! A bevy_ecs schedule in which one system ticks framebeat, with bevy's `World` as the world.
//!
//! Systems do what is the same every frame. A task does what is a sequence.

use bevy_ecs::prelude::*;
use framebeat::{Duration, Error, Executor, Group, Local, tween, wait};

/// The frame's length. In a bevy `App` it is `Time::delta`.
#[derive(Resource)]
struct Delta(Duration);

#[derive(Component)]
struct Position(f32);

#[derive(Component)]
struct Speed(f32);

#[derive(Component)]
struct Opening(f32);

/// Owns an entity's tasks, so that despawning the entity cancels them.
#[derive(Component)]
struct Scripts(Group);

fn walk(delta: Res<Delta>, mut walkers: Query<(&mut Position, &Speed)>) {
    for (mut position, speed) in &mut walkers {
        position.0 += speed.0 * delta.0.as_secs_f32();
    }
}

// ANCHOR: tick
/// An exclusive system. The executor leaves the world while it lends that world to its tasks.
fn tick_tasks(world: &mut World) {
    let mut exec = world.remove_non_send::<Executor<World>>().expect("`main` inserted it");
    let dt = world.resource::<Delta>().0;
    for panic in exec.tick(world, dt).panics {
        eprintln!("{panic}");
    }
    world.insert_non_send(exec);
}
// ANCHOR_END: tick

async fn patrol() {
    loop {
        wait(Duration::from_millis(400)).await;
        println!("the guard looks around");
    }
}

async fn cutscene(world: Local<World>) {
    let scripts = Scripts(Group::new());
    scripts.0.spawn(patrol());
    let guard = world.with(|w| w.spawn((Position(0.0), Speed(4.0), scripts)).id());
    let door = world.with(|w| w.spawn(Opening(0.0)).id());

    world.until(move |w| w.get::<Position>(guard).is_some_and(|at| at.0 >= 2.0)).await;
    world.with(|w| _ = w.entity_mut(guard).remove::<Speed>());
    println!("the guard is at the door");

    let open = |t| world.with(|w| w.get_mut::<Opening>(door).expect("the door stays").0 = t);
    tween(Duration::from_millis(500), open).await;
    world.with(|w| w.despawn(guard));
    println!("the guard has left");
    wait(Duration::from_secs(1)).await;
}

fn main() -> Result<(), Error> {
    let exec = Executor::<World>::builder().exact_time(true).build()?;
    let scene = exec.spawn_local(cutscene(exec.world()));

    let mut world = World::new();
    world.insert_resource(Delta(Duration::from_micros(15_625)));
    world.insert_non_send(exec);
    let mut schedule = Schedule::default();
    schedule.add_systems((walk, tick_tasks).chain());

    while !scene.is_finished() {
        schedule.run(&mut world);
    }
    for opening in world.query::<&Opening>().iter(&world) {
        println!("the door is {}% open", opening.0 * 100.0);
    }
    Ok(())
}

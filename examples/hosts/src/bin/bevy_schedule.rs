//! A headless bevy app with `framebeat-bevy`.
//!
//! Systems do what is the same every frame. A task does what is a sequence.

use bevy_app::ScheduleRunnerPlugin;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Time, TimePlugin, TimeUpdateStrategy};
use framebeat_bevy::prelude::*;

#[derive(Component)]
struct Position(f32);

#[derive(Component)]
struct Speed(f32);

#[derive(Component)]
struct Opening(f32);

fn walk(time: Res<Time>, mut walkers: Query<(&mut Position, &Speed)>) {
    for (mut position, speed) in &mut walkers {
        position.0 += speed.0 * time.delta_secs();
    }
}

async fn patrol(_guard: TaskEntity) -> Result {
    loop {
        wait(Duration::from_millis(400)).await;
        println!("the guard looks around");
    }
}

async fn cutscene(world: TaskWorld) -> Result {
    let (guard, door) = (world.spawn((Position(0.0), Speed(4.0))), world.spawn(Opening(0.0)));
    guard.with(|mut guard| _ = guard.spawn_task(patrol))?;

    guard.until(|at: &Position| at.0 >= 2.0).await?;
    guard.remove::<Speed>()?;
    println!("the guard is at the door");

    door.tween(Duration::from_millis(500), |opening: &mut Opening, t| opening.0 = t).await?;
    guard.despawn()?; // This cancels the patrol.
    println!("the guard has left");
    wait(Duration::from_secs(1)).await;

    println!("the door is {}% open", door.get(|opening: &Opening| opening.0 * 100.0)?);
    Ok(world.write_message(AppExit::Success)?)
}

fn main() -> AppExit {
    App::new()
        .add_plugins((TimePlugin, ScheduleRunnerPlugin::default(), FramebeatPlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_micros(15_625)))
        .add_systems(Update, walk.before(FramebeatSystems::Update))
        .spawn_task(cutscene)
        .run()
}

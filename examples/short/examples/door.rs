//! The quick start: a door that opens for the player, waits, and closes.

use framebeat::prelude::*;

#[derive(Default)]
struct World {
    /// From 0, shut, to 1, open.
    door: f32,
    /// Metres walked. The door is at 3.
    player: f32,
}

async fn door(world: Local<World>) {
    world.until(|w| w.player > 2.0).await;
    println!("the player is near");

    tween(Duration::from_millis(200), |t| world.with(|w| w.door = t)).await;
    println!("door at {}", world.with(|w| w.door));

    wait(Duration::from_millis(300)).await;
    tween(Duration::from_millis(200), |t| world.with(|w| w.door = 1.0 - t)).await;
    println!("door at {}", world.with(|w| w.door));
}

async fn walk(world: Local<World>) {
    loop {
        let dt = next_frame().await.dt().as_secs_f32();
        world.with(|w| w.player += 6.0 * dt);
    }
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<World>::builder().exact_time(true).frame_rate(60.0).build()?;
    let world = exec.world();
    exec.spawn_local(walk(world));
    exec.run(&mut World::default(), door(world));
    Ok(())
}

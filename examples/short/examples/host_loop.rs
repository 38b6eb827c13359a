//! An engine that has its own main loop calls `tick` once a frame, and owns the world in between.

use framebeat::prelude::*;

struct World {
    jump_pressed: bool,
    height: f32,
}

async fn jumper(world: Local<World>) {
    world.until(|w| w.jump_pressed).await;
    let arc = |t: f32| 4.0 * t * (1.0 - t);
    tween(Duration::from_millis(400), |t| world.with(|w| w.height = arc(t))).await;
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<World>::builder().exact_time(true).build()?;
    let mut world = World { jump_pressed: false, height: 0.0 };
    let script = exec.spawn_local(jumper(exec.world()));

    let mut frame = 0;
    while !script.is_finished() {
        frame += 1;
        world.jump_pressed = frame == 3;
        let report = exec.tick(&mut world, Duration::from_millis(50));
        println!("frame {:2} |{}o", report.index, " ".repeat((world.height * 20.0) as usize));
    }
    Ok(())
}

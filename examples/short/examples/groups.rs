//! A group owns tasks: they slow down, pause and end with it, and so do those of its children.

use framebeat::prelude::*;

/// How far the guard has walked, in metres.
type Distance = f32;

async fn patrol(distance: Local<Distance>) {
    loop {
        let dt = next_frame().await.dt().as_secs_f32();
        distance.with(|metres| *metres += 2.0 * dt);
    }
}

async fn watch(distance: Local<Distance>, label: &str) {
    wait(Duration::from_secs(1)).await;
    next_phase(Phase::Late).await;
    println!("{label:<12} {:.1} m in a second", distance.with(std::mem::take));
}

async fn direct(distance: Local<Distance>) {
    let level = Group::new();
    let guard = level.child();
    guard.spawn_local(patrol(distance));
    watch(distance, "normal").await;

    level.set_time_scale(0.5);
    watch(distance, "slow motion").await;

    guard.set_time_scale(4.0);
    watch(distance, "and hasted").await;

    level.pause();
    watch(distance, "paused").await;

    level.resume();
    watch(distance, "resumed").await;

    drop(level);
    watch(distance, "level over").await;
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<Distance>::builder().exact_time(true).build()?;
    exec.spawn_local(direct(exec.world()));
    exec.advance(&mut 0.0, Duration::from_secs(7));
    Ok(())
}

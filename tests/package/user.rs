//! A program that needs all the crates, and needs them to share one executor.

use std::time::Duration;

use framebeat::durable::Save;
use framebeat::room::Room;
use framebeat::routine::{Catalog, Kinds, Routines, next_frame};
use framebeat_script::{Api, Limits, Sandbox, Script};

type Outcome = Result<(), Box<dyn std::error::Error>>;

struct Score(u32);

#[framebeat::routine]
async fn bonus(score: &mut Score, points: u32) {
    next_frame().await;
    score.0 += points;
}

impl Catalog<Routines<Score>> for Score {
    fn list(kinds: &mut Kinds<Routines<Score>>) {
        kinds.routine(bonus);
    }
}

async fn play_a_saved_routine_in_a_room() -> Outcome {
    let mut routines = Routines::<Score>::new();
    routines.start(bonus(7));
    let save = Save::from_value("user", 1, &routines)?;
    let loaded: Routines<Score> = save.to_value("user", 1, |old| Err(old.unsupported()))?;
    let room = Room::builder("match").start((loaded, Score(0)), |(routines, score), tick| {
        routines.step(score, Duration::from_millis(16));
        tick.close();
    })?;
    room.closed().await;
    assert_eq!(room.drain(Duration::from_secs(60)).await?.1.0, 7);
    Ok(())
}

async fn call_a_script_from_a_tokio_task() -> Outcome {
    let guest = r#"(module (func (export "double") (param i32) (result i32)
                     (i32.add (local.get 0) (local.get 0))))"#;
    let program = Sandbox::new(&Api::new("game"), Limits::default())?.load(guest, &())?;
    let double = program.callback::<i32, i32>("double")?;
    let answer = tokio::spawn(async move {
        framebeat::next_frame().await;
        Script::new().call(&double, &(), 21).await
    });
    assert_eq!(answer.await??, 42);
    Ok(())
}

#[tokio::main]
async fn main() -> Outcome {
    tokio::runtime::Handle::current().start_frames(240.0)?;
    let _ = framebeat_bevy::FramebeatPlugin::default()
        .configure(|executor: framebeat::Builder<_>| executor.workers(0));
    play_a_saved_routine_in_a_room().await?;
    call_a_script_from_a_tokio_task().await?;
    println!("it works");
    Ok(())
}

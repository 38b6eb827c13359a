//! The book's first game: rocks fall on a town, and a turret shoots them down.

// ANCHOR: world
use std::collections::BTreeMap;

use framebeat::prelude::*;

#[derive(Default)]
struct Town {
    damage: u32,
    rocks: BTreeMap<u32, Rock>,
    rocks_dropped: u32,
}

struct Rock {
    /// From 1, where it appears, to 0, on the ground.
    height: f32,
    /// Owns the rock's task, which is cancelled when this is dropped.
    _life: Group,
}
// ANCHOR_END: world

// ANCHOR: rock
async fn fall(town: Local<Town>, id: u32) {
    tween(Duration::from_secs(3), |t| {
        town.with(|town| town.rocks.get_mut(&id).map(|rock| rock.height = 1.0 - t * t));
    })
    .await;
    town.with(|town| {
        town.damage += 1;
        town.rocks.remove(&id);
    });
}
// ANCHOR_END: rock

// ANCHOR: drop
fn drop_rock(town: Local<Town>, sky: &GroupHandle) {
    let (id, life) = (town.with(|town| town.rocks_dropped), sky.child());
    life.spawn_local(fall(town, id));
    town.with(|town| {
        town.rocks_dropped += 1;
        town.rocks.insert(id, Rock { height: 1.0, _life: life });
    });
}
// ANCHOR_END: drop

// ANCHOR: turret
async fn turret(town: Local<Town>) {
    // Finds the id of the oldest rock that is low enough to hit.
    let in_range = |town: &Town| Some(*town.rocks.iter().find(|(_, rock)| rock.height < 0.8)?.0);
    loop {
        let target = town.until_some(in_range).await;
        town.with(|town| town.rocks.remove(&target));
        wait(Duration::from_millis(700)).await;
    }
}
// ANCHOR_END: turret

// ANCHOR: story
/// Returns how long to wait after each rock of a wave.
async fn plan_gaps(wave: u64) -> Vec<Duration> {
    let mut gaps = Vec::new();
    for rock in 0..4 * wave {
        gaps.push(Duration::from_millis(1200 / wave + 50 * (rock % 3)));
        checkpoint().await;
    }
    gaps
}

async fn waves(town: Local<Town>, sky: Group) {
    for wave in 1..=3 {
        let plan = new_task().priority(Priority::Low).spawn(plan_gaps(wave));
        wait(Duration::from_secs(2)).await;
        sky.set_time_scale(if wave == 3 { 0.5 } else { 1.0 });
        for gap in plan.await.expect("planning does not panic") {
            drop_rock(town, &sky);
            wait(gap).await;
        }
        town.until(|town| town.rocks.is_empty()).await;
        println!("wave {wave} is over, with {} damage", town.with(|town| town.damage));
    }
}
// ANCHOR_END: story

// ANCHOR: play
async fn play(town: Local<Town>) -> &'static str {
    let game = Group::new();
    game.spawn_local(turret(town));
    match race(town.until(|town| town.damage >= 5), waves(town, game.child())).await {
        Either::Left(()) => "the town is lost",
        Either::Right(()) => "the town is saved",
    }
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<Town>::builder().exact_time(true).build()?;
    let (mut town, world) = (Town::default(), exec.world());
    let game = exec.spawn_local(async move { println!("{}", play(world).await) });
    while !game.is_finished() {
        exec.advance(&mut town, Duration::from_secs(1));
    }
    Ok(())
}
// ANCHOR_END: play

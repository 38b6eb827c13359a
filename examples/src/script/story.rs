//! A round, from landing to last shot.

use super::{boss, millis, waves};
use crate::sim::{Chapter, Outcome, World};
use framebeat::prelude::*;

/// Plays round after round, until it is cancelled.
pub async fn rounds(world: Local<World>, enemies: GroupHandle) {
    loop {
        // The player's death needs no check in any script: it drops the fight where it stands.
        let death = world.until(|w| !w.player.is_alive());
        let outcome = match race(death, fight(world, &enemies)).await {
            Either::Left(()) => Outcome::Defeat,
            Either::Right(outcome) => outcome,
        };
        world.with(|w| w.end_round(outcome));
        wait(millis(800)).await;
        world.with(|w| w.next_round(outcome));
    }
}

async fn fight(world: Local<World>, enemies: &GroupHandle) -> Outcome {
    wait(millis(200)).await;
    world.with(|w| w.begin(Chapter::Landing, "they heard that"));
    wait(millis(600)).await;

    waves::scouts(world).await;
    waves::ambush(world).await;
    waves::flood(world).await;

    match within(Duration::from_secs(25), boss::broodmother(world, enemies)).await {
        Some(()) => Outcome::Victory,
        None => Outcome::Escape,
    }
}

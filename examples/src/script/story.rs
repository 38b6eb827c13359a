//! A round, from landing to last shot, and what goes on whatever the story is up to.

use super::{boss, millis, waves};
use crate::sim::{Chapter, Outcome, World};
use framebeat::routine;
use framebeat::routine::{Control, Either, Owner, every, race, until, wait, within};
use std::time::Duration;

/// Plays round after round. `enemies` owns what slows down with the swarm.
#[routine]
pub async fn rounds(w: &mut World, _: &mut Control<World>, enemies: Owner) {
    loop {
        // The player's death needs no check in any script: it cancels the fight where it stands.
        let outcome = match race(until(|| !w.player.is_alive()), fight(enemies)).await {
            Either::Left(()) => Outcome::Defeat,
            Either::Right(outcome) => outcome,
        };
        w.end_round(outcome);
        wait(millis(800)).await;
        w.next_round(outcome);
    }
}

#[routine]
async fn fight(w: &mut World, _: &mut Control<World>, enemies: Owner) -> Outcome {
    wait(millis(200)).await;
    w.begin(Chapter::Landing, "they heard that");
    wait(millis(600)).await;

    waves::scouts().await;
    waves::ambush().await;
    waves::flood().await;

    match within(Duration::from_secs(25), boss::broodmother(enemies)).await {
        Some(()) => Outcome::Victory,
        None => Outcome::Escape,
    }
}

#[routine]
pub async fn breeding(w: &mut World) {
    let mut season = every(millis(250));
    loop {
        season.tick().await;
        w.breed(8);
    }
}

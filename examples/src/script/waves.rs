//! The three waves before the boss.

use super::millis;
use crate::sim::{Chapter, Species, Supply, World};
use framebeat::prelude::*;

pub async fn scouts(world: Local<World>) {
    world.with(|w| {
        w.begin(Chapter::Wave(1), "the nearest nests stir");
        w.rouse(4);
    });
    bounty(world, 180, millis(2200), Supply::Barrels).await;
}

pub async fn ambush(world: Local<World>) {
    world.with(|w| w.begin(Chapter::Wave(2), "something is digging"));
    for radius in [14.0, 12.0, 10.0] {
        world.with(|w| w.summon(Species::Charger, 20, w.player.position, radius));
        wait(millis(300)).await;
    }
    bounty(world, 100, millis(1500), Supply::Barrels).await;
}

pub async fn flood(world: Local<World>) {
    world.with(|w| {
        w.begin(Chapter::Wave(3), "here they all come");
        w.rouse(24);
        w.summon(Species::Spitter, 16, w.player.position, 15.0);
        w.drop_supply(Supply::Nova);
    });
    wait(millis(1200)).await;
    bounty(world, 150, millis(1500), Supply::Medkit).await;
}

/// Gives the player `time` to make `kills` kills, and a reward if they do.
async fn bounty(world: Local<World>, kills: u64, time: Duration, reward: Supply) {
    let goal = world.with(|w| w.kills) + kills;
    if within(time, world.until(move |w| w.kills >= goal)).await.is_some() {
        world.with(|w| w.drop_supply(reward));
    }
}

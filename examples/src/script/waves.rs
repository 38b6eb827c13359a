//! The three waves before the boss.

use super::millis;
use crate::sim::{Chapter, Species, Supply, World};
use framebeat::routine;
use framebeat::routine::{until, wait, within};
use std::time::Duration;

#[routine]
pub async fn scouts(w: &mut World) {
    w.begin(Chapter::Wave(1), "the nearest nests stir");
    w.rouse(4);
    bounty(180, millis(2200), Supply::Barrels).await;
}

#[routine]
pub async fn ambush(w: &mut World) {
    w.begin(Chapter::Wave(2), "something is digging");
    for radius in [14.0, 12.0, 10.0] {
        w.summon(Species::Charger, 20, w.player.position, radius);
        wait(millis(300)).await;
    }
    bounty(100, millis(1500), Supply::Barrels).await;
}

#[routine]
pub async fn flood(w: &mut World) {
    w.begin(Chapter::Wave(3), "here they all come");
    w.rouse(24);
    w.summon(Species::Spitter, 16, w.player.position, 15.0);
    w.drop_supply(Supply::Nova);
    wait(millis(1200)).await;
    bounty(150, millis(1500), Supply::Medkit).await;
}

/// Gives the player `time` to make `kills` kills, and a reward if they do.
#[routine]
async fn bounty(w: &mut World, kills: u64, time: Duration, reward: Supply) {
    let goal = w.kills + kills;
    if within(time, until(|| w.kills >= goal)).await.is_some() {
        w.drop_supply(reward);
    }
}

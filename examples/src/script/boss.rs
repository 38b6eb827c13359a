//! The Broodmother.
//!
//! Each of her attacks is an endless loop in a task of its own. A stage puts some in a group, and
//! ends them by dropping it. The group is a child of `enemies`, so the attacks slow down with the
//! swarm, while this script keeps the player's time.

use super::millis;
use crate::sim::{Chapter, Species, Supply, Tactic, World};
use framebeat::prelude::*;

/// Ends with her death.
pub async fn broodmother(world: Local<World>, enemies: &GroupHandle) {
    world.with(|w| {
        w.announce("the ground splits open");
        w.rouse(12);
        w.wake_boss();
    });
    tween(millis(600), |t| world.with(|w| w.boss_mut().size = t)).await;

    begin_stage(world, 1, "the Broodmother circles", Tactic::Circle(11.0));
    let attacks = enemies.child();
    attacks.spawn_local(rings(world));
    world.until(|w| w.boss_health() <= 0.7).await;
    drop(attacks);
    stagger(world, Supply::Nova).await;

    begin_stage(world, 2, "she calls her brood", Tactic::Circle(9.0));
    let attacks = enemies.child();
    attacks.spawn_local(brood(world));
    attacks.spawn_local(spiral(world));
    world.until(|w| w.boss_health() <= 0.35).await;
    drop(attacks);
    stagger(world, Supply::Medkit).await;

    begin_stage(world, 3, "she has nothing left to lose", Tactic::Hover);
    let attacks = enemies.child();
    attacks.spawn_local(ram(world));
    attacks.spawn_local(spiral(world));
    world.until(|w| w.boss_health() <= 0.0).await;
    drop(attacks);

    world.with(|w| {
        let boss = w.boss_mut();
        boss.tactic = Tactic::Hover;
        let grave = boss.position;
        w.blast(grave);
    });
    let shrivel = tween(millis(900), |t| world.with(|w| w.boss_mut().size = 1.0 - t));
    futures::future::join(shrivel, slow_motion(world, millis(900))).await;
}

fn begin_stage(world: Local<World>, stage: u32, title: &str, tactic: Tactic) {
    world.with(|w| {
        w.begin(Chapter::BossStage(stage), title);
        w.boss_roars();
        let boss = w.boss_mut();
        (boss.armoured, boss.tactic) = (false, tactic);
    });
}

/// Between stages she hides in her shell, and the player gets a breather.
async fn stagger(world: Local<World>, gift: Supply) {
    world.with(|w| {
        w.boss_mut().armoured = true;
        w.drop_supply(gift);
    });
    slow_motion(world, millis(700)).await;
}

/// All but stops the enemies, then eases them back up to speed.
async fn slow_motion(world: Local<World>, length: Duration) {
    tween(length, |t| world.with(|w| w.enemy_time_scale = 0.125 + 0.875 * t * t)).await;
}

async fn rings(world: Local<World>) {
    loop {
        for offset in [0.0, 0.13] {
            world.with(|w| w.boss_fires_ring(24, offset));
            wait(millis(150)).await;
        }
        wait(millis(500)).await;
    }
}

async fn spiral(world: Local<World>) {
    let mut beat = every(millis(70));
    for turn in 0.. {
        beat.tick().await;
        world.with(|w| w.boss_fires_ring(3, turn as f32 * 0.3));
    }
}

async fn brood(world: Local<World>) {
    loop {
        for (species, count) in [(Species::Drone, 24), (Species::Charger, 8)] {
            world.with(|w| {
                let mother = w.boss_mut().position;
                w.summon(species, count, mother, 3.5);
            });
            wait(millis(450)).await;
        }
    }
}

async fn ram(world: Local<World>) {
    loop {
        // She commits to a line before she moves, which gives the player time to leave it.
        let line = world.with(World::boss_aim);
        wait(millis(400)).await;
        world.with(|w| w.boss_mut().tactic = Tactic::Ram(line));
        wait(millis(600)).await;
        world.with(|w| {
            w.boss_mut().tactic = Tactic::Hover;
            w.boss_fires_ring(32, 0.0);
        });
        wait(millis(300)).await;
    }
}

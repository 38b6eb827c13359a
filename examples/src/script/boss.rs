//! The Broodmother.
//!
//! Each of her attacks is an endless loop in a routine of its own. A stage gives some to an owner,
//! and ends them by cancelling it. That owner is below `enemies`, so the attacks slow down with the
//! swarm, while this script keeps the player's time.

use super::millis;
use crate::sim::{Chapter, Species, Supply, Tactic, World};
use framebeat::routine;
use framebeat::routine::{Control, Owner, every, join, tween, until, wait};
use std::time::Duration;

/// Ends with her death.
#[routine]
pub async fn broodmother(w: &mut World, control: &mut Control<World>, enemies: Owner) {
    w.announce("the ground splits open");
    w.rouse(12);
    w.wake_boss();
    tween(millis(600), |t| w.boss_mut().size = t).await;

    begin_stage(w, 1, "the Broodmother circles", Tactic::Circle(11.0));
    let attacks = control.new_owner_in(enemies);
    control.start_in(attacks, rings());
    attack_down_to(0.7, attacks).await;
    stagger(Supply::Nova).await;

    begin_stage(w, 2, "she calls her brood", Tactic::Circle(9.0));
    let attacks = control.new_owner_in(enemies);
    control.start_in(attacks, brood());
    control.start_in(attacks, spiral());
    attack_down_to(0.35, attacks).await;
    stagger(Supply::Medkit).await;

    begin_stage(w, 3, "she has nothing left to lose", Tactic::Hover);
    let attacks = control.new_owner_in(enemies);
    control.start_in(attacks, ram());
    control.start_in(attacks, spiral());
    attack_down_to(0.0, attacks).await;

    let boss = w.boss_mut();
    boss.tactic = Tactic::Hover;
    let grave = boss.position;
    w.blast(grave);
    join(tween(millis(900), |t| w.boss_mut().size = 1.0 - t), slow_motion(millis(900))).await;
}

fn begin_stage(w: &mut World, stage: u32, title: &str, tactic: Tactic) {
    w.begin(Chapter::BossStage(stage), title);
    w.boss_roars();
    let boss = w.boss_mut();
    (boss.armoured, boss.tactic) = (false, tactic);
}

/// The attacks end with this routine, also if the fight is called off.
#[routine]
async fn attack_down_to(w: &mut World, control: &mut Control<World>, health: f32, attacks: Owner) {
    #[cleanup]
    {
        control.cancel_owner(attacks);
    }
    until(|| w.boss_health() <= health).await;
}

/// Between stages she hides in her shell, and the player gets a breather.
#[routine]
async fn stagger(w: &mut World, gift: Supply) {
    w.boss_mut().armoured = true;
    w.drop_supply(gift);
    slow_motion(millis(700)).await;
}

/// All but stops the enemies, then eases them back up to speed.
#[routine]
async fn slow_motion(w: &mut World, length: Duration) {
    tween(length, |t| w.enemy_time_scale = 0.125 + 0.875 * t * t).await;
}

#[routine]
pub(super) async fn rings(w: &mut World) {
    loop {
        for offset in [0.0, 0.13] {
            w.boss_fires_ring(24, offset);
            wait(millis(150)).await;
        }
        wait(millis(500)).await;
    }
}

#[routine]
pub(super) async fn spiral(w: &mut World) {
    let mut beat = every(millis(70));
    for turn in 0.. {
        beat.tick().await;
        w.boss_fires_ring(3, turn as f32 * 0.3);
    }
}

#[routine]
pub(super) async fn brood(w: &mut World) {
    loop {
        for (species, count) in [(Species::Drone, 24), (Species::Charger, 8)] {
            let mother = w.boss_mut().position;
            w.summon(species, count, mother, 3.5);
            wait(millis(450)).await;
        }
    }
}

#[routine]
pub(super) async fn ram(w: &mut World) {
    loop {
        // She commits to a line before she moves, which gives the player time to leave it.
        let line = w.boss_aim();
        wait(millis(400)).await;
        w.boss_mut().tactic = Tactic::Ram(line);
        wait(millis(600)).await;
        w.boss_mut().tactic = Tactic::Hover;
        w.boss_fires_ring(32, 0.0);
        wait(millis(300)).await;
    }
}

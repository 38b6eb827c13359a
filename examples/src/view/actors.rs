//! All that is in the world but the swarm: scenery, supplies, shots, the player and the boss.

use super::is_visible;
use crate::render::{Colour, Draw, DrawList, Layer, Pose, SIZE, TILE, models, rgb, scatter};
use crate::sim::{Boss, Camera, Pickup, Player, Supply, Terrain, World};
use glam::{IVec2, Vec2};
use std::f32::consts::TAU;

const DUSK: Colour = Colour::new(0.66, 0.68, 0.9);
const SLOW_MOTION: Colour = Colour::new(0.4, 0.75, 1.3);

pub fn record(world: &World, time: f32, list: &DrawList) {
    let ambient = SLOW_MOTION.lerp(DUSK, world.enemy_time_scale);
    list.push(Layer::Illumination, Draw::Illuminate { ambient });

    crystals(world, time, list);
    nests(world, time, list);
    shots(world, list);
    world.pickups.iter().for_each(|pickup| supply(pickup, time, list));
    if world.player.is_alive() {
        player(&world.player, time, list);
    }
    if let Some(body) = world.boss.filter(|boss| boss.size > 0.0) {
        boss(&body, world.player.position, time, list);
    }
}

fn crystals(world: &World, time: f32, list: &DrawList) {
    const LIGHT: f32 = 5.0;
    let reach = Camera::VIEW / 2.0 + LIGHT;
    let [min, max] = [-reach, reach].map(|side| Terrain::tile_at(world.camera.centre + side));
    let tiles = (min.y..=max.y).flat_map(|y| (min.x..=max.x).map(move |x| IVec2::new(x, y)));
    for tile in tiles.filter(|&tile| world.terrain.is_rock(tile)) {
        let luck = scatter(tile.x as u32, tile.y as u32) * 28.0;
        if luck < 1.0 {
            let at = list.project(tile.as_vec2() + 0.5);
            let pose = Pose { at, facing: Vec2::from_angle(luck * TAU) * 1.3, stride: 0.0 };
            list.push(Layer::Scenery, Draw::Figure { model: models::CRYSTAL, pose });
            list.light(
                at,
                LIGHT * TILE,
                rgb(0x147088) * (1.2 + 0.3 * (time * 2.0 + luck * TAU).sin()),
            );
        }
    }
}

fn nests(world: &World, time: f32, list: &DrawList) {
    const LIGHT: f32 = 130.0;
    for pack in &world.packs {
        let at = list.project(pack.nest);
        if is_visible(at, LIGHT) {
            let pose = Pose { at, facing: Vec2::from_angle(pack.nest.x) * 2.6, stride: time };
            let pulse = 1.0 + 0.25 * (time * if pack.roused { 9.0 } else { 2.0 }).sin();
            list.push(Layer::Scenery, Draw::Figure { model: models::NEST, pose });
            list.light(at, LIGHT, rgb(0xd03880) * pulse);
            list.glow(at, 16.0, rgb(0xff4080) * pulse);
        }
    }
}

fn shots(world: &World, list: &DrawList) {
    for bullet in &world.bullets {
        let at = list.project(bullet.position);
        list.streak(at, at - bullet.velocity * 0.3, 3.5, rgb(0xffa848) * 1.4);
        list.light(at, 40.0, rgb(0x281808));
    }
    for bolt in &world.bolts {
        let at = list.project(bolt.position);
        list.streak(at, at - bolt.velocity * 0.7, 9.0, rgb(0x30a020));
        list.glow(at, 7.0, rgb(0xd0ff90) * 1.4);
        list.light(at, 36.0, rgb(0x206010));
    }
}

fn supply(pickup: &Pickup, time: f32, list: &DrawList) {
    let (sign, colour) = match pickup.supply {
        Supply::Medkit => ('+', rgb(0x50ff90)),
        Supply::Barrels => ('W', rgb(0xffd050)),
        Supply::Nova => ('*', rgb(0x70c0ff)),
    };
    let at = list.project(pickup.position) + Vec2::Y * (time * 4.0).sin() * 2.0;
    let colour = colour * pickup.life.min(1.0);
    let badge = Draw::Stain { centre: at, radius: 14.0, colour: rgb(0x101820), opacity: 0.9 };
    list.push(Layer::Actors, badge);
    list.push(Layer::Actors, Draw::Letter { corner: at - 7.0, letter: sign, size: 2.0, colour });
    list.ring(at, 13.0, 3.0, colour);
    list.light(at, 70.0, colour);
}

fn player(player: &Player, time: f32, list: &DrawList) {
    let at = list.project(player.position);
    let stride = if player.velocity.length() > 1.0 { time * 3.5 } else { 0.0 };
    let pose = Pose { at, facing: player.aim * 1.5, stride };
    list.push(Layer::Actors, Draw::Figure { model: models::PLAYER, pose });
    list.light(at + player.aim * 40.0, SIZE.y / 2.0, rgb(0xb0a070));
    list.streak(
        at - player.aim * 11.0,
        at - player.aim * 11.0 - player.velocity,
        6.0,
        rgb(0x2890ff),
    );
    list.ring(at, 19.0, 3.0, rgb(0x50c8ff) * (0.3 + player.shield * 2.5));
}

fn boss(boss: &Boss, prey: Vec2, time: f32, list: &DrawList) {
    let at = list.project(boss.position);
    let facing = (prey - boss.position).normalize_or(Vec2::X) * 3.4 * boss.size;
    let pose = Pose { at, facing, stride: time * 2.5 };
    list.push(Layer::Actors, Draw::Figure { model: models::BROODMOTHER, pose });
    list.light(at, 190.0, rgb(0xd07080) * boss.size);
    for eye in [Vec2::new(10.2, 1.6), Vec2::new(10.2, -1.6)] {
        list.glow(at + facing.rotate(eye), 11.0, rgb(0xff9020));
    }
    if boss.armoured {
        list.ring(at, 72.0 * boss.size, 9.0, rgb(0xb070ff));
    }
}

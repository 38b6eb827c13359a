//! The whole map, in a corner of the picture.

use super::hud::{self, BLUE, GREY, MARGIN, PINK, WHITE};
use crate::render::{Draw, DrawList, Layer, SIZE, rgb};
use crate::sim::{Camera, Orders, Terrain, World};
use glam::Vec2;

const SIDE: f32 = Terrain::SIDE as f32 / 2.0;
/// More would hide the map.
const MAX_DOTS: usize = 1500;

pub fn record(world: &World, list: &DrawList) {
    let frame = Vec2::splat(SIDE + 8.0);
    hud::panel(Layer::Map, SIZE - MARGIN - frame, frame, list);
    let corner = SIZE - MARGIN - 4.0 - SIDE;
    list.push(Layer::Map, Draw::Map { centre: corner + SIDE / 2.0 });
    let mark = |place: Vec2, side: f32, colour| {
        list.fill(Layer::Map, corner + (place - side) / 2.0, Vec2::splat(side), colour, 1.0);
    };

    for bug in world.bugs.iter().step_by(world.bugs.len() / MAX_DOTS + 1).flatten() {
        let orders = bug.body.pack.map(|pack| world.packs[usize::from(pack)].orders);
        let is_calm = matches!(orders, Some(Orders::Graze | Orders::Retreat));
        mark(bug.body.position, 1.0, rgb(if is_calm { 0x70402e } else { 0xff7a3c }));
    }
    let view = (world.camera.centre - Camera::VIEW / 2.0) / 2.0;
    list.outline(Layer::Map, corner + view, Camera::VIEW / 2.0, GREY);
    world.pickups.iter().for_each(|pickup| mark(pickup.position, 2.0, WHITE));
    world.boss.iter().for_each(|boss| mark(boss.position, 5.0, PINK));
    mark(world.player.position, 3.0, BLUE);
}

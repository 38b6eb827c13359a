//! Packs: the bugs of one nest, which share a plan.

use super::{Scene, Terrain};
use glam::Vec2;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const NESTS_PER_SIDE: usize = 8;
pub const PACKS: usize = NESTS_PER_SIDE * NESTS_PER_SIDE;
/// How far from its nest a pack hatches and grazes.
pub(super) const TERRITORY: f32 = 14.0;

pub(super) fn nest(pack: usize) -> Vec2 {
    let cell = Vec2::new((pack % NESTS_PER_SIDE) as f32, (pack / NESTS_PER_SIDE) as f32);
    (cell + 0.5) * Terrain::SIDE as f32 / NESTS_PER_SIDE as f32
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Orders {
    Graze,
    /// Close in, veering to one side by `flank`, from -1 to 1.
    Hunt {
        flank: f32,
    },
    /// Run home to breed.
    Retreat,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pack {
    pub nest: Vec2,
    pub orders: Orders,
    /// Sent after the player by a wave.
    pub roused: bool,
    /// Its bugs' numbers. Neighbours in the world are then neighbours in memory.
    pub(super) members: Range<usize>,
}

impl Pack {
    /// Takes a census of pack number `index`, and decides what it does next.
    pub fn plan(index: usize, scene: &Scene) -> Orders {
        let (pack, player) = (&scene.packs[index], &scene.player);
        let members = scene.crowd.positions()[pack.members.clone()].iter().flatten();
        let (count, sum) = members.fold((0, Vec2::ZERO), |(n, sum), at| (n + 1, sum + at));
        if count == 0 {
            return Orders::Graze;
        }
        let strength = count as f32 / pack.members.len() as f32;
        let courage_needed = if pack.orders == Orders::Retreat { 0.8 } else { 0.4 };
        let trespassing = player.position.distance(pack.nest) < TERRITORY;

        if strength < courage_needed {
            Orders::Retreat
        } else if pack.roused || trespassing {
            // The nearer the pack is to the line of fire, the harder it veers out of it.
            let bearing = (sum / count as f32 - player.position).normalize_or_zero();
            let exposure = player.aim.dot(bearing).max(0.0);
            Orders::Hunt { flank: -player.aim.perp_dot(bearing).signum() * exposure }
        } else {
            Orders::Graze
        }
    }
}

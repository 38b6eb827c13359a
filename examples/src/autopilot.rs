//! A stand-in for a person: it looks at the world and works the same controls.

use crate::sim::{Input, Terrain, World, unit_vector};
use glam::Vec2;

/// How far away a bug or bolt starts to be a worry.
const WARY: f32 = 6.0;
const GUN_RANGE: f32 = 24.0;

/// The controls for the next frame. They depend on the world alone.
pub fn autopilot(world: &World) -> Input {
    let me = world.player.position;
    let bugs = world.bugs.iter().flatten().map(|bug| bug.body.position - me);
    let in_range: Vec<Vec2> =
        bugs.filter(|to| to.length_squared() < GUN_RANGE * GUN_RANGE).collect();
    let bolts = world.bolts.iter().map(|bolt| bolt.position + bolt.velocity * 0.2 - me);
    let boss = world.boss.map(|boss| boss.position + boss.velocity * 0.2 - me);

    let threats = in_range.iter().copied().chain(bolts).chain(boss);
    let fear: Vec2 =
        threats.filter(|to| to.length() < WARY).map(|to| -to / to.length_squared().max(0.25)).sum();
    let greed = match nearest(world.pickups.iter().map(|pickup| pickup.position - me)) {
        Some(pickup) => pickup.normalize_or_zero() * 1.5,
        None => patrol(me),
    };

    let bug = nearest(in_range.iter().copied());
    let target = match (bug, boss) {
        (Some(bug), Some(_)) if bug.length() < 2.0 => Some(bug),
        _ => boss.or(bug),
    };
    Input {
        walk: around_rocks(&world.terrain, me, greed + fear.clamp_length_max(1.4)),
        aim: target.unwrap_or_default(),
        fire: target.is_some(),
        dash: bug.is_some_and(|bug| bug.length() < 1.3),
    }
}

fn nearest(offsets: impl Iterator<Item = Vec2>) -> Option<Vec2> {
    offsets.min_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))
}

/// Laps of the landing site.
fn patrol(me: Vec2) -> Vec2 {
    let (inwards, distance) = (Terrain::CENTRE - me).normalize_and_length();
    (inwards.perp() + inwards * (distance - 20.0) / 20.0) * 0.6
}

/// The heading nearest to `wish` that has open ground ahead.
fn around_rocks(terrain: &Terrain, me: Vec2, wish: Vec2) -> Vec2 {
    let is_clear = |heading: &Vec2| {
        [0.7, 1.5].iter().all(|ahead| terrain.is_open(me + heading.normalize_or_zero() * ahead))
    };
    [0.0, 0.6, -0.6, 1.2, -1.2, 1.8, -1.8, 2.4, -2.4]
        .into_iter()
        .map(|turn| unit_vector(turn).rotate(wish))
        .find(is_clear)
        .unwrap_or(-wish)
}

//! The bugs: thousands on the map, of which the camera sees some.

use super::is_visible;
use crate::render::{Draw, DrawList, Layer, Pose, rgb};
use crate::sim::{Body, Stance, World};
use framebeat::prelude::*;
use glam::Vec2;

/// How far from its centre a bug, or the light that it gives off, can be seen. In pixels.
pub const REACH: f32 = 32.0;

/// Culls the swarm on every free thread. Each pushes the bugs that it finds in view.
pub fn record(world: &World, time: f32, list: &DrawList) {
    parallel::for_each(&world.bugs, |id, bug| {
        let Some(bug) = bug else { return };
        let at = list.project(bug.body.position);
        if is_visible(at, REACH) {
            record_bug(id, &bug.body, at, world, time, list);
        }
    });
}

fn record_bug(id: usize, body: &Body, at: Vec2, world: &World, time: f32, list: &DrawList) {
    let pose = if body.velocity == Vec2::ZERO {
        Pose {
            at,
            facing: (world.player.position - body.position).normalize_or(Vec2::X),
            stride: 0.0,
        }
    } else {
        let stride = time * 5.0 + (id % 16) as f32 / 16.0;
        Pose { at, facing: body.velocity.normalize_or(Vec2::X), stride }
    };
    // With its number in the key, the picture is the same whichever thread found the bug.
    list.push(Layer::Swarm.rank(id), Draw::Bug { species: body.species, pose });

    match body.stance {
        Stance::WindingUp => {
            list.glow(at + pose.facing * 5.0, 8.0, rgb(0xff5040));
            list.light(at, REACH, rgb(0xb03020));
        }
        Stance::Lunging => list.streak(at, at - pose.facing * 22.0, 9.0, rgb(0x5030a0)),
        Stance::Prowling | Stance::Recovering => {}
    }
}

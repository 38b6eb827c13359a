//! The state of the game and its rules: plain data and plain functions, with no task in sight.
//!
//! Distances are in tiles, times in seconds, and `y` points down.

mod boss;
mod bug;
mod camera;
mod combat;
mod crowd;
mod event;
mod flow;
mod pack;
mod pickup;
mod player;
mod scene;
mod terrain;
mod world;

pub use boss::{Boss, Tactic};
pub use bug::{Body, Bug, Species, Stance};
pub use camera::Camera;
pub use combat::{Bolt, Bullet};
pub use crowd::Crowd;
pub use event::{Event, Sound};
pub use flow::{FlowField, Search};
pub use pack::{Orders, PACKS, Pack};
pub use pickup::{Pickup, Supply};
pub use player::{Input, Player};
pub use scene::Scene;
pub use terrain::Terrain;
pub use world::{Chapter, Outcome, World};

use glam::Vec2;
use rand::RngExt;
use std::f32::consts::TAU;

/// A generator whose state is plain data and whose output is the same on every platform.
pub type Rng = rand_pcg::Pcg32;

/// `Vec2::from_angle`, but with the same bits on every platform.
pub fn unit_vector(angle: f32) -> Vec2 {
    Vec2::new(libm::cosf(angle), libm::sinf(angle))
}

fn random_direction(rng: &mut Rng) -> Vec2 {
    unit_vector(rng.random_range(0.0..TAU))
}

/// `count` evenly spaced unit vectors, the first at the angle `first`.
fn compass(count: u32, first: f32) -> impl Iterator<Item = Vec2> {
    (0..count).map(move |n| unit_vector(first + TAU * n as f32 / count as f32))
}

/// Moves `from` towards `to`, closing the gap at about `rate` times a second.
fn ease(from: Vec2, to: Vec2, rate: f32, dt: f32) -> Vec2 {
    from.lerp(to, (rate * dt).min(1.0))
}

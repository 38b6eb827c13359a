//! The player, and the one value through which anything controls them.

use super::{Bullet, Terrain, ease, unit_vector};
use glam::Vec2;
use serde::{Deserialize, Serialize};

const SPEED: f32 = 10.0;
const DASH_SPEED: f32 = 38.0;
const RELOAD: f32 = 0.06;
/// Seconds of safety after a hit, and during a dash.
const MERCY: f32 = 0.3;

/// The controls, as they stand for one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Where to walk. Anything longer than 1 counts as 1.
    pub walk: Vec2,
    /// Where to point the gun. Zero leaves it where it is.
    pub aim: Vec2,
    pub fire: bool,
    pub dash: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Player {
    pub position: Vec2,
    pub velocity: Vec2,
    /// A unit vector.
    pub aim: Vec2,
    pub health: f32,
    /// Bullets in each volley.
    pub barrels: u32,
    /// Seconds left in which nothing hurts.
    pub shield: f32,
    /// Seconds until the next dash.
    pub recharge: f32,
    reload: f32,
}

impl Player {
    pub const RADIUS: f32 = 0.5;
    pub const MAX_HEALTH: f32 = 100.0;
    pub const MAX_BARRELS: u32 = 9;
    pub const DASH_RECHARGE: f32 = 1.2;

    pub fn new(position: Vec2) -> Self {
        Self {
            position,
            velocity: Vec2::ZERO,
            aim: Vec2::X,
            health: Self::MAX_HEALTH,
            barrels: 3,
            shield: 0.0,
            recharge: 0.0,
            reload: 0.0,
        }
    }

    pub fn is_alive(&self) -> bool {
        self.health > 0.0
    }

    pub fn walk(&mut self, input: Input, terrain: &Terrain, dt: f32) {
        let walk = if self.is_alive() { input.walk.clamp_length_max(1.0) } else { Vec2::ZERO };
        self.shield = (self.shield - dt).max(0.0);
        self.recharge = (self.recharge - dt).max(0.0);
        if input.dash && self.recharge == 0.0 && walk != Vec2::ZERO {
            self.velocity = walk.normalize_or_zero() * DASH_SPEED;
            (self.shield, self.recharge) = (MERCY, Self::DASH_RECHARGE);
        }
        self.velocity = ease(self.velocity, walk * SPEED, 9.0, dt);
        self.position = terrain.slide(self.position, self.velocity * dt);
    }

    /// Turns the gun, and returns the bullets that leave it in this frame.
    pub fn shoot(&mut self, input: Input, dt: f32) -> Vec<Bullet> {
        self.aim = input.aim.normalize_or(self.aim);
        self.reload = (self.reload - dt).max(0.0);
        if !input.fire || self.reload > 0.0 || !self.is_alive() {
            return Vec::new();
        }
        self.reload = RELOAD;
        let middle = (self.barrels - 1) as f32 / 2.0;
        (0..self.barrels)
            .map(|barrel| unit_vector((barrel as f32 - middle) * 0.09).rotate(self.aim))
            .map(|direction| Bullet::new(self.position, direction))
            .collect()
    }

    /// Returns whether the blow landed.
    pub(super) fn hurt(&mut self, damage: f32) -> bool {
        let lands = self.shield == 0.0 && self.is_alive();
        if lands {
            (self.health, self.shield) = ((self.health - damage).max(0.0), MERCY);
        }
        lands
    }
}

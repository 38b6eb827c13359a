//! The part of the map that is on screen.

use super::{Player, Terrain, ease};
use glam::Vec2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Camera {
    pub centre: Vec2,
    /// How hard the picture should shake, from 0 to 1. It dies away by itself.
    pub shake: f32,
}

impl Camera {
    /// The width and height of the view, in tiles.
    pub const VIEW: Vec2 = Vec2::new(64.0, 36.0);

    /// Trails a point a little ahead of the gun, and never looks past the edge of the map.
    pub fn follow(&mut self, player: &Player, dt: f32) {
        let margin = Self::VIEW / 2.0;
        let goal =
            (player.position + player.aim * 3.0).clamp(margin, Terrain::SIDE as f32 - margin);
        self.centre = ease(self.centre, goal, 5.0, dt);
        self.shake = (self.shake - 2.0 * dt).max(0.0);
    }

    pub fn sees(&self, point: Vec2) -> bool {
        (point - self.centre).abs().cmple(Self::VIEW / 2.0).all()
    }

    pub fn jolt(&mut self, strength: f32) {
        self.shake = self.shake.max(strength);
    }
}

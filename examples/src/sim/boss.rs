//! The Broodmother's body and weapons. Her script decides when she uses them.

use super::{Bolt, Event, Sound, World, compass, ease, random_direction};
use glam::Vec2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tactic {
    Hover,
    /// Circle the player at this distance.
    Circle(f32),
    /// Fly straight along this unit vector.
    Ram(Vec2),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Boss {
    pub position: Vec2,
    pub velocity: Vec2,
    pub tactic: Tactic,
    /// From 1, unhurt, to 0, dead.
    pub health: f32,
    /// Bullets do nothing while this is set.
    pub armoured: bool,
    /// From 0, underground, to 1, in full view.
    pub size: f32,
    /// Hits that it takes to kill her.
    toughness: f32,
}

impl Boss {
    pub const RADIUS: f32 = 2.5;

    /// She has wings, so rock is nothing to her.
    pub(super) fn fly(&mut self, player: Vec2, dt: f32) {
        let (direction, distance) = (player - self.position).normalize_and_length();
        let velocity = match self.tactic {
            Tactic::Hover => Vec2::ZERO,
            Tactic::Circle(radius) => (direction * (distance - radius) * 3.0
                + direction.perp() * 5.0)
                .clamp_length_max(18.0),
            Tactic::Ram(heading) => heading * 28.0,
        };
        self.velocity = ease(self.velocity, velocity, 8.0, dt);
        self.position += self.velocity * dt;
    }

    pub(super) fn hurt(&mut self, hits: f32) {
        if !self.armoured {
            self.health = (self.health - hits / self.toughness).max(0.0);
        }
    }
}

impl World {
    /// Places the boss, still underground, near the player. Each round makes her tougher.
    pub fn wake_boss(&mut self) {
        self.boss = Some(Boss {
            position: self.player.position + random_direction(&mut self.rng) * 12.0,
            velocity: Vec2::ZERO,
            tactic: Tactic::Hover,
            health: 1.0,
            armoured: true,
            size: 0.0,
            toughness: 250.0 + 50.0 * self.round as f32,
        });
    }

    /// # Panics
    /// Outside the boss fight.
    pub fn boss_mut(&mut self) -> &mut Boss {
        self.boss.as_mut().expect("the boss is awake")
    }

    pub fn boss_health(&self) -> f32 {
        self.boss.map_or(0.0, |boss| boss.health)
    }

    /// The unit vector from the boss to the player.
    pub fn boss_aim(&mut self) -> Vec2 {
        (self.player.position - self.boss_mut().position).normalize_or(Vec2::X)
    }

    pub fn boss_roars(&mut self) {
        let position = self.boss_mut().position;
        self.camera.jolt(0.8);
        self.events.push(Event::Sound(Sound::Roar, position));
    }

    /// Fires `count` bolts all round, the first at the angle `first`.
    pub fn boss_fires_ring(&mut self, count: u32, first: f32) {
        let centre = self.boss_mut().position;
        self.bolts.extend(compass(count, first).map(|d| Bolt::new(centre + d * Boss::RADIUS, d)));
    }
}

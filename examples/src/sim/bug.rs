//! One member of the swarm, and the ways in which it can move.

use super::{Orders, Rng, Scene, ease, pack::TERRITORY, random_direction};
use glam::Vec2;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Species {
    Drone,
    Charger,
    Spitter,
}

impl Species {
    pub(super) fn random(rng: &mut Rng) -> Self {
        match rng.random_range(0..100u32) {
            0..2 => Self::Spitter,
            2..8 => Self::Charger,
            _ => Self::Drone,
        }
    }

    fn health(self) -> f32 {
        match self {
            Self::Drone => 1.0,
            Self::Charger => 3.0,
            Self::Spitter => 2.0,
        }
    }

    fn speed(self) -> f32 {
        match self {
            Self::Drone => 8.0,
            Self::Charger => 6.5,
            Self::Spitter => 5.5,
        }
    }
}

/// What a bug is up to, which also tells how far through its behaviour it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stance {
    Prowling,
    WindingUp,
    Lunging,
    Recovering,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bug {
    /// Only the rules of combat change this.
    pub health: f32,
    /// Only the bug's own behaviour changes this.
    pub body: Body,
}

impl Bug {
    pub const RADIUS: f32 = 0.35;

    pub(super) fn new(species: Species, position: Vec2, pack: Option<u8>, rng: &mut Rng) -> Self {
        let body = Body {
            species,
            stance: Stance::Prowling,
            position,
            velocity: Vec2::ZERO,
            pack,
            whim: random_direction(rng),
            rng: Rng::from_rng(rng),
        };
        Self { health: species.health(), body }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Body {
    pub species: Species,
    pub stance: Stance,
    pub position: Vec2,
    pub velocity: Vec2,
    /// `None` for a summoned bug, which hunts until it dies.
    pub pack: Option<u8>,
    /// Where it would go if left alone.
    whim: Vec2,
    /// A generator of its own, because a shared one would be drawn from in no fixed order.
    rng: Rng,
}

impl Body {
    pub fn to_player(&self, scene: &Scene) -> Vec2 {
        scene.player.position - self.position
    }

    /// The unit vector towards the player.
    pub fn aim(&self, scene: &Scene) -> Vec2 {
        self.to_player(scene).normalize_or(Vec2::X)
    }

    pub fn stand(&mut self, stance: Stance) {
        (self.stance, self.velocity) = (stance, Vec2::ZERO);
    }

    pub fn lunge(&mut self, velocity: Vec2) {
        (self.stance, self.velocity) = (Stance::Lunging, velocity);
    }

    /// Does as its pack has planned.
    pub fn follow_orders(&mut self, scene: &Scene, dt: f32) {
        if self.rng.random::<f32>() < dt {
            self.whim = random_direction(&mut self.rng);
        }
        let pack = self.pack.map(|pack| &scene.packs[usize::from(pack)]);
        let home = pack.map_or(Vec2::ZERO, |pack| pack.nest - self.position);
        let heading = match pack.map_or(Orders::Hunt { flank: 0.0 }, |pack| pack.orders) {
            Orders::Hunt { flank } => self.stalk(scene, flank) + self.whim * 0.2,
            _ if home.length() < TERRITORY => self.whim * 0.25,
            Orders::Graze => (home.normalize() + self.whim) * 0.4,
            Orders::Retreat => home.normalize() + self.whim * 0.5,
        };
        self.steer(heading, scene, dt);
    }

    pub fn back_away(&mut self, scene: &Scene, dt: f32) {
        self.steer(-self.to_player(scene).normalize_or_zero(), scene, dt);
    }

    /// Keeps going as it is, shoved by nobody.
    pub fn coast(&mut self, scene: &Scene, dt: f32) {
        self.position = scene.terrain.slide(self.position, self.velocity * dt);
    }

    fn stalk(&self, scene: &Scene, flank: f32) -> Vec2 {
        let to_player = self.to_player(scene);
        // The flow field leads to where the player was a moment ago; from close by, sight is better.
        match scene.flow.heading(self.position) {
            Some(path) if to_player.length() > 7.0 => path + path.perp() * flank * 0.7,
            _ => to_player.normalize_or_zero(),
        }
    }

    fn steer(&mut self, heading: Vec2, scene: &Scene, dt: f32) {
        let wish = heading + scene.crowd.shove(self.position) * 0.25;
        let velocity = wish.clamp_length_max(1.0) * self.species.speed();
        self.velocity = ease(self.velocity, velocity, 6.0, dt);
        self.coast(scene, dt);
    }
}

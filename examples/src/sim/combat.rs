//! Projectiles, and who gets hurt by what.

use super::{Boss, Bug, Crowd, Event, Player, Sound, World};
use glam::Vec2;
use serde::{Deserialize, Serialize};

const BITE_DAMAGE: f32 = 3.0;
const BOLT_DAMAGE: f32 = 5.0;
const TRAMPLE_DAMAGE: f32 = 12.0;

/// The player's projectile.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bullet {
    pub position: Vec2,
    pub velocity: Vec2,
    life: f32,
    /// How many more bugs it can pass through.
    pierce: u32,
}

impl Bullet {
    pub const RADIUS: f32 = 0.25;

    pub(super) fn new(position: Vec2, direction: Vec2) -> Self {
        Self { position, velocity: direction * 45.0, life: 0.6, pierce: 3 }
    }
}

/// An enemy's projectile: slow enough to dodge.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bolt {
    pub position: Vec2,
    pub velocity: Vec2,
    life: f32,
}

impl Bolt {
    pub const RADIUS: f32 = 0.3;

    pub fn new(position: Vec2, direction: Vec2) -> Self {
        Self { position, velocity: direction * 12.0, life: 2.5 }
    }
}

impl World {
    /// Applies one frame of the rules, once everyone has moved. `crowd` is where the bugs now are.
    pub fn resolve(&mut self, crowd: &Crowd, dt: f32) {
        let enemy_dt = dt * self.enemy_time_scale;
        if let Some(boss) = &mut self.boss {
            boss.fly(self.player.position, enemy_dt);
        }
        let mut bullets = std::mem::take(&mut self.bullets);
        bullets.retain_mut(|bullet| self.fly_bullet(bullet, crowd, dt));
        self.bullets = bullets;

        let mut bolts = std::mem::take(&mut self.bolts);
        bolts.retain_mut(|bolt| self.fly_bolt(bolt, enemy_dt));
        self.bolts = bolts;

        self.collect_pickups(crowd, dt);
        self.maul_player(crowd);
    }

    pub fn fire(&mut self, volley: Vec<Bullet>) {
        if !volley.is_empty() {
            self.events.push(Event::Sound(Sound::Shot, self.player.position));
            self.bullets.extend(volley);
        }
    }

    /// The noise and shake of an explosion.
    pub fn blast(&mut self, centre: Vec2) {
        self.camera.jolt(1.0);
        self.events.push(Event::Sound(Sound::Blast, centre));
    }

    /// Returns whether the bullet flies on.
    fn fly_bullet(&mut self, bullet: &mut Bullet, crowd: &Crowd, dt: f32) -> bool {
        bullet.position += bullet.velocity * dt;
        bullet.life -= dt;
        if let Some(boss) = &mut self.boss
            && boss.position.distance(bullet.position) < Boss::RADIUS
        {
            boss.hurt(1.0);
            return false;
        }
        for (id, _) in crowd.within(bullet.position, Bullet::RADIUS + Bug::RADIUS) {
            if bullet.pierce > 0 && self.wound(id, 1.0) {
                bullet.pierce -= 1;
            }
        }
        bullet.pierce > 0 && bullet.life > 0.0 && self.terrain.is_open(bullet.position)
    }

    /// Returns whether the bolt flies on.
    fn fly_bolt(&mut self, bolt: &mut Bolt, dt: f32) -> bool {
        bolt.position += bolt.velocity * dt;
        bolt.life -= dt;
        if bolt.position.distance(self.player.position) < Bolt::RADIUS + Player::RADIUS {
            self.hurt_player(BOLT_DAMAGE);
            return false;
        }
        bolt.life > 0.0 && self.terrain.is_open(bolt.position)
    }

    fn maul_player(&mut self, crowd: &Crowd) {
        let player = self.player.position;
        if self.boss.is_some_and(|boss| boss.position.distance(player) < Boss::RADIUS) {
            self.hurt_player(TRAMPLE_DAMAGE);
        }
        let mut touching = crowd.within(player, Player::RADIUS + Bug::RADIUS);
        if touching.any(|(id, _)| self.bugs[id].is_some()) {
            self.hurt_player(BITE_DAMAGE);
        }
    }

    fn hurt_player(&mut self, damage: f32) {
        if self.player.hurt(damage) {
            self.camera.jolt(0.4);
            self.events.push(Event::Sound(Sound::Hurt, self.player.position));
        }
    }

    /// Returns whether the bug was still there to be hit.
    pub(super) fn wound(&mut self, id: usize, damage: f32) -> bool {
        let Some(bug) = &mut self.bugs[id] else { return false };
        bug.health -= damage;
        if bug.health <= 0.0 {
            self.events.push(Event::Sound(Sound::Squish, bug.body.position));
            self.bugs[id] = None;
            self.kills += 1;
        }
        true
    }
}

//! Supplies that lie on the ground until the player walks over them.

use super::{Crowd, Event, Player, Sound, World};
use glam::Vec2;
use serde::{Deserialize, Serialize};

const REACH: f32 = 1.6;
const LIFETIME: f32 = 12.0;
const NOVA_RADIUS: f32 = 14.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Supply {
    Medkit,
    /// Two more bullets in each volley.
    Barrels,
    /// Kills every bug, and clears every bolt, around the player.
    Nova,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pickup {
    pub supply: Supply,
    pub position: Vec2,
    /// Seconds until it fades.
    pub life: f32,
}

impl World {
    /// Drops a supply a short run from the player.
    pub fn drop_supply(&mut self, supply: Supply) {
        let position = self.terrain.spot_near(self.player.position, 8.0, &mut self.rng);
        self.pickups.push(Pickup { supply, position, life: LIFETIME });
    }

    pub(super) fn collect_pickups(&mut self, crowd: &Crowd, dt: f32) {
        for mut pickup in std::mem::take(&mut self.pickups) {
            pickup.life -= dt;
            if self.player.is_alive() && pickup.position.distance(self.player.position) < REACH {
                self.events.push(Event::Sound(Sound::Pickup, pickup.position));
                self.apply(pickup.supply, crowd);
            } else if pickup.life > 0.0 {
                self.pickups.push(pickup);
            }
        }
    }

    fn apply(&mut self, supply: Supply, crowd: &Crowd) {
        let player = &mut self.player;
        match supply {
            Supply::Medkit => player.health = (player.health + 30.0).min(Player::MAX_HEALTH),
            Supply::Barrels => player.barrels = (player.barrels + 2).min(Player::MAX_BARRELS),
            Supply::Nova => {
                let centre = player.position;
                for (id, _) in crowd.within(centre, NOVA_RADIUS) {
                    self.wound(id, f32::INFINITY);
                }
                self.bolts.retain(|bolt| bolt.position.distance(centre) > NOVA_RADIUS);
                self.blast(centre);
            }
        }
    }
}

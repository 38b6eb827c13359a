//! What the bugs and the packs read, on any thread, in place of the world.

use super::{Crowd, FlowField, Pack, Player, Terrain, World};
use std::sync::Arc;

/// The world as the last frame left it. Nothing changes it, so the order in which its readers run
/// makes no difference.
pub struct Scene {
    pub terrain: Arc<Terrain>,
    pub flow: Arc<FlowField>,
    pub player: Player,
    pub packs: Vec<Pack>,
    pub crowd: Arc<Crowd>,
}

impl Scene {
    pub fn new(world: &World, crowd: Arc<Crowd>) -> Self {
        Self {
            terrain: world.terrain.clone(),
            flow: world.flow.clone(),
            player: world.player,
            packs: world.packs.clone(),
            crowd,
        }
    }
}

//! A bug, as its own task sees it.

use crate::sim::{Body, Bolt, Scene, Stance};
use arc_swap::ArcSwap;
use framebeat::prelude::*;
use glam::Vec2;
use parking_lot::Mutex;
use std::sync::Arc;

/// What one agent has done, for the frame thread to collect. They never want it in the same phase.
pub(super) struct Slot {
    pub body: Body,
    pub spat: Option<Bolt>,
}

/// The verbs of a bug's script.
pub struct Agent {
    /// Reading an `ArcSwap` writes to no shared cache line, unlike a lock or a reference count.
    pub(super) scene: Arc<ArcSwap<Scene>>,
    pub(super) slot: Arc<Mutex<Slot>>,
}

impl Agent {
    /// Makes the same move every frame, for ever.
    pub async fn keep(&mut self, moving: impl Fn(&mut Body, &Scene, f32)) {
        loop {
            self.step(&moving).await;
        }
    }

    /// Goes with the pack until the player is no further away than `range`.
    pub async fn prowl_to_within(&mut self, range: f32) {
        self.slot.lock().body.stance = Stance::Prowling;
        let prowl = |body: &mut Body, scene: &Scene, dt| {
            body.follow_orders(scene, dt);
            body.to_player(scene).length()
        };
        while self.step(prowl).await > range {}
    }

    /// The unit vector towards the player.
    pub fn aim(&self) -> Vec2 {
        self.slot.lock().body.to_player(&self.scene.load()).normalize_or(Vec2::X)
    }

    pub fn stand(&self, stance: Stance) {
        let body = &mut self.slot.lock().body;
        (body.stance, body.velocity) = (stance, Vec2::ZERO);
    }

    pub fn lunge(&self, velocity: Vec2) {
        let body = &mut self.slot.lock().body;
        (body.stance, body.velocity) = (Stance::Lunging, velocity);
    }

    pub fn spit(&self, direction: Vec2) {
        let mut slot = self.slot.lock();
        slot.spat = Some(Bolt::new(slot.body.position, direction));
    }

    async fn step<R>(&mut self, moving: impl FnOnce(&mut Body, &Scene, f32) -> R) -> R {
        let dt = next_frame().await.dt().as_secs_f32();
        moving(&mut self.slot.lock().body, &self.scene.load(), dt)
    }
}

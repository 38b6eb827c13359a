//! Keeps one task for each living bug.

use super::agent::{Agent, Slot};
use crate::script::bugs;
use crate::sim::{Body, Crowd, Scene, Species, World};
use arc_swap::ArcSwap;
use framebeat::prelude::*;
use parking_lot::Mutex;
use std::sync::Arc;

struct Mind {
    slot: Arc<Mutex<Slot>>,
    /// Dropping it cancels the bug's task.
    _behaviour: Group,
}

pub(super) struct Swarm {
    enemies: GroupHandle,
    scene: Arc<ArcSwap<Scene>>,
    /// By bug number.
    minds: Vec<Option<Mind>>,
    time_scale: f32,
}

impl Swarm {
    pub fn new(world: &World, enemies: GroupHandle) -> Self {
        let scene = Arc::new(ArcSwap::from_pointee(Scene::new(world, Crowd::of(&world.bugs))));
        let mut swarm = Self { enemies, scene, minds: Vec::new(), time_scale: 1.0 };
        swarm.match_tasks_to(world);
        swarm
    }

    pub fn scene(&self) -> Arc<Scene> {
        self.scene.load_full()
    }

    /// Copies what the bugs have done into the world.
    pub fn collect(&self, world: &mut World) {
        for (mind, bug) in self.minds.iter().zip(&mut world.bugs) {
            if let (Some(mind), Some(bug)) = (mind, bug) {
                let mut slot = mind.slot.lock();
                bug.body.clone_from(&slot.body);
                world.bolts.extend(slot.spat.take());
            }
        }
    }

    /// Sets up the bugs' next frame.
    pub fn brief(&mut self, world: &World, crowd: Crowd) {
        self.scene.store(Arc::new(Scene::new(world, crowd)));
        self.match_tasks_to(world);
    }

    fn match_tasks_to(&mut self, world: &World) {
        if self.time_scale != world.enemy_time_scale {
            self.time_scale = world.enemy_time_scale;
            self.enemies.set_time_scale(self.time_scale.into());
        }
        self.minds.resize_with(world.bugs.len(), || None);
        for (id, bug) in world.bugs.iter().enumerate() {
            match (bug, &self.minds[id]) {
                (Some(bug), None) => self.minds[id] = Some(self.animate(&bug.body)),
                (None, Some(_)) => self.minds[id] = None,
                _ => {}
            }
        }
    }

    fn animate(&self, body: &Body) -> Mind {
        let slot = Arc::new(Mutex::new(Slot { body: body.clone(), spat: None }));
        let me = Agent { scene: self.scene.clone(), slot: slot.clone() };
        let behaviour = self.enemies.child();
        match body.species {
            Species::Drone => behaviour.spawn(bugs::drone(me)),
            Species::Charger => behaviour.spawn(bugs::charger(me)),
            Species::Spitter => behaviour.spawn(bugs::spitter(me)),
        };
        Mind { slot, _behaviour: behaviour }
    }
}

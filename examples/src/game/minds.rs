//! The routines of a match. With the world, they are all of its state.

use super::paths::Request;
use crate::script::bugs::{self, Swarm};
use crate::script::story;
use crate::sim::{Bug, Crowd, Scene, Species, World};
use framebeat::routine::{Owner, Routines, StepReport};
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};

/// A match between two frames.
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub world: World,
    pub minds: Minds,
}

impl Snapshot {
    /// A match that has yet to begin.
    pub fn new(seed: u64, agents: usize, exact_time: bool) -> Self {
        let world = World::new(seed, agents);
        Self { minds: Minds::new(&world, exact_time), world }
    }

    /// Whether a loaded match fits its seed and agents, so that no index in it is out of range.
    pub fn is_sound(&self, seed: u64, agents: usize) -> bool {
        self.world.is_sound(seed, agents)
            && self.minds.crowd.positions().len() <= self.world.bugs.len()
            && self.minds.time.as_secs() <= self.world.frame
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Minds {
    scripts: Routines<World>,
    enemies: Owner,
    swarm: Swarm,
    /// Where the bugs stood after their last move.
    crowd: Arc<Crowd>,
    pub(super) path: Request,
    /// The game time that has been played.
    pub(super) time: Duration,
}

impl Minds {
    fn new(world: &World, exact_time: bool) -> Self {
        let (mut scripts, mut swarm) = (Routines::new(), Swarm::new());
        scripts.set_exact_time(exact_time);
        swarm.set_exact_time(exact_time);
        let enemies = scripts.new_owner();
        scripts.start(story::rounds(enemies));
        scripts.start(story::breeding());
        let (crowd, path) = (Arc::new(Crowd::of(&world.bugs)), Request::new(world, 0));
        let mut minds = Self { scripts, enemies, swarm, crowd, path, time: Duration::ZERO };
        minds.match_routines_to(world);
        minds
    }

    /// What the bugs see in the frame that is about to begin.
    pub(super) fn scene(&self, world: &World) -> Scene {
        Scene::new(world, self.crowd.clone())
    }

    /// Gives the scripts their turn, and then the bugs theirs, on every core.
    pub(super) fn think(&mut self, world: &mut World, scene: &Scene, dt: Duration) {
        let scale = f64::from(world.enemy_time_scale);
        self.scripts.set_time_scale(self.enemies, scale);
        expect_no_panic(self.scripts.step(world, dt));

        let enemy_dt = Duration::from_nanos((dt.as_nanos() as f64 * scale).round() as u64);
        let body: fn(&mut Option<Bug>) -> Option<&mut _> = |bug| Some(&mut bug.as_mut()?.body);
        expect_no_panic(self.swarm.step_with(&mut world.bugs, body, scene, enemy_dt));
        world.bolts.extend(self.swarm.drain_emitted());
        self.time += dt;
    }

    /// Applies the rules, once everyone has moved.
    pub(super) fn settle(&mut self, world: &mut World, dt: f32) {
        self.crowd = Arc::new(Crowd::of(&world.bugs));
        world.resolve(&self.crowd, dt);
        self.match_routines_to(world);
    }

    fn match_routines_to(&mut self, world: &World) {
        for (id, bug) in world.bugs.iter().enumerate() {
            match (bug.as_ref().map(|bug| bug.body.species), self.swarm.is_running(id)) {
                (Some(Species::Drone), false) => self.swarm.start(id, bugs::drone()),
                (Some(Species::Charger), false) => self.swarm.start(id, bugs::charger()),
                (Some(Species::Spitter), false) => self.swarm.start(id, bugs::spitter()),
                (None, true) => self.swarm.forget(id),
                _ => {}
            }
        }
    }
}

/// A match that has lost a script cannot go on.
fn expect_no_panic(report: StepReport) {
    if let Some(panic) = report.panics.first() {
        panic!("{panic}");
    }
}

//! Runs the scripts and the rules on an executor.
//!
//! Given the same `dt`s and inputs, the world comes out the same on any number of threads:
//!
//! - Only tasks on the frame thread touch the world, and those step in a fixed order.
//! - Other tasks read a [`Scene`](crate::sim::Scene), which nothing changes, and write only to a
//!   place of their own. The frame thread collects from those places in a fixed order.
//! - Bugs move in `Update`. All that they depend on, their clock's speed included, changes in `Late`.
//! - Background results are adopted on a frame that is fixed in advance: see [`Lockstep`].

mod agent;
mod frames;
mod lockstep;
mod swarm;

pub use agent::Agent;
pub use frames::News;
pub use lockstep::Lockstep;

use crate::script::{story, upkeep};
use crate::sim::{Input, World};
use framebeat::prelude::*;
use std::sync::Arc;

/// Owns every task of the game. Dropping it stops them all, and leaves the world as it is.
pub struct Game {
    pub tasks: Group,
    /// Emits once a frame, when the world has settled.
    pub news: Signal<Arc<News>>,
    pub lockstep: Lockstep,
    _enemies: Group,
}

impl Game {
    /// Starts the game on the current executor. `controls` is asked for each frame's input.
    pub fn start(world: Local<World>, controls: impl FnMut(&World) -> Input + 'static) -> Self {
        let tasks = Group::new();
        let enemies = tasks.child();
        let (news, lockstep) = (Signal::new(), Lockstep::default());

        let task = |name| new_task().name(name).group(&tasks);
        task("frames").spawn_local(frames::run(world, enemies.handle(), controls, news.clone()));
        task("story").spawn_local(story::rounds(world, enemies.handle()));
        task("breeding").spawn_local(upkeep::breeding(world));
        task("path-finding").spawn_local(upkeep::path_finding(world, lockstep.clone()));

        Self { tasks, news, lockstep, _enemies: enemies }
    }
}

//! Runs the scripts and the rules on an executor.
//!
//! Given the same `dt`s and inputs, the world comes out the same on any number of threads:
//!
//! - The scripts step in a fixed order, on the frame thread.
//! - A bug reads a [`Scene`](crate::sim::Scene), which nothing changes, and writes only to its own
//!   body. What the bugs emit is merged in a fixed order.
//! - Background results are adopted on a frame that is fixed in advance: see [`Lockstep`].

mod frames;
mod lockstep;
mod minds;
mod paths;

pub use frames::News;
pub use lockstep::Lockstep;
pub use minds::{Minds, Snapshot};

use crate::sim::{Input, World};
use framebeat::prelude::*;
use std::{cell::RefCell, rc::Rc, sync::Arc};

/// Owns every task of the game. Dropping it stops them all, and leaves the world as it is.
pub struct Game {
    pub tasks: Group,
    /// Emits once a frame, when the world has settled.
    pub news: Signal<Arc<News>>,
    pub lockstep: Lockstep,
    pub state: State,
}

impl Game {
    /// Starts the game on the current executor. `controls` is asked for each frame's input.
    pub fn start(
        world: Local<World>,
        minds: Minds,
        controls: impl FnMut(&World) -> Input + 'static,
    ) -> Self {
        let (tasks, minds) = (Group::new(), Rc::new(RefCell::new(minds)));
        let (news, lockstep) = (Signal::new(), Lockstep::default());
        let frames = frames::run(world, minds.clone(), controls, news.clone());
        new_task().name("frames").group(&tasks).spawn_local(frames);

        let paths = Rc::default();
        let state =
            State { world, minds, lockstep: lockstep.clone(), tasks: tasks.handle(), paths };
        state.restart_path_finding();
        Self { tasks, news, lockstep, state }
    }
}

/// Takes snapshots of a running game, and puts them back. Use it between frames, or in `Render`.
#[derive(Clone)]
pub struct State {
    world: Local<World>,
    minds: Rc<RefCell<Minds>>,
    lockstep: Lockstep,
    tasks: GroupHandle,
    paths: Rc<RefCell<Option<Group>>>,
}

impl State {
    pub fn snapshot(&self, world: &World) -> Snapshot {
        Snapshot { world: world.clone(), minds: self.minds.borrow().clone() }
    }

    /// The window, the view and the audio go on as they are.
    pub fn restore(&self, world: &mut World, snapshot: &Snapshot) {
        world.clone_from(&snapshot.world);
        self.minds.borrow_mut().clone_from(&snapshot.minds);
        self.restart_path_finding();
    }

    fn restart_path_finding(&self) {
        let group = self.tasks.child();
        let paths = paths::run(self.world, self.minds.clone(), self.lockstep.clone());
        group.new_task().name("path-finding").spawn_local(paths);
        self.paths.replace(Some(group));
    }
}

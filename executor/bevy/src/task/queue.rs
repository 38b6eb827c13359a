//! Tasks that have been asked for, and wait for the next phase to be spawned.
//!
//! An observer that a task triggers runs inside that task. What it spawned there and then would
//! inherit the task's group, ring and clock: an enemy made by the pause menu would never pause.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use framebeat::Local;

use crate::diagnostics;

use super::TaskWorld;

type Name = Cow<'static, str>;
type Spawn = Box<dyn FnOnce(Name, TaskWorld) + Send>;

/// A mutex only because a resource must be `Sync`. It is never locked.
#[derive(Resource, Default)]
struct Queued(std::sync::Mutex<Vec<(Name, Spawn)>>);

impl Queued {
    fn tasks(&mut self) -> &mut Vec<(Name, Spawn)> {
        self.0.get_mut().expect("it is never locked")
    }

    fn take(world: &mut World) -> Vec<(Name, Spawn)> {
        std::mem::take(world.get_resource_or_init::<Self>().tasks())
    }
}

pub(super) fn push(world: &mut World, name: Name, spawn: Spawn) {
    world.get_resource_or_init::<Queued>().tasks().push((name, spawn));
}

pub(crate) fn start_queued(world: &mut World, lent: Local<World>) {
    for (name, spawn) in Queued::take(world) {
        spawn(name, TaskWorld::new(lent));
    }
}

pub(crate) fn refuse_queued(world: &mut World) {
    for (name, _) in Queued::take(world) {
        diagnostics::note_unrun(&name, 1);
    }
}

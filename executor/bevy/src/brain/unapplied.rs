//! The commands of a role's latest step, until they have been applied.
//!
//! They wait in the world, since one of them may cancel a routine whose own are still to come. Its
//! cleanup's commands must then follow those that they undo.

use std::cmp::Reverse;
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;

use super::{Role, RoutineCommands};

/// Once they are sorted, the next to be applied is the last.
#[derive(Resource)]
pub(super) struct Unapplied<R: Role>(Mutex<Vec<RoutineCommands>>, PhantomData<fn() -> R>);

impl<R: Role> Unapplied<R> {
    fn lock(&self) -> MutexGuard<'_, Vec<RoutineCommands>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn push(&self, commands: RoutineCommands) {
        self.lock().push(commands);
    }

    /// Follows the step's last `push`. Returns whether there is anything to apply.
    pub(super) fn sort(&self) -> bool {
        let mut all = self.lock();
        all.sort_unstable_by_key(|commands| Reverse(commands.entity().index()));
        !all.is_empty()
    }

    /// Puts `later` behind its entity's other commands, or gives it back if there are none.
    pub(super) fn append(&self, later: RoutineCommands) -> Option<RoutineCommands> {
        let (mut all, index) = (self.lock(), later.entity().index());
        match all.binary_search_by_key(&Reverse(index), |it| Reverse(it.entity().index())) {
            Ok(found) => all[found].append(later),
            Err(_) => return Some(later),
        }
        None
    }

    pub(super) fn apply(world: &mut World) {
        let next = |world: &World| {
            let mut all = world.get_resource::<Self>()?.lock();
            loop {
                match all.last_mut()?.take_next() {
                    Some(command) => return Some(command),
                    None => all.pop(),
                };
            }
        };
        while let Some(command) = next(world) {
            command(world);
            world.flush();
        }
    }
}

impl<R: Role> Default for Unapplied<R> {
    fn default() -> Self {
        Self(Mutex::default(), PhantomData)
    }
}

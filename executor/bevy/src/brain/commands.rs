//! What a routine does beyond its own components.

use std::collections::VecDeque;
use std::fmt;

use bevy_ecs::prelude::*;

use super::MappedEntity;

type Queued = Box<dyn FnOnce(&mut World) + Send>;

/// The commands of one routine. A [`Role`](crate::Role) lends them as `&mut RoutineCommands`.
///
/// They are applied after all brains of the role have stepped, in the order of their entities'
/// indices, so the outcome does not depend on the number of threads. An entity that a load or a
/// rollback spawns again may get another index. For such a game to play on identically, the outcome
/// must not depend on which of two entities has its commands applied first.
pub struct RoutineCommands {
    entity: Entity,
    /// Most steps queue nothing, and `None` is quicker to drop than an empty queue.
    queued: Option<VecDeque<Queued>>,
}

impl RoutineCommands {
    #[inline]
    pub(super) fn new(entity: Entity) -> Self {
        Self { entity, queued: None }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queued.is_none()
    }

    pub(super) fn take_next(&mut self) -> Option<Queued> {
        self.queued.as_mut()?.pop_front()
    }

    pub(super) fn append(&mut self, later: Self) {
        self.queued.get_or_insert_default().extend(later.queued.into_iter().flatten());
    }

    pub(super) fn apply(self, world: &mut World) {
        for command in self.queued.into_iter().flatten() {
            command(world);
            world.flush();
        }
    }

    /// The routine's own entity.
    pub fn entity(&self) -> MappedEntity {
        self.entity.into()
    }

    /// Queues any command. An error goes to bevy's error handler, as with `Commands::queue`.
    pub fn queue(&mut self, command: impl Command) {
        self.queued
            .get_or_insert_default()
            .push_back(Box::new(|world| command.handle_error().apply(world)));
    }

    /// Spawns an entity.
    pub fn spawn(&mut self, bundle: impl Bundle) {
        self.queue(|world: &mut World| _ = world.spawn(bundle));
    }

    /// Despawns an entity, if it still exists.
    pub fn despawn(&mut self, entity: impl ContainsEntity) {
        let entity = entity.entity();
        self.queue(move |world: &mut World| _ = world.try_despawn(entity));
    }

    /// Writes a message.
    pub fn write_message(&mut self, message: impl Message) {
        self.queue(|world: &mut World| _ = world.write_message(message));
    }

    /// Triggers an event.
    pub fn trigger<'a>(&mut self, event: impl Event<Trigger<'a>: Default>) {
        self.queue(bevy_ecs::system::command::trigger(event));
    }
}

impl fmt::Debug for RoutineCommands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RoutineCommands").field("entity", &self.entity).finish_non_exhaustive()
    }
}

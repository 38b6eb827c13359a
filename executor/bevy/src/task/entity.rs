//! An entity, from a task.

use std::cell::Cell;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;

use crate::error::AccessError;

use super::{Listener, TaskWorld};

/// An entity, as a task holds it. It is `Copy`, and cannot leave the main thread.
///
/// The entity may be despawned at any `await`, so each access returns a `Result`. A closure's
/// parameter says which component it wants: `me.get(|health: &Health| health.0)?`.
#[derive(Clone, Copy, Debug)]
pub struct TaskEntity {
    world: TaskWorld,
    id: Entity,
}

/// Using the entity.
impl TaskEntity {
    pub(super) fn new(world: TaskWorld, id: Entity) -> Self {
        Self { world, id }
    }

    /// The entity's id.
    pub fn id(self) -> Entity {
        self.id
    }

    /// The rest of the world.
    pub fn world(self) -> TaskWorld {
        self.world
    }

    /// Reads a component.
    #[inline]
    pub fn get<C: Component, T>(self, read: impl FnOnce(&C) -> T) -> Result<T, AccessError> {
        self.world.access(|world| self.find(world).map(read))
    }

    /// Changes a component.
    #[inline]
    pub fn get_mut<C: Component<Mutability = Mutable>, T>(
        self,
        change: impl FnOnce(&mut C) -> T,
    ) -> Result<T, AccessError> {
        self.world.access(|world| match world.get_mut::<C>(self.id) {
            Some(component) => Ok(change(component.into_inner())),
            None => Err(self.missing::<C>(world)),
        })
    }

    /// Calls `body` with the whole entity, for example to start a task that the entity owns.
    pub fn with<T>(self, body: impl FnOnce(EntityWorldMut<'_>) -> T) -> Result<T, AccessError> {
        self.world.access(|world| {
            let entity = world.get_entity_mut(self.id).or(Err(AccessError::NoEntity(self.id)))?;
            let output = body(entity);
            world.flush();
            Ok(output)
        })
    }

    /// Inserts components.
    pub fn insert(self, bundle: impl Bundle) -> Result<(), AccessError> {
        self.with(|mut entity| _ = entity.insert(bundle))
    }

    /// Removes those components of `B` that the entity has.
    pub fn remove<B: Bundle>(self) -> Result<(), AccessError> {
        self.with(|mut entity| _ = entity.remove::<B>())
    }

    /// Despawns the entity. A task that it owns goes on to its next `await`, and no further.
    pub fn despawn(self) -> Result<(), AccessError> {
        self.with(|entity| entity.despawn())
    }

    #[inline]
    fn find<C: Component>(self, world: &World) -> Result<&C, AccessError> {
        world.get(self.id).ok_or_else(|| self.missing::<C>(world))
    }

    #[cold]
    fn missing<C>(self, world: &World) -> AccessError {
        match world.get_entity(self.id) {
            Ok(_) => AccessError::no_component::<C>(self.id),
            Err(_) => AccessError::NoEntity(self.id),
        }
    }
}

/// Waiting for the entity. But for [`despawned`](Self::despawned), each wait ends with an error if
/// the entity or the component goes away.
impl TaskEntity {
    /// Plays a [`tween`](framebeat::tween) on a component: `apply` gets it with a number that goes
    /// from 0 to 1.
    pub async fn tween<C: Component<Mutability = Mutable>>(
        self,
        length: Duration,
        mut apply: impl FnMut(&mut C, f32),
    ) -> Result<(), AccessError> {
        let error = Cell::new(None);
        let mut playing = pin!(framebeat::tween(length, |t| {
            error.set(self.get_mut(|component| apply(component, t)).err());
        }));
        std::future::poll_fn(|cx| {
            let progress = playing.as_mut().poll(cx);
            error.take().map_or(progress.map(Ok), |error| Poll::Ready(Err(error)))
        })
        .await
    }

    /// Waits until `condition` holds for a component. It is checked as [`TaskWorld::until`] is.
    #[track_caller]
    pub fn until<C: Component>(
        self,
        mut condition: impl FnMut(&C) -> bool,
    ) -> impl Future<Output = Result<(), AccessError>> {
        self.world.local().until_some(move |world| {
            self.find(world).map(|component| condition(component).then_some(())).transpose()
        })
    }

    /// Waits until a component is changed or inserted again, after this call. It is checked as
    /// [`TaskWorld::until`] is.
    #[track_caller]
    pub fn changed<C: Component>(self) -> impl Future<Output = Result<(), AccessError>> {
        self.world.until_changed(move |world| {
            let ticks = world.get_entity(self.id).ok().and_then(|it| it.get_change_ticks::<C>());
            Ok(ticks.ok_or_else(|| self.missing::<C>(world))?.changed)
        })
    }

    /// Waits until the entity does not exist. It is checked as [`TaskWorld::until`] is.
    #[track_caller]
    pub fn despawned(self) -> impl Future<Output = ()> {
        self.world.until(move |world| world.get_entity(self.id).is_err())
    }

    /// Listens for every event of a type that reaches the entity from now on.
    pub fn events<E: EntityEvent + Clone>(self) -> Result<Listener<E>, AccessError> {
        self.with(|_| ())?;
        Listener::observe(self.world, Some(self.id))
    }

    /// Waits for the next event of a type that reaches the entity after this call.
    pub fn next_event<E: EntityEvent + Clone>(
        self,
    ) -> impl Future<Output = Result<E, AccessError>> {
        let listener = self.events();
        async move { listener?.recv().await }
    }
}

//! Carrying bevy's events to the tasks that listen, with one observer for each type and target.
//!
//! bevy runs observers in no fixed order. With a shared one, tasks wake in the order in which they listened.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bevy_ecs::prelude::*;
use framebeat::{Signal, Subscription};

type Key = (TypeId, Option<Entity>);

/// A list, since a listener may be dropped while the world is borrowed.
type Unwanted = Arc<Mutex<Vec<(Key, Entity)>>>;

#[derive(Resource, Default)]
struct Observers {
    by_key: HashMap<Key, (Entity, Weak<Observing>)>,
    unwanted: Unwanted,
}

/// Only the observer's entity has the signal, so the subscriptions end when bevy despawns that.
#[derive(Component)]
struct Heard<T: Event>(Signal<T>);

/// The observer is despawned soon after the last listener has let go of this.
pub(super) struct Observing {
    key: Key,
    observer: Entity,
    unwanted: Unwanted,
}

impl Observing {
    pub(super) fn target(&self) -> Option<Entity> {
        self.key.1
    }
}

impl Drop for Observing {
    fn drop(&mut self) {
        let mut unwanted = self.unwanted.lock().unwrap_or_else(PoisonError::into_inner);
        unwanted.push((self.key, self.observer));
    }
}

pub(super) fn subscribe<T: Event + Clone>(
    world: &mut World,
    target: Option<Entity>,
) -> (Subscription<T>, Arc<Observing>) {
    let key = (TypeId::of::<T>(), target);
    let observers = world.get_resource_or_init::<Observers>();
    let unwanted = observers.unwanted.clone();
    if let Some(shared) = observers.by_key.get(&key).and_then(|(_, shared)| shared.upgrade())
        && let Some(Heard::<T>(signal)) = world.get(shared.observer)
    {
        return (signal.subscribe(), shared);
    }

    let signal = Signal::new();
    let (subscription, heard) = (signal.subscribe(), Heard(signal.clone()));
    let observer = Observer::new(move |on: On<'_, '_, T>| signal.emit(on.event().clone()));
    let observer = world.spawn((observer.with_entities(target), heard)).id();
    let shared = Arc::new(Observing { key, observer, unwanted });
    world.resource_mut::<Observers>().by_key.insert(key, (observer, Arc::downgrade(&shared)));
    (subscription, shared)
}

pub(crate) fn despawn_unwanted_observers(world: &mut World) {
    let Some(observers) = world.get_resource::<Observers>() else { return };
    let unwanted =
        std::mem::take(&mut *observers.unwanted.lock().unwrap_or_else(PoisonError::into_inner));
    for (key, observer) in unwanted {
        // bevy has done so if the target was despawned.
        let _ = world.try_despawn(observer);
        let by_key = &mut world.resource_mut::<Observers>().into_inner().by_key;
        if by_key.get(&key).is_some_and(|(current, _)| *current == observer) {
            by_key.remove(&key);
        }
    }
}

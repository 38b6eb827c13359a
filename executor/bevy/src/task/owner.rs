//! Entities and states as the owners of tasks.

use std::collections::HashMap;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use bevy_state::prelude::{DespawnOnExit, States};
use framebeat::{Group, GroupHandle, TaskBuilder};
use futures::FutureExt;

use crate::resource::Framebeat;

/// The group of an entity's tasks, which the entity gets with its first. Despawning the entity
/// cancels them, and so does removing this component. It is neither cloned nor saved.
///
/// It derefs to the group's handle, so a system can [`pause`](GroupHandle::pause) the tasks,
/// [slow them](GroupHandle::set_time_scale), or [skip](GroupHandle::fast_forward) a cutscene.
#[derive(Component, Debug)]
#[component(clone_behavior = Ignore)]
pub struct Tasks(Group);

impl Tasks {
    /// It is `None` if the entity is gone, which an observer of the insertion may have seen to.
    pub(super) fn of<'a>(entity: &'a mut EntityWorldMut<'_>) -> Option<&'a mut Self> {
        // A cancelled group would take no more tasks.
        if entity.is_spawned() && entity.get::<Self>().is_none_or(|tasks| tasks.is_cancelled()) {
            let group = Framebeat::of(entity.world()).handle().new_group();
            entity.insert(Self(group.named(entity.id().to_string())));
        }
        entity.is_spawned().then(|| entity.get_mut::<Self>())?.map(Mut::into_inner)
    }

    pub(super) fn replace(&mut self) -> TaskBuilder {
        self.0.replace()
    }
}

impl Deref for Tasks {
    type Target = GroupHandle;

    fn deref(&self) -> &GroupHandle {
        &self.0
    }
}

/// The groups of the states of one type. Each is held by an entity that bevy despawns on exit.
#[derive(Resource)]
struct StateGroups<S: States> {
    current: HashMap<S, GroupHandle>,
    /// Those of states that have been left, until their tasks have been dropped.
    left: Vec<GroupHandle>,
}

impl<S: States> Default for StateGroups<S> {
    fn default() -> Self {
        Self { current: HashMap::new(), left: Vec::new() }
    }
}

/// The group of `state`, and those whose cleanup its new tasks must wait for.
pub(super) fn state_group<S: States>(
    world: &mut World,
    state: S,
) -> (GroupHandle, Vec<GroupHandle>) {
    let StateGroups { current, left } = world.get_resource_or_init::<StateGroups<S>>().into_inner();
    left.extend(current.extract_if(|_, group| group.is_cancelled()).map(|(_, group)| group));
    left.retain(|group| group.join().now_or_never().is_none());
    let left = left.clone();
    if let Some(group) = current.get(&state) {
        return (group.clone(), left);
    }

    let group = Framebeat::of(world).handle().new_group().named(format!("{state:?}"));
    let handle = group.handle();
    world.resource_mut::<StateGroups<S>>().current.insert(state.clone(), handle.clone());
    world.spawn((Tasks(group), DespawnOnExit(state)));
    (handle, left)
}

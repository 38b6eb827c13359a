//! What a task may fail to find.

use std::any::type_name;

use bevy_ecs::entity::Entity;

/// Why a task could not have what it asked for. `?` turns it into a `BevyError`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AccessError {
    /// The entity has been despawned, or never was spawned.
    #[error("the entity {0} does not exist")]
    NoEntity(Entity),
    /// The entity lacks a component.
    #[error("the entity {entity} has no `{component}`")]
    #[non_exhaustive]
    NoComponent {
        /// The entity.
        entity: Entity,
        /// The component's type.
        component: &'static str,
    },
    /// The world lacks a resource. Messages and states are resources too, so this is also the
    /// error for one that was never added to the app.
    #[error("the world has no `{resource}`; add it to the app")]
    #[non_exhaustive]
    NoResource {
        /// The resource's type.
        resource: &'static str,
    },
    /// A [`Listener`](crate::Listener) can hear no more, because its observer or its world is gone.
    #[error("nothing is left to listen to: the observer was despawned, or the world dropped")]
    Closed,
    /// The world is in use further up the stack, or this is not a task.
    #[error(transparent)]
    NoWorld(framebeat::Error),
    /// An asset, or one that it depends on, did not load.
    #[cfg(feature = "asset")]
    #[error(transparent)]
    Asset(#[from] bevy_asset::WaitForAssetError),
}

impl AccessError {
    pub(crate) fn no_component<C>(entity: Entity) -> Self {
        Self::NoComponent { entity, component: type_name::<C>() }
    }

    pub(crate) fn no_resource<R>() -> Self {
        Self::NoResource { resource: type_name::<R>() }
    }
}

//! Hearing messages and events in a task.

use std::fmt;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use framebeat::Subscription;

use crate::error::AccessError;

use super::TaskWorld;
use super::observers::{self, Observing};

/// Every message or event of one type, in order, until it is dropped. It costs nothing while
/// none comes, and keeps the newest 1,024 that have not been read.
#[must_use = "it stops listening when it is dropped"]
pub struct Listener<T> {
    heard: Subscription<T>,
    observer: Option<Arc<Observing>>,
}

impl<T> Listener<T> {
    pub(super) fn of_messages(heard: Subscription<T>) -> Self {
        Self { heard, observer: None }
    }

    pub(super) fn observe(world: TaskWorld, target: Option<Entity>) -> Result<Self, AccessError>
    where
        T: Event + Clone,
    {
        let (heard, observer) = world.access(|world| Ok(observers::subscribe(world, target)))?;
        Ok(Self { heard, observer: Some(observer) })
    }

    /// Waits for the next. Dropping the future loses none.
    ///
    /// # Errors
    ///
    /// [`AccessError::NoEntity`] once the entity that it listens to has been despawned, and all
    /// that came before has been read.
    pub async fn recv(&mut self) -> Result<T, AccessError> {
        let target = self.observer.as_ref().and_then(|observing| observing.target());
        self.heard.recv().await.ok_or(target.map_or(AccessError::Closed, AccessError::NoEntity))
    }

    /// The next, if it has come already.
    pub fn try_recv(&mut self) -> Option<T> {
        self.heard.try_recv()
    }

    /// How many were dropped unread, to make room for newer ones.
    pub fn missed(&self) -> u64 {
        self.heard.missed()
    }
}

impl<T> fmt::Debug for Listener<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("missed", &self.missed()).finish_non_exhaustive()
    }
}

//! Keeping the extension traits to bevy's own types, so that they can gain methods.

use bevy_app::App;
use bevy_ecs::prelude::*;

/// Other crates cannot name it, and so cannot implement a trait that requires it.
pub trait Sealed {}

impl Sealed for App {}
impl Sealed for Commands<'_, '_> {}
impl Sealed for EntityCommands<'_> {}
impl Sealed for EntityWorldMut<'_> {}
impl Sealed for World {}

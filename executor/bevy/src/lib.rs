//! Async tasks, and routines that save and roll back, in bevy's own schedules.
//!
//! ```
//! use bevy_app::prelude::*;
//! use bevy_ecs::prelude::*;
//! use framebeat_bevy::prelude::*;
//!
//! #[derive(Component)]
//! struct Door { open: f32 }
//!
//! fn setup(mut commands: Commands) {
//!     commands.spawn(Door { open: 0.0 }).spawn_task(async |door| {
//!         door.tween(Duration::from_millis(50), |door: &mut Door, t| door.open = t).await?;
//!         door.world().write_message(AppExit::Success)?;
//!         Ok(())
//!     });
//! }
//!
//! App::new()
//!     .add_plugins((bevy_time::TimePlugin, bevy_app::ScheduleRunnerPlugin::default()))
//!     .add_plugins(FramebeatPlugin::default())
//!     .add_systems(Startup, setup)
//!     .run();
//! ```
//!
//! | To | Use |
//! |---|---|
//! | set it up, and order systems against it | [`FramebeatPlugin`], [`FramebeatSystems`] |
//! | start a task | [`SpawnTask`], [`NewTask`] |
//! | pause, slow or skip an entity's tasks | [`Tasks`] |
//! | use the world from a task, and wait for it | [`TaskWorld`], [`TaskEntity`], [`Listener`] |
//! | give an entity a routine | [`Role`], [`Brain`], [`StartRoutine`], [`AddRole`] |
//! | reach beyond that entity from a routine | [`RoutineCommands`], [`MappedEntity`] |
//! | reach the executor, and see how frames went | [`Framebeat`], [`diagnostics`] |
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]

// Each layer imports only from those below it.

mod plugin;

mod cores;
mod driver;

mod brain;
mod task;

pub mod diagnostics;
mod error;
mod resource;
mod sealed;
mod sets;

pub use brain::{
    AddRole, Brain, Lendable, MappedEntity, Role, RoleKinds, RoutineCommands, StartRoutine,
};
pub use error::AccessError;
pub use plugin::FramebeatPlugin;
pub use resource::Framebeat;
pub use sets::FramebeatSystems;
pub use task::{Listener, NewTask, OnDrop, SpawnTask, TaskEntity, TaskWorld, Tasks};

/// The names that most games use. None of them is in bevy's prelude, so import both with `*`.
///
/// It takes the place of `framebeat::prelude`, whose `Local`, `Handle` and `Node` are bevy's names
/// too. The waits here are those of tasks; a routine writes `routine::wait`.
pub mod prelude {
    #[doc(no_inline)]
    pub use framebeat::{
        Duration, Either, Phase, Priority, checkpoint, every, every_frame, game_time, new_task,
        next_frame, next_phase, race, routine, spawn, spawn_blocking, spawn_local, tween, wait,
        wait_frames, wait_until, within, yield_now,
    };

    #[doc(no_inline)]
    pub use crate::{
        AddRole, Brain, Framebeat, FramebeatPlugin, FramebeatSystems, MappedEntity, Role,
        RoleKinds, RoutineCommands, SpawnTask, StartRoutine, TaskEntity, TaskWorld, Tasks,
    };
}

#[cfg(all(doctest, feature = "reflect"))]
#[doc = include_str!("../../../book/src/bevy.md")]
mod book {}

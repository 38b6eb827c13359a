//! Routines as components.

mod component;
mod step;
mod unapplied;

mod commands;
mod lend;
mod mapping;
mod role;

pub use commands::RoutineCommands;
pub use component::{Brain, StartRoutine};
pub use lend::Lendable;
pub use mapping::MappedEntity;
pub use role::{Role, RoleKinds};
pub use step::AddRole;
pub(crate) use step::step_roles_not_added;

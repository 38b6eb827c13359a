//! Tasks that use bevy's world.

mod spawn;

mod observers;
mod owner;
mod queue;

#[cfg(feature = "asset")]
mod asset;
mod entity;
mod listener;
mod messages;
mod world;

pub use entity::TaskEntity;
pub use listener::Listener;
pub(crate) use messages::deliver_messages;
pub(crate) use observers::despawn_unwanted_observers;
pub use owner::Tasks;
pub(crate) use queue::{refuse_queued, start_queued};
pub use spawn::{NewTask, SpawnTask};
pub use world::{OnDrop, TaskWorld};

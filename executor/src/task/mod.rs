//! Spawning tasks, awaiting them, and yielding.

mod builder;
mod handle;
mod join;
mod spawn;
mod start_later;
mod yielding;

pub use crate::runtime::task::JoinError;
pub use builder::{TaskBuilder, new_task, spawn, spawn_blocking, spawn_local};
pub use handle::{EnterGuard, Handle};
pub use join::{AbortHandle, JoinHandle};
pub(crate) use spawn::{Bound, Spec, inherited_group};
pub use yielding::{checkpoint, yield_now};

//! Spawning tasks, and what a task is: its harness, its handle and its yields.

mod builder;
mod deferred;
mod handle;
mod harness;
mod join;
mod join_error;
mod spawn;
mod start_at;
mod yielding;

pub use builder::{TaskBuilder, new_task, spawn, spawn_blocking, spawn_local};
pub use handle::{EnterGuard, Handle};
pub use join::{AbortHandle, JoinHandle};
pub use join_error::JoinError;
pub(crate) use spawn::{Bound, Spec};
pub use yielding::{checkpoint, yield_now};

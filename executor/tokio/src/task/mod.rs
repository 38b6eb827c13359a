//! Spawning tasks, and awaiting them.

mod harness;
mod id;
mod join;
mod join_error;
mod join_set;
mod local_queue;
mod local_set;
mod outcome;
mod spawn;
mod spawning_in;

pub use id::{Id, id, try_id};
pub use join::{AbortHandle, JoinHandle};
pub use join_error::JoinError;
pub use join_set::JoinSet;
pub use local_set::{LocalEnterGuard, LocalSet, spawn_local};
pub use real_tokio::task::coop::{self, Unconstrained, consume_budget, unconstrained};
pub use real_tokio::task::{LocalKey, futures};
pub use spawn::{block_in_place, spawn, spawn_blocking, spawn_with, yield_now};
pub use spawning_in::{SpawningIn, spawning_in};

pub(crate) use local_set::Tenancy;
pub(crate) use spawn::{spawn_blocking_on, spawn_on};

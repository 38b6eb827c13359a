//! tokio's API on the [framebeat] executor.
//!
//! A tokio program moves over by changing one line of its manifest:
//!
//! ```toml
//! tokio = { package = "framebeat-tokio", version = "0.1", features = ["full"] }
//! ```
//!
//! To move its libraries over too, it takes the same source as a patch, which the book describes.
//!
//! Its tasks and timers then run on framebeat, and it can take up frames and rings one task at a
//! time:
//!
//! ```
//! # use framebeat_tokio as tokio;
//! use framebeat::{Priority, new_task, next_frame};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     tokio::runtime::Handle::current().start_frames(240.0)?;
//!     let (frames, mut latest) = tokio::sync::mpsc::channel(1);
//!     tokio::task::spawn_with(new_task().priority(Priority::High), async move {
//!         while frames.send(next_frame().await.index()).await.is_ok() {}
//!     });
//!     assert!(latest.recv().await < latest.recv().await);
//!     Ok(())
//! }
//! ```
//!
//! [`runtime`], [`task`] and [`time`] are this crate's. Everything else is tokio's own, served by a
//! reactor thread that each runtime starts and stops, so libraries built on tokio keep working.
//!
//! | Beyond tokio | Does |
//! |---|---|
//! | [`Handle::executor`](runtime::Handle::executor) | reaches the executor |
//! | [`Handle::start_frames`](runtime::Handle::start_frames) | runs frames in the background |
//! | [`task::spawn_with`] | gives a task a ring, a name, a group or a deadline |
//! | [`task::spawning_in`] | chooses the group of the tasks that a library starts |
//! | [`runtime::FrameRuntime`] | puts the frames, and a world, on the program's own thread |
//! | [`Builder::reactor_threads`](runtime::Builder::reactor_threads) | gives libraries' tasks more threads |
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]

pub mod runtime;
pub mod task;
pub mod time;

mod budget;
mod context;
mod support;

pub use task::spawn;

#[cfg(feature = "fs")]
pub use real_tokio::fs;
#[cfg(feature = "process")]
pub use real_tokio::process;
#[cfg(feature = "signal")]
pub use real_tokio::signal;
// tokio hides it too, and yet programs name it.
#[doc(hidden)]
pub use real_tokio::macros;
pub use real_tokio::{io, net, pin, sync, task_local};
#[cfg(feature = "macros")]
pub use real_tokio::{join, main, select, test, try_join};

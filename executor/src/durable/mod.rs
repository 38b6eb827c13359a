//! Freezing a running game to disk, and thawing it in another process. Needs the feature `durable`.
//!
//! Rust cannot serialise an `async` block. A [`Job`] is the nearest thing that it can: a state, and
//! an async step that ends by saying what comes [`Next`]. Between two steps a job is plain data.
//!
//! ```
//! use framebeat::durable::{Jobs, LocalJob, Next, SavedWorld, Step};
//! use framebeat::prelude::*;
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Default, Serialize, Deserialize)]
//! struct Farm { eggs: u32 }
//!
//! impl SavedWorld for Farm {
//!     const KIND: &str = "farm";
//! }
//!
//! #[derive(Serialize, Deserialize)]
//! struct Hen { left: u32 }
//!
//! impl LocalJob for Hen {
//!     const KIND: &str = "hen";
//!     type Context = Local<Farm>;
//!
//!     async fn step(&mut self, farm: &Local<Farm>, _: &Step) -> Next {
//!         farm.with(|farm| farm.eggs += 1);
//!         self.left -= 1;
//!         if self.left == 0 { Next::Done } else { Next::Wait(Duration::from_secs(1)) }
//!     }
//! }
//!
//! let start = || {
//!     let exec = Executor::<Farm>::builder().build().unwrap();
//!     let jobs = Jobs::builder(&exec).local_kind::<Hen>(exec.world()).build();
//!     (exec, jobs)
//! };
//!
//! let ((mut exec, jobs), mut farm) = (start(), Farm::default());
//! jobs.spawn_local(Hen { left: 5 });
//! exec.advance(&mut farm, Duration::from_millis(1500));
//! let frozen = exec.freeze(&mut farm, &jobs, Duration::from_secs(1))?;
//!
//! let (mut exec, jobs) = start();
//! let mut farm = exec.thaw(&jobs, &frozen.save)?;
//! assert_eq!(farm.eggs, 2);
//! exec.advance(&mut farm, Duration::from_millis(600));
//! assert_eq!(farm.eggs, 3);
//! # Ok::<(), framebeat::durable::SaveError>(())
//! ```

// From the top down.
mod freeze;
mod recording;
mod thaw;
mod value;

mod snapshot;
mod stall;

mod builder;
mod census;
mod group_table;
mod job;
mod jobs;
mod life;

mod gate;
mod groups;
mod pause;
mod turns;

mod save;

#[cfg(any(unix, windows))]
mod file;
mod proof;

mod format;

mod encoding;
mod error;

pub use builder::{JobBuilder, Step};
pub use census::LeftOut;
pub use error::SaveError;
pub use freeze::Frozen;
pub use job::{Job, LocalJob, MigrationError, Next, OldState, SavedWorld};
pub use jobs::{Jobs, JobsBuilder};
pub use save::Save;

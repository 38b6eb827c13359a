//! The game, and its three builds.
#![expect(clippy::duplicate_mod, reason = "one source is built on each runtime")]

mod arena;
mod clients;
pub mod on_framebeat;
pub mod on_tokio;
mod report;
pub mod with_frames;

pub use report::Report;

const TICK_RATE: u32 = 60;
/// How many threads may run tasks, in every build.
const THREADS: usize = 2;

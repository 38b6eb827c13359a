//! What the black-box tests of framebeat share.

mod harness;
mod panics;
mod probes;

pub use harness::{WORKER_COUNTS, at_each_worker_count, at_worker_counts, eventually, watchdog};
pub use panics::{PLANNED, panic_message, planned_panic};
pub use probes::{Counter, DropProbe, Drops, Log};

//! What the black-box tests of framebeat share.

#[cfg(unix)]
pub mod chromium;
mod exchange;
mod harness;
mod panics;
mod probes;
mod processes;
mod rig;
mod tasks;

pub use exchange::exchange;
pub use harness::{
    WORKER_COUNTS, at_each_worker_count, at_worker_counts, eventually, in_case, watchdog,
};
pub use panics::{PLANNED, panic_message, planned_panic};
pub use probes::{Counter, DropProbe, Drops, Log};
pub use processes::{Rerun, this_program};
pub use rig::{
    DT, Drive, HOUR, LONG, Rig, executor, for_send_and_local, for_send_and_local_on, ms,
    on_each_executor, outcome,
};
pub use tasks::{
    Roadblock, RoadblockKey, count_frames, count_polls, count_yields, frame_of, hold, own_waker,
    roadblock,
};

//! The core of the executor, in one folder for each subject.
//!
//! A subject keeps its state in private fields, beside the code that changes it. [`Core`] holds the
//! part of each that threads share, and [`ThreadContext`] the part that belongs to one thread.
//!
//! The subjects are listed from the top down. Each uses only those below it, and the few calls that
//! must go upwards are all in [`seam`].

pub(crate) mod threads;

pub(crate) mod observe;

pub(crate) mod admission;

pub(crate) mod phase;

pub(crate) mod group;

pub(crate) mod queue;

pub(crate) mod jobs;

pub(crate) mod step;

pub(crate) mod idle;

pub(crate) mod task;

mod backlog;
mod context;
mod core;
mod current;
mod lanes;
mod seam;
mod settings;
mod slots;
mod spare_room;
mod timer_queue;
mod wall_clock;

pub(crate) use self::core::Core;
pub(crate) use context::{Role, ThreadContext};
pub(crate) use current::{
    Current, Entered, Resident, current, outside, running, thread_of, try_current,
};
pub use idle::IoDriver;
pub(crate) use lanes::{Lane, Lanes};
pub(crate) use settings::Settings;
pub use settings::{PanicPolicy, ThreadKind};
pub(crate) use timer_queue::{Origin, TimerKey};
pub use wall_clock::ManualClock;

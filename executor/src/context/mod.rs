//! The state of an executor, of its threads and of its tasks, and how code finds the current ones.
//!
//! These types refer to each other, as an executor and its tasks must. They hold data and keep
//! their own invariants; deciding what runs is the business of `scheduler`.

mod backlog;
mod batch;
mod beat;
mod blocking_pool;
mod board;
mod clock;
mod core;
mod current;
mod details;
mod flags;
mod forecast;
mod header;
mod job_state;
mod kinds;
mod occupant;
mod rate;
mod recording;
mod roster;
mod run_queue;
mod scope;
mod seat;
mod status;
mod task_ref;
mod thread;
mod timetable;
mod track;
mod wall_timers;

// Only reports read an occupant, so loom sees its atomics in `models::occupant` alone.
use std::sync::atomic as occupant_atomics;

pub(crate) use self::core::{Core, Gate, ModuleEntry, Settings};
pub(crate) use batch::Batch;
pub(crate) use beat::Beat;
pub(crate) use board::{Helping, Job, JobBody, JobPtr, Origin};
pub(crate) use clock::{Clock, DueTimers};
pub(crate) use current::{Current, Entered, Resident, current, running, thread_of, try_current};
pub(crate) use details::{Details, Follower, Timing};
pub(crate) use flags::Flags;
pub(crate) use forecast::ForecastState;
pub(crate) use header::{Header, Place, Traits, WaitStamp};
pub(crate) use kinds::Kind;
pub(crate) use occupant::{Occupant, Sighting};
pub(crate) use rate::{Axis, Rate, Reading, Source};
pub(crate) use recording::{FrameRecord, Recorder, Recording};
pub(crate) use roster::{Column, Enlisted, FullBatch, Relay, Roster, Slot, Waiter};
pub(crate) use run_queue::{Locked, Mailbox, Popped, Ready, RunQueue, Work};
pub(crate) use scope::{Pace, Scope};
pub(crate) use seat::Seat;
pub use status::{LifecycleState, PanicPolicy};
pub(crate) use status::{Status, Subscriber};
pub(crate) use task_ref::{Runnable, TaskPtr, TaskRef};
pub(crate) use thread::{Marks, Reach, Role, Slice, ThreadContext};
pub(crate) use timetable::{FrameFacts, Goal};
pub use track::Activity;
pub(crate) use track::{Span, Subject, Sum};
pub(crate) use wall_timers::WallTimers;

//! What each kind of thread does, and everything that needs several subjects at once.
//!
//! - A wake goes from `task::waker` through [`route`] into a queue, which rouses a thread for it.
//! - The loops in [`worker`], [`frame_thread`], [`modules`] and [`blocking`] pick work, and
//!   [`dispatch`] runs it. [`steps`] is the loop over a phase's batch, and [`poll`] is one poll.
//! - [`io`] is how workers poll an I/O driver, if the host has given one.
//! - [`phases`] waits for the end of a phase.
//! - [`control`] pauses and cancels tasks, and [`lifecycle`] does so for the whole executor.
//! - [`timers`] has the wall timers, and [`appointments`] those that a worker fires itself.

mod appointments;
mod blocking;
mod control;
mod dispatch;
mod frame_thread;
mod helping;
mod io;
mod lifecycle;
mod modules;
mod panics;
mod phases;
mod poll;
mod requests;
mod route;
mod shift;
mod start;
mod steps;
mod timers;
mod unrun;
mod worker;

pub(crate) use appointments::{Appointment, Appointments};
pub(crate) use blocking::BlockingPool;
#[cfg(feature = "durable")]
pub(crate) use control::wake_for_catch_up;
pub(crate) use control::{abort, cancel, change_pace, emptied};
pub(crate) use dispatch::settle;
pub(crate) use frame_thread::{
    await_wake, fill_gap, has_ready_work, ready_count, return_to_host, run_until, spend,
};
pub(crate) use helping::{conclude, offer, want_helpers};
pub(crate) use io::{Stride, poll_io};
pub use lifecycle::LifecycleState;
#[cfg(feature = "durable")]
pub(crate) use lifecycle::tell_hold_watchers;
pub(crate) use lifecycle::{
    Status, Subscriber, begin_stepped_frame, close, end_stepped_frame, fail, finish, pause,
    request_shutdown, resume, set_active_workers, start, step_frames,
};
pub(crate) use modules::{ModuleEntry, Modules, serve_mailbox, visit_queued};
pub(crate) use panics::{Panics, contain_waker, contained, guarded, report_panic};
pub(crate) use phases::{Outcome, Phases};
pub(crate) use poll::{Stint, retire};
pub(crate) use requests::{
    Requests, begin_fast_forwards, begin_stepping_groups, end_fast_forwards, end_stepping_groups,
    set_frame_rate, step_group,
};
pub(crate) use route::{route_wake, submit, unpark, wake};
pub(crate) use shift::{await_work, has_shared_work, run_piece};
pub(crate) use start::{announce_thread, start_thread};
pub(crate) use timers::WallTimers;
pub(crate) use unrun::{Losses, cancel_in_place};
pub(crate) use worker::work;

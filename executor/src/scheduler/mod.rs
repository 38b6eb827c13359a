//! Deciding what runs, where and when.
//!
//! A wake goes through `waker` and `route` into a queue, and `signal` rouses a thread for it. A
//! thread takes it with `pick` and polls it in `poll`, past the checks of `admission`. `worker`,
//! `driver` and `blocking` are the loops of each kind of thread. `waiters` and `unlisted` list
//! the tasks that wait for a phase, and `phases` releases them. `protect` keeps background slices out of the
//! frame's way, and `readiness` has workers awake for it. `jobs` shares out parallel calls, and
//! `control` pauses and cancels.
//! `observe` and `spans` show polls to the profiler and to `tracing`.

mod admission;
mod blocking;
mod checkpoint;
mod control;
mod driver;
mod hold_watch;
mod jobs;
mod observe;
mod oversized;
mod panics;
mod phases;
mod pick;
mod poll;
mod protect;
mod readiness;
mod route;
mod seeded;
mod shift;
mod signal;
pub(crate) mod spans;
mod unlisted;
mod waiters;
mod waker;
mod worker;

pub(crate) use admission::{Verdict, admit, needs_admission, retire, stays_pending};
pub(crate) use blocking::close_blocking_pool;
pub(crate) use checkpoint::should_yield;
#[cfg(feature = "durable")]
pub(crate) use control::wake_for_catch_up;
pub(crate) use control::{
    abort, cancel, close, fail, finish, pause, repace, request_shutdown, resume,
    set_active_workers, start,
};
pub(crate) use driver::{
    await_wake, fill_gap, has_ready_work, ready_count, return_to_host, run_until, spend,
};
pub(crate) use hold_watch::HoldWatch;
pub(crate) use jobs::{conclude, offer, origin, want_helpers};
pub(crate) use panics::{contain_waker, contained, guarded, report_panic};
pub(crate) use phases::{Outcome, Phases};
pub(crate) use poll::settle;
pub(crate) use route::{cancel_in_place, submit, unpark};
pub(crate) use shift::{await_turn, has_shared_work, take_turn};
pub(crate) use waiters::{enlist, join_phase, waiter_for, wakes_as};
pub(crate) use waker::{is_task_waker, task_waker};
pub(crate) use worker::{serve_mailbox, start_thread, work};
#[cfg(all(test, loom))]
pub(crate) use {oversized::line_up, signal::withdraw_hint};

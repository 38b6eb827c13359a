//! A cooperative async executor for programs that run in frames.
//!
//! Game logic is plain `async` Rust. The executor knows where the frame is, and uses that to finish
//! urgent work first, fill the rest of every core with background work, and start the next frame
//! on time.
//!
//! ```
//! use framebeat::prelude::*;
//!
//! struct World { door: f32, player_near: bool }
//!
//! let mut exec = Executor::<World>::builder().exact_time(true).build()?;
//! let world = exec.world();
//! let mut state = World { door: 0.0, player_near: true };
//! exec.run(&mut state, async move {
//!     let level = new_task().priority(Priority::Low).spawn(async { "the next room" });
//!     world.until(|w| w.player_near).await;
//!     tween(Duration::from_millis(100), |t| world.with(|w| w.door = t)).await;
//!     level.await.expect("the level loads");
//! });
//! assert_eq!(state.door, 1.0);
//! # Ok::<(), framebeat::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | drive frames | [`Executor`], [`Builder`], [`FrameReport`] |
//! | start tasks | [`spawn`], [`spawn_local`], [`spawn_blocking`], [`new_task`], [`Priority`] |
//! | wait for frames | [`next_frame`], [`next_phase`], [`wait_frames`], [`every_frame`] |
//! | wait for game time | [`wait`], [`wait_until`], [`within`], [`every`], [`tween`], [`Tween`] |
//! | play the same at any frame rate | [`Builder::exact_time`], [`TaskBuilder::on_fixed_clock`] |
//! | wait for wall time | [`time`] |
//! | await a future that never wakes, such as macroquad's | [`poll_each_frame`] |
//! | share the thread | [`yield_now`], [`checkpoint`] |
//! | reach state on one thread | [`Local`], [`Module`] |
//! | collect and sort draw commands | [`CommandBuffers`], [`SortKey`] |
//! | draw one frame while the next is simulated | [`Pipeline`] |
//! | run workers on your own threads | [`Worker`] |
//! | pin threads to cores, or set their priority | [`affinity`], [`Builder::on_thread_start`] |
//! | own, pause and slow tasks | [`Group`] |
//! | tell tasks of events | [`Signal`] |
//! | share data between tasks | [`sync`] |
//! | order work | [`OrderedQueue`], [`UnorderedQueue`], [`Graph`] |
//! | restart a task that panics | [`TaskBuilder::supervise`] |
//! | split a heavy loop | [`parallel`] |
//! | save a running game, and load it | `durable`, with the feature of that name |
//! | write game logic that saves anywhere and rolls back | `routine`, with the feature `routines` |
//! | run many matches on a server, each at its own rate | [`room`] |
//! | repeat a run exactly | [`Builder::deterministic`], [`replay`] |
//! | pause and shut down | [`Handle`] |
//! | see where the time goes | [`profile`] |
//! | feed a dashboard | `Handle::export_metrics`, with the feature `metrics` |
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]

// Each layer imports only from those below it.

#[cfg(all(test, loom))]
mod models;

#[cfg(feature = "metrics")]
mod export;

pub mod room;

#[cfg(feature = "durable")]
pub mod durable;
#[cfg(feature = "routines")]
pub mod routine;

mod commands;
mod graph;
mod pipeline;
pub mod profile;
mod queue;
pub mod replay;
mod supervise;

mod control;
mod executor;
mod lifecycle;
mod module;
pub mod parallel;

mod frame;
mod group;
mod signal;
pub mod sync;
mod task;
pub mod time;

mod runtime;

pub mod affinity;
mod error;
mod phase;
mod platform;
mod priority;

pub use std::time::Duration;

#[cfg(feature = "routines")]
pub use framebeat_macros::routine;
pub use futures::future::Either;

pub use commands::{CommandBuffers, SortKey};
pub use error::{Error, MissedDeadline, NodeFailure, TaskPanic};
pub use executor::{
    Builder, Executor, FrameReport, Overrun, Overruns, ShutdownReport, Unrun, Worker,
};
pub use frame::{
    Every, EveryFrame, Frame, NextPhase, Tween, Wait, every, every_frame, game_time, next_frame,
    next_phase, poll_each_frame, race, tween, wait, wait_frames, wait_until, within,
};
pub use graph::{Graph, Node, NodeBuilder};
pub use group::{Group, GroupHandle};
pub use lifecycle::{Lifecycle, ShutdownGuard};
pub use module::{Local, Module};
pub use phase::{Phase, Stage};
pub use pipeline::{FrameSlot, Pipeline, PipelineError};
pub use priority::Priority;
#[doc(no_inline)]
pub use profile::Profile;
pub use queue::{OrderedQueue, UnorderedQueue};
pub use runtime::admission::Headroom;
pub use runtime::threads::LifecycleState;
pub use runtime::{PanicPolicy, ThreadKind};
pub use signal::{NextEvent, Signal, Subscription};
pub use task::{
    AbortHandle, EnterGuard, Handle, JoinError, JoinHandle, TaskBuilder, checkpoint, new_task,
    spawn, spawn_blocking, spawn_local, yield_now,
};

/// For this project's tests, and for `framebeat-tokio`, which asks for one exact version of this
/// crate. Like every hidden item, it may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::executor::{Shift, set_manual_clock};
    pub use crate::runtime::{IoDriver, ManualClock};
}

/// The names that most programs use: `use framebeat::prelude::*`.
///
/// No release adds to it, since a new name could clash with another glob import.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        CommandBuffers, Duration, Either, Error, Executor, Frame, FrameReport, Graph, Group,
        GroupHandle, Handle, JoinError, JoinHandle, LifecycleState, Local, Module, Node,
        OrderedQueue, PanicPolicy, Phase, Pipeline, Priority, Profile, ShutdownReport, Signal,
        SortKey, UnorderedQueue, checkpoint, every, every_frame, game_time, new_task, next_frame,
        next_phase, parallel, race, spawn, spawn_blocking, spawn_local, sync, time, tween, wait,
        wait_frames, within, yield_now,
    };
}

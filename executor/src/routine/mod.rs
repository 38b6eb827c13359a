//! Game logic as `async fn`s whose suspended state is a plain value, which clones and serialises.
//!
//! A task is for services that talk to the outside. A *routine* is for the simulation: its
//! reference parameters are lent anew at each resume, and all else that it keeps is data.
//!
//! ```
//! use framebeat::routine::{Catalog, Kinds, Routines, until, within};
//! use std::time::Duration;
//!
//! #[derive(Clone, Default)]
//! struct World { herbs: u32, gold: u32 }
//!
//! #[framebeat::routine]
//! async fn errand(w: &mut World, reward: u32) {
//!     let goal = w.herbs + 3;
//!     if within(Duration::from_secs(30), until(|| w.herbs >= goal)).await.is_some() {
//!         w.gold += reward;
//!     }
//! }
//!
//! impl Catalog<Routines<World>> for World {
//!     fn list(kinds: &mut Kinds<Routines<World>>) {
//!         kinds.routine(errand);
//!     }
//! }
//!
//! let (mut world, mut routines) = (World::default(), Routines::new());
//! routines.start(errand(10));
//! routines.step(&mut world, Duration::from_millis(16));
//!
//! let mut loaded: Routines<World> = serde_json::from_str(&serde_json::to_string(&routines)?)?;
//! world.herbs = 3;
//! loaded.step(&mut world, Duration::from_millis(16));
//! assert_eq!(world.gold, 10);
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | write a routine | [`#[routine]`](macro@crate::routine) |
//! | wait for time | [`next_frame`], [`wait_frames`], [`wait`], [`wait_until`], [`every`], [`tween`] |
//! | wait for the world | [`until`], [`until_some`], [`Subscription`] |
//! | wait for several things | [`race`], [`join`], [`within`], [`race_all`], [`join_all`] |
//! | run routines that share a world | [`Routines`], [`Control`], [`Owner`] |
//! | run one for each item, on every core | [`Crowd`] |
//! | keep one in a field or a component | [`Solo`] |
//! | run them in the executor | [`play`], [`step_in`] |
//! | save them, and load them after a patch | [`Catalog`], [`Outline`] |

mod crowd;
mod solo;
mod store;
mod tasks;

mod catalog;
mod columns;
mod erased;
mod report;
mod schedule;

#[doc(hidden)]
pub mod machine;
mod waits;

mod clock;
mod dump;
mod lent;
mod outline;
mod traits;

pub use catalog::{Catalog, Holder, Kinds};
pub use clock::Frame;
pub use crowd::{Crowd, Outbox};
pub use dump::{Position, RoutineDump, RoutineInfo};
pub use lent::Signature;
pub use outline::{BrokenSaves, Outline};
pub use report::{RoutinePanic, StepReport};
pub use solo::Solo;
pub use store::{Claim, Control, Owner, RoutineHandle, Routines, Subscription};
pub(crate) use tasks::stepper;
pub use tasks::{play, step_in};
pub use traits::{Awaitable, Routine, Saveable};
pub use waits::{
    Either, Every, JoinSet, NextFrame, RaceSet, Wait, every, join, join_all, next_frame, race,
    race_all, tween, until, until_some, wait, wait_frames, wait_until, within,
};

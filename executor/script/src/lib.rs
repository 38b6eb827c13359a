//! Sandboxed WebAssembly scripts for [`framebeat`]: called from every worker, or run as tasks.
//!
//! ```
//! use framebeat_script::{Api, Limits, Sandbox};
//!
//! struct World { sea_level: i32 }
//!
//! let api = Api::new("game").function("sea_level", [], |world: &World| world.sea_level);
//! let sandbox = Sandbox::new(&api, Limits::default())?;
//! let world = World { sea_level: 62 };
//! let program = sandbox.load(
//!     r#"(module
//!          (import "game" "sea_level" (func $sea_level (result i32)))
//!          (func (export "is_wet") (param $y i32) (result i32)
//!            (i32.lt_s (local.get $y) (call $sea_level))))"#,
//!     &world,
//! )?;
//! let is_wet = program.callback::<i32, bool>("is_wet")?;
//! assert!(is_wet.call(&world, 40)?);
//! # Ok::<(), framebeat_script::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | offer functions to scripts, and write their bindings | [`Api`] |
//! | load a program under limits | [`Sandbox`], [`Limits`], [`Program`] |
//! | interpret programs, or make their NaNs the same everywhere | [`Options`] |
//! | compile a program ahead of time | [`Sandbox::precompile`] |
//! | make short calls from any thread | [`Callback`] |
//! | run code that keeps state, waits or takes long | [`Script`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `wat` (default) | loading WebAssembly text |
//! | `durable` | freezing and thawing scripts and timers, with serde |
//!
//! Its traits are sealed: only this crate implements them.
//!
//! It needs Rust 1.95. That follows wasmtime's long-term releases, and may rise in a minor version.
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
#![allow(private_bounds, reason = "it seals the public traits, and hides their wasmtime types")]

// Each layer imports only from those below it.

mod bindings;
#[cfg(feature = "durable")]
mod durable;

mod sandbox;

mod script;

#[cfg(feature = "durable")]
mod frozen;

mod program;

mod startup;

mod instance;
mod rewrite;

mod host;

mod state;

mod options;
mod slices;
mod snapshot;
mod source;
mod suspend;
mod timers;
mod view;

mod stack;

mod error;
mod limits;
mod loan;
mod value;

#[cfg(feature = "durable")]
pub use durable::ProgramTimers;
pub use error::{Error, Trap};
pub use host::{Api, HostFn, HostOutput};
pub use limits::Limits;
pub use options::Options;
pub use program::{Callback, Program};
pub use sandbox::Sandbox;
pub use script::Script;
pub use slices::SliceArgs;
pub use value::{Args, Output, Value};
pub use view::Param;

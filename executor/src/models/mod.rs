//! Loom models. Each runs a whole executor, through its public API, in every interleaving that has
//! no more than a few preemptions.
//!
//! ```text
//! RUSTFLAGS="--cfg loom" cargo test -p framebeat --lib --profile loom --target-dir target/loom models
//! ```
//!
//! `LOOM_MAX_PREEMPTIONS` replaces each model's own bound, for a longer search.
//!
//! `tests/mutants/run` breaks each protocol in turn, to check that a model notices.
//!
//! A lost wake shows as a deadlock, and a phase that ends early as a stale [`Tally`].
//!
//! Loom cannot see async-task's atomics, so no model depends on a `JoinHandle`'s. Nor does a model
//! depend on the clock: a timed park is a yield, and wall timers are left out.
//!
//! [`Tally`]: tools::Tally

mod claims;
mod crowds;
mod current_poll;
mod graph;
mod host;
mod io;
mod jobs;
mod locks;
mod modes;
mod modules;
mod ordered;
mod oversized;
mod pause;
mod phases;
mod pipeline;
mod references;
mod rooms;
mod shutdown;
mod sleep;
mod timers;
mod tools;

//! Runs `arena` as a user would.

mod determinism;
mod ending;
mod flags;
mod process;

//! Runs `arena` as a user would.

mod determinism;
mod ending;
mod flags;
mod process;
mod profile;
mod screenshot;
mod tapes;
#[cfg(target_os = "linux")]
mod window;

//! The decisions that protect the frame, as pure functions of time in nanoseconds.
//!
//! [`Forecaster`] predicts when a frame next needs the workers, [`Estimate`] how long a poll will
//! take, and [`Outlook::admit`] puts the two together. [`Turns`] orders the slices that fit nowhere.
//! None reads a clock, so tests run them exactly.

mod estimate;
mod forecaster;
mod headroom;
mod outlook;
mod rest;
#[cfg(all(test, not(loom)))]
mod simulation;
#[cfg(all(test, not(loom)))]
mod tests;
mod turns;

pub(crate) use estimate::{Estimate, Prediction};
pub(crate) use forecaster::{Demand, Forecaster, Stage};
pub use headroom::Headroom;
pub(crate) use outlook::{Admission, Outlook};
pub(crate) use rest::Rest;
pub(crate) use turns::{Turn, Turns};

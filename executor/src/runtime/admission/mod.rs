//! Keeping background work out of the frame's way, and putting deadlines first.
//!
//! The decisions are pure functions of time in nanoseconds, so tests run them exactly. [`Forecaster`]
//! predicts when a frame next needs the workers, [`Estimate`] how long a poll will take, and
//! [`Outlook::admit`] puts the two together. [`Line`] orders the slices that fit nowhere.
//!
//! The [`Planner`] publishes the outlook in the [`Forecast`], and [`run_measured`] acts on it.

mod deadlines;
mod estimate;
mod forecast;
mod forecaster;
mod headroom;
mod judge;
mod kinds;
mod line;
mod outlook;
mod oversized;
mod planner;
mod rest;
#[cfg(all(test, not(loom)))]
mod simulation;
mod slice;
#[cfg(all(test, not(loom)))]
mod tests;

pub(crate) use deadlines::Deadlines;
use estimate::{Estimate, Prediction};
pub(crate) use forecast::{Forecast, plan_rest};
use forecaster::{Demand, Forecaster, StageIndex};
pub use headroom::Headroom;
pub(crate) use judge::alarm;
pub(crate) use judge::{
    is_measured, look_up, move_deadline, reconsider, run_measured, update_latest_start,
};
use line::{Line, Permit};
use outlook::Admission;
pub(crate) use outlook::Outlook;
pub(crate) use oversized::{dismiss_line, is_line_due};
pub(crate) use planner::Planner;
pub(crate) use rest::Rest;
pub(crate) use slice::{Allowance, should_yield};
#[cfg(all(test, loom))]
pub(crate) use {forecast::publish, oversized::line_up};

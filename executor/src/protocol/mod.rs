//! The counters and containers that the scheduler is built from. They know nothing of tasks.

mod dice;
mod lanes;
mod restraint;
mod sleepers;
mod steps;
mod timer_queue;

pub(crate) use dice::Dice;
pub(crate) use lanes::{Lane, Lanes, SharedLanes};
pub(crate) use restraint::Restraint;
pub(crate) use sleepers::{Interest, Sleeper, Sleepers};
pub(crate) use steps::{Credit, StepCount};
pub(crate) use timer_queue::{TimerKey, TimerQueue};

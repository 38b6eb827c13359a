//! What all workloads share: describing a row, sampling it and reporting on it.

pub mod allocator;
pub mod chart;
pub mod cli;
pub mod report;
mod row;
pub mod sampling;
pub mod stats;
mod target;

pub use row::{Contender, Row};
pub use target::{Rival, Target};

//! Deterministic runs: their order, their time, and their recordings.

mod golden;
mod order;
mod replay;
mod scene;
mod virtual_time;

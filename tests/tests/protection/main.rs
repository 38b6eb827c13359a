//! The scheduling that protects the frame: deadlines, learning, admission, checkpoints and headroom.
//!
//! Tests whose verdict turns on how long things take run on the clock in `clock.rs`.

mod admission;
mod checkpoint;
mod clock;
mod deadlines;
mod game;
mod headroom;
mod learning;
mod many_deadlines;
mod oversized;
mod rooms;
mod start_at;

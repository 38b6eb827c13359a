//! The scheduling that protects the frame: deadlines, learning, admission, checkpoints and headroom.
//!
//! The policy's arithmetic is tested exactly, on a virtual clock, in the crate's `policy` module.

mod admission;
mod checkpoint;
mod deadlines;
mod game;
mod headroom;
mod learning;
mod oversized;
mod start_at;

//! What routines wait for.

mod branches;
mod repeated;
mod timers;

pub use branches::{Either, JoinSet, RaceSet, join, join_all, race, race_all, within};
pub use repeated::{Every, every, tween, until, until_some};
pub use timers::{NextFrame, Wait, next_frame, wait, wait_frames, wait_until};

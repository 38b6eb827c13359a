//! Waiting for frames, phases and game time.

mod combinators;
mod every;
mod info;
mod next_phase;
mod wait;

pub use combinators::{race, tween, within};
pub use every::{Every, every};
pub use info::Frame;
pub use next_phase::{NextPhase, next_frame, next_phase};
pub use wait::{Wait, game_time, wait, wait_frames};

//! Waiting for frames, phases and game time.

mod combinators;
mod every;
mod every_frame;
mod info;
mod next_phase;
mod wait;

pub use combinators::{race, tween, within};
pub use every::{Every, every};
pub use every_frame::{EveryFrame, every_frame};
pub use info::Frame;
#[cfg(feature = "durable")]
pub(crate) use info::{task_frame, task_time};
pub use next_phase::{NextPhase, next_frame, next_phase};
pub use wait::{Wait, game_time, wait, wait_frames};

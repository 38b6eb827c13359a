//! Waiting for frames, phases and game time.

mod combinators;
mod every;
mod every_frame;
mod info;
mod next_phase;
mod poll_each_frame;
mod tween;
mod wait;

pub use combinators::{race, within};
pub use every::{Every, every};
pub use every_frame::{EveryFrame, every_frame};
pub use info::Frame;
#[cfg(feature = "durable")]
pub(crate) use info::{task_frame, task_time};
pub(crate) use next_phase::checks;
pub use next_phase::{NextPhase, next_frame, next_phase};
pub use poll_each_frame::poll_each_frame;
pub use tween::{Tween, tween};
pub use wait::{Wait, game_time, wait, wait_frames, wait_until};
#[cfg(feature = "durable")]
pub(crate) use {next_phase::phase_of, wait::end_of_wait};

//! What happens in a match, written in the order in which it happens.
//!
//! [`story`], [`waves`] and [`boss`] run on the frame thread and borrow the world between awaits.
//! Each script in [`bugs`] is one of thousands of `Send` tasks, on any thread.

pub mod boss;
pub mod bugs;
pub mod story;
pub mod upkeep;
pub mod waves;

use std::time::Duration;

const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

//! The console and the sound. It follows the game's [`News`](crate::game::News) and reads the
//! world, and changes neither.

pub mod audio;
pub mod console;
pub mod frame_times;
pub mod mixer;

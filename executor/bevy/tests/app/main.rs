//! framebeat-bevy on headless `App`s.

mod access;
#[cfg(feature = "asset")]
mod assets;
mod brains;
mod ending;
mod frames;
#[cfg(feature = "reflect")]
mod game;
mod owners;
mod support;
mod waits;

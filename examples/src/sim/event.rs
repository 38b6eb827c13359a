//! What the simulation tells the presentation. Nothing flows back.

use glam::Vec2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// A line for the player to read.
    Banner(String),
    /// Something audible happened at a place.
    Sound(Sound, Vec2),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sound {
    Shot,
    Squish,
    Hurt,
    Pickup,
    Blast,
    Roar,
}

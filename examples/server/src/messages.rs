//! What the server and its clients send each other, as JSON.

use serde::{Deserialize, Serialize};

use crate::game::World;

/// From a client: the way in which its player walks. Only the signs count.
#[derive(Serialize, Deserialize)]
pub struct Steer(pub [i32; 2]);

/// From the server.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice<W = World> {
    /// The world after a tick. A client that reads slowly is not sent every one.
    World(W),
    /// The last message of a match that has ended.
    Over,
    /// The last message of a match that has been saved. Join it again on another server.
    Moved,
    /// The last message of a match that could not be saved.
    Lost,
    /// The only message to a player who was not let in.
    Refused(String),
}

impl Notice<&World> {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

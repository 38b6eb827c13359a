//! The server on tokio.

use super::super::peer as tokio;

#[path = "plain.rs"]
mod schedule;
#[path = "server.rs"]
mod server;

pub use server::play;

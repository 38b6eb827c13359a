//! The server on framebeat, unchanged.

use framebeat_tokio as tokio;

#[path = "plain.rs"]
mod schedule;
#[path = "server.rs"]
mod server;

pub use server::play;

//! The server on framebeat, with frames and rings.

use framebeat_tokio as tokio;

#[path = "adopted.rs"]
mod schedule;
#[path = "server.rs"]
mod server;

pub use server::play;

//! A game server whose matches are rooms, and bots that play on it over WebSockets.
//!
//! ```sh
//! cargo run --release -p framebeat-server -- serve
//! cargo run --release -p framebeat-server -- bots
//! ```
//!
//! The book's page on rooms shows how a match moves from one server to another.

mod bots;
mod connection;
mod game;
mod lobby;
mod messages;
mod saves;
mod web;

use clap::Parser;

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Hosts matches until SIGTERM or Ctrl-C, and then saves those that are not over.
    Serve(web::Options),
    /// Plays matches, and follows each to the next server when its own is drained.
    Bots(bots::Options),
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Serve(options) => web::serve(options).await,
        Command::Bots(options) => bots::play(options).await,
    }
}

//! How punctually a 60 Hz UDP game server ticks, with 32 clients and every thread busy with
//! background work.
//!
//! The server is the `game_server` example of framebeat-tokio. `swapped` is tokio's source,
//! unchanged, on framebeat. `framebeat` also ticks by frames and plans in a background ring.

use std::io;

// The game takes real tokio from here.
use tokio as peer;

use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

#[path = "../../../executor/tokio/examples/game_server/game/mod.rs"]
mod game;

const TICKS: usize = 200;

pub fn rows() -> Vec<Row> {
    let sample = |play: fn(usize) -> io::Result<game::Report>| {
        move |length| {
            let report = play(TICKS * length).expect("loopback works");
            assert!(report.snapshots >= (TICKS * length) as u64, "the clients were not served");
            let micros = |share| report.tick_error(share).as_secs_f64() * 1e6;
            [micros(0.99), micros(0.5), 1e6 / report.routes_per_second()]
        }
    };
    let row = Row::new("game-server")
        .slow()
        .metric("p99 tick error µs", [Target::Beats(Rival::Peer(Tokio::NAME), 5.0)])
        .metric("median tick error µs", [])
        .metric("µs per background job", [])
        .subject(Framebeat::NAME, sample(game::with_frames::play))
        .subject("swapped", sample(game::on_framebeat::play))
        .peer(Tokio::NAME, sample(game::on_tokio::play));
    vec![row]
}

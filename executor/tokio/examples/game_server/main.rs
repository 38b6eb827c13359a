//! An authoritative 60 Hz game server with UDP clients on loopback, under background load.
//!
//! ```sh
//! cargo run --release -p framebeat-tokio --example game_server
//! ```
//!
//! `game/server.rs` is built three times: on tokio, unchanged on framebeat, and on framebeat with
//! the frames and rings of `game/adopted.rs`.

mod game;

use game::{on_framebeat, on_tokio, with_frames};
use real_tokio as peer;

const TICKS: usize = if cfg!(test) { 20 } else { 300 };

fn main() -> std::io::Result<()> {
    let builds: [(_, fn(_) -> _); 3] = [
        ("tokio", on_tokio::play),
        ("framebeat", on_framebeat::play),
        ("with frames", with_frames::play),
    ];
    println!(
        "{:<12} {:>14} {:>11} {:>10} {:>12}",
        "", "median error", "p99 error", "snapshots", "background"
    );
    for (name, play) in builds {
        let report = play(TICKS)?;
        let (median, p99) = (report.tick_error(0.5), report.tick_error(0.99));
        println!(
            "{name:<12} {median:>14.1?} {p99:>11.1?} {:>10} {:>10.0}/s",
            report.snapshots,
            report.routes_per_second()
        );
    }
    Ok(())
}

//! The command line.

use clap::{Parser, builder::RangedU64ValueParser};
use std::path::PathBuf;

pub(crate) const MAX_AGENTS: u64 = 1_000_000;

/// A swarm shooter on framebeat, in which every bug is a routine. An autopilot plays one short round:
/// three waves and a boss. To take over, walk with W, A, S and D, and fire with the arrows or Space.
/// Shift dashes, and Esc pauses. F5 quick-saves, F9 quick-loads and R rewinds.
#[derive(Debug, Parser)]
#[command(name = "arena", version, allow_negative_numbers = true)]
pub struct Options {
    /// Open no window
    #[arg(long)]
    pub headless: bool,

    /// Save the last frame as a PNG file, with or without a window
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,

    /// Save a profile of the last 600 frames as an HTML page
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,

    /// Run flat out, at 1/60 s of game time a frame. The checksum then depends on --seed, --agents
    /// and --frames alone, if no key is pressed
    #[arg(long)]
    pub unpaced: bool,

    /// Play exactly N frames, through as many rounds as that takes [default: one round]
    #[arg(long, value_name = "N")]
    pub frames: Option<u64>,

    /// Decides the terrain, the swarm and all luck
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,

    /// Threads beside the frame thread; 0 works too [default: one per other core]
    #[arg(long, value_name = "N")]
    pub workers: Option<usize>,

    /// Bugs at the start, up to 1000000
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(0..=MAX_AGENTS))]
    pub agents: usize,

    /// Save the match after this frame, and play on
    #[arg(long, value_name = "FRAME", requires = "save")]
    pub freeze_at: Option<u64>,

    /// Where --freeze-at saves
    #[arg(long, value_name = "FILE", requires = "freeze_at")]
    pub save: Option<PathBuf>,

    /// Go on from a save. It decides the seed and the agents; --frames counts from the match's start
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    pub thaw: Option<PathBuf>,

    /// Record every frame's input and checksum
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// Play a recording, and fail at the first frame that differs. It decides the seed and the agents
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
}

impl Options {
    /// Whether every frame goes on a tape, or must match one, which rules out a rewind.
    pub fn is_taping(&self) -> bool {
        self.save.is_some() || self.record.is_some() || self.replay.is_some()
    }
}

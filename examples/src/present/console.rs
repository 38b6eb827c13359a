//! The match as lines of text.

use super::{frame_times::FrameTimes, mixer::Meter};
use crate::game::News;
use crate::options::Options;
use crate::sim::{Event, Outcome, Player, World};
use framebeat::prelude::*;
use std::io::{self, Write};
use std::sync::Arc;

pub fn print_opening(options: &Options, agents: usize, seed: u64) -> io::Result<()> {
    let pace = if options.unpaced { "unpaced" } else { "60 frames a second" };
    writeln!(io::stdout(), "arena: {agents} agents, seed {seed}, {pace}")
}

/// Prints each banner, and the state of play once a second. Nobody is watching a match whose output
/// cannot be written, so that ends it.
pub fn start_commentary(world: Local<World>, news: &Signal<Arc<News>>) {
    let mut news = news.subscribe();
    new_task().name("commentary").spawn_local(async move {
        let mut second = 0;
        while let Some(news) = news.recv().await {
            let is_new_second = std::mem::replace(&mut second, news.time.as_secs()) != second;
            if world.with(|w| comment(&news, is_new_second.then_some(w))).is_err() {
                return Handle::current().request_shutdown();
            }
        }
    });
}

fn comment(news: &News, world: Option<&World>) -> io::Result<()> {
    let time = news.time.as_secs_f32();
    for event in &news.events {
        if let Event::Banner(banner) = event {
            writeln!(io::stdout(), "{time:6.1} s  ** {banner} **")?;
        }
    }
    world.map_or(Ok(()), |world| writeln!(io::stdout(), "{time:6.1} s  {}", status(world)))
}

fn status(world: &World) -> String {
    let World { chapter, kills, .. } = world;
    let (bugs, health) = (world.bugs_alive(), bar(world.player.health / Player::MAX_HEALTH));
    let boss = world.boss.map(|boss| format!("  boss {}", bar(boss.health))).unwrap_or_default();
    let slow = if world.enemy_time_scale < 1.0 { "  slow motion" } else { "" };
    format!("{chapter:<7}  bugs {bugs:<6} kills {kills:<5} health {health}{boss}{slow}")
}

fn bar(share: f32) -> String {
    format!("[{:.<10}]", "#".repeat((share * 10.0).ceil() as usize))
}

/// How a run went.
pub struct Summary<'a> {
    pub world: &'a World,
    pub interrupted: bool,
    pub paced: bool,
    pub times: FrameTimes,
    pub audio: Option<Meter>,
}

impl Summary<'_> {
    pub fn print(&self) -> io::Result<()> {
        let Self { world, times, .. } = self;
        let mut out = io::stdout().lock();
        writeln!(out)?;
        if self.interrupted {
            writeln!(out, "interrupted: shut down cleanly")?;
        }
        let won = world.outcomes.iter().filter(|&&outcome| outcome == Outcome::Victory).count();
        writeln!(out, "rounds: {won} won, {} lost", world.outcomes.len() - won)?;
        writeln!(out, "kills: {}", world.kills)?;
        if let Some(meter) = self.audio {
            writeln!(out, "audio: {meter}")?;
        }
        writeln!(out, "frames: {}", world.frame)?;
        if times.work.count() > 0 {
            writeln!(out, "frame time: {}", times.work)?;
            if self.paced {
                writeln!(out, "frame lateness: {}", times.lateness)?;
            }
        }
        writeln!(out, "checksum: {:016x}", world.checksum())
    }
}

//! The read-outs round the edge of the picture.

use crate::game::News;
use crate::render::{Colour, DrawList, Layer, Layer::Hud as HUD, SIZE, rgb};
use crate::sim::{Event, Player, World};
use glam::{Vec2, vec2};
use std::{collections::VecDeque, time::Duration};

pub const WHITE: Colour = rgb(0xeef4ff);
pub const GREY: Colour = rgb(0x93a4c0);
pub const BLUE: Colour = rgb(0x50c8ff);
pub const GOLD: Colour = rgb(0xffc857);
pub const PINK: Colour = rgb(0xff4f8b);
const GREEN: Colour = rgb(0x58e08a);
pub const MARGIN: f32 = 12.0;

const BANNER_TIME: Duration = Duration::from_secs(2);
const GRAPH: Vec2 = vec2(200.0, 40.0);
/// The top of the graph: a frame at 60 Hz.
const BUDGET_MS: f32 = 1000.0 / 60.0;

#[derive(Default)]
pub struct Hud {
    now: Duration,
    banner: String,
    banner_since: Duration,
    /// Milliseconds that recent frames took to simulate and to draw, oldest first.
    times: VecDeque<[f32; 2]>,
}

impl Hud {
    pub fn follow(&mut self, news: &News) {
        self.now = news.time;
        for event in &news.events {
            if let Event::Banner(banner) = event {
                (self.banner, self.banner_since) = (banner.to_uppercase(), news.time);
            }
        }
    }

    pub fn note_times(&mut self, simulate: Duration, draw: Duration) {
        if self.times.len() == GRAPH.x as usize {
            self.times.pop_front();
        }
        self.times.push_back([simulate, draw].map(|time| time.as_secs_f32() * 1e3));
    }

    pub fn record(&self, world: &World, is_manual: bool, list: &DrawList) {
        vitals(&world.player, list);
        score(world, list);
        self.graph(list);
        self.banner(list);
        if let Some(boss) = world.boss {
            let corner = panel(HUD, vec2(SIZE.x / 2.0 - 180.0, MARGIN), vec2(360.0, 42.0), list);
            list.centred_text(HUD, corner + Vec2::X * 170.0, 1.0, WHITE, "THE BROODMOTHER");
            let colour = if boss.armoured { GREY } else { PINK };
            bar(corner + Vec2::Y * 13.0, vec2(340.0, 10.0), boss.health, colour, list);
        }
        let hint = match is_manual {
            true => "WASD move  ARROWS or SPACE fire  SHIFT dash  ESC pause",
            false => "AUTOPILOT - press W, A, S or D to take over",
        };
        list.centred_text(HUD, vec2(SIZE.x / 2.0, SIZE.y - 22.0), 1.0, WHITE, hint);
    }

    fn banner(&self, list: &DrawList) {
        let age = self.now - self.banner_since;
        if age < BANNER_TIME && !self.banner.is_empty() {
            let size = vec2(self.banner.len() as f32 * 16.0 + 32.0, 32.0);
            list.fill(HUD, vec2((SIZE.x - size.x) / 2.0, 77.0), size, Colour::ZERO, 0.45);
            let typed: String = self.banner.chars().take(age.as_millis() as usize / 8).collect();
            list.centred_text(HUD, vec2(SIZE.x / 2.0, 84.0), 2.0, GOLD, &typed);
        }
    }

    fn graph(&self, list: &DrawList) {
        let size = GRAPH + vec2(20.0, 36.0);
        let corner = panel(HUD, vec2(MARGIN, SIZE.y - MARGIN - size.y), size, list);
        let top = corner + Vec2::Y * 16.0;
        list.fill(HUD, top, GRAPH.with_y(1.0), GREY, 0.5);
        list.text(HUD, top + vec2(GRAPH.x - 56.0, 3.0), 1.0, GREY, "16.7 ms");

        for (series, (name, colour)) in [("GAME", BLUE), ("DRAW", GOLD)].into_iter().enumerate() {
            let latest = self.times.back().map_or(0.0, |times| times[series]);
            let label = format!("{name} {latest:.1}");
            list.text(HUD, corner + Vec2::X * 104.0 * series as f32, 1.0, colour, &label);
            for (column, times) in self.times.iter().enumerate() {
                let height = ((times[series] / BUDGET_MS).min(1.0) * GRAPH.y).ceil();
                let peak = top + vec2(column as f32, GRAPH.y - height);
                list.fill(HUD, peak, vec2(1.0, height), colour, 0.25);
                list.fill(HUD, peak, Vec2::ONE, colour, 1.0);
            }
        }
    }
}

fn vitals(player: &Player, list: &DrawList) {
    let corner = panel(HUD, Vec2::splat(MARGIN), vec2(220.0, 58.0), list);
    let health = player.health / Player::MAX_HEALTH;
    let rows = [
        ("HEALTH", health, if health > 0.3 { GREEN } else { PINK }),
        ("GUNS", player.barrels as f32 / Player::MAX_BARRELS as f32, GOLD),
        ("DASH", 1.0 - player.recharge / Player::DASH_RECHARGE, BLUE),
    ];
    for (row, (name, share, colour)) in rows.into_iter().enumerate() {
        let corner = corner + Vec2::Y * 15.0 * row as f32;
        list.text(HUD, corner, 1.0, GREY, name);
        bar(corner + Vec2::X * 56.0, vec2(144.0, 8.0), share, colour, list);
    }
}

fn score(world: &World, list: &DrawList) {
    let corner = panel(HUD, vec2(SIZE.x - MARGIN - 220.0, MARGIN), vec2(220.0, 58.0), list);
    list.text(HUD, corner, 2.0, WHITE, &format!("{} KILLS", world.kills));
    let chapter = format!("round {}, {}", world.round, world.chapter).to_uppercase();
    list.text(HUD, corner + Vec2::Y * 20.0, 1.0, GOLD, &chapter);
    let swarm = format!("{} BUG ROUTINES", world.bugs_alive());
    list.text(HUD, corner + Vec2::Y * 32.0, 1.0, GREY, &swarm);
}

/// Draws a pane of dark glass, and returns the corner of the space inside it.
pub fn panel(layer: Layer, corner: Vec2, size: Vec2, list: &DrawList) -> Vec2 {
    list.fill(layer, corner, size, rgb(0x080c18), 0.85);
    list.outline(layer, corner, size, rgb(0x34466a));
    corner + 10.0
}

fn bar(corner: Vec2, size: Vec2, share: f32, colour: Colour, list: &DrawList) {
    let filled = size.with_x(size.x * share);
    list.fill(HUD, corner, size, colour, 0.18);
    list.fill(HUD, corner, filled, colour, 1.0);
    list.fill(HUD, corner, filled.with_y(2.0), WHITE, 0.45);
}

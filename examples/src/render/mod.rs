//! Turns draw commands into pixels. All of it runs on the render module, a frame behind the game.

mod band;
mod command;
mod figure;
mod ground;
mod light;
pub mod models;
mod sprites;

pub use band::{Colour, Pixel, rgb};
pub use command::{Draw, DrawList, Layer};
pub use figure::{Model, Pose};

use crate::sim::{Camera, Terrain};
use band::Band;
use framebeat::prelude::*;
use glam::Vec2;
use ground::Ground;
use light::LightMap;
use sprites::Sprites;
use std::sync::Arc;

/// Pixels along the side of a tile.
pub const TILE: f32 = 16.0;
/// The picture's size never changes; a window scales it.
pub const SIZE: Vec2 = Vec2::new(Camera::VIEW.x * TILE, Camera::VIEW.y * TILE);
pub const WIDTH: usize = SIZE.x as usize;
pub const HEIGHT: usize = SIZE.y as usize;
/// Few enough rows that a band stays in a core's cache from the first command to the last.
const BAND_ROWS: usize = 64;

pub struct Renderer {
    ground: Ground,
    sprites: Sprites,
    commands: Vec<(u64, Draw)>,
    pixels: Vec<Pixel>,
}

impl Renderer {
    pub fn new(terrain: Arc<Terrain>) -> Self {
        Self {
            sprites: Sprites::new(&terrain),
            ground: Ground::new(terrain),
            commands: Vec::new(),
            pixels: vec![Pixel::default(); WIDTH * HEIGHT],
        }
    }

    /// Takes the commands out of `list`, and carries them out in the order of their keys.
    pub fn draw(&mut self, list: &DrawList) {
        let Self { ground, sprites, commands, pixels } = self;
        list.commands.merge_into(commands);
        ground.scroll_to(list.origin);

        parallel::for_chunks_mut(pixels, WIDTH * BAND_ROWS, |offset, pixels| {
            let band = &mut Band::new(pixels, WIDTH, offset / WIDTH);
            let mut lights = LightMap::over(band);
            ground.paint(band);
            for (_, command) in commands.iter() {
                match *command {
                    Draw::Stain { centre, radius, colour, opacity } => {
                        band.stain(centre, radius, colour, opacity);
                    }
                    Draw::Bug { species, pose } => sprites.bug(species, pose).paint(band, pose.at),
                    Draw::Figure { model, pose } => model.paint(band, pose),
                    Draw::Light { centre, radius, colour } => lights.add(centre, radius, colour),
                    Draw::Illuminate { ambient } => lights.illuminate(band, ambient),
                    Draw::Glow { head, tail, radius, colour } => {
                        band.glow(head, tail, radius, colour);
                    }
                    Draw::Ring { centre, radius, width, colour } => {
                        band.ring(centre, radius, width, colour);
                    }
                    Draw::Box { corner, size, colour, opacity } => {
                        band.fill(corner, size, colour, opacity);
                    }
                    Draw::Letter { corner, letter, size, colour } => {
                        band.letter(corner, letter, size, colour);
                    }
                    Draw::Map { centre } => sprites.map.paint(band, centre),
                }
            }
        });
    }

    /// The last picture drawn, row by row.
    pub fn pixels(&self) -> &[Pixel] {
        &self.pixels
    }
}

/// A number from 0 to 1 that looks random, and is always the same for the same arguments.
pub fn scatter(a: u32, b: u32) -> f32 {
    let bytes = (u64::from(a) << 32 | u64::from(b)).to_le_bytes();
    f32::from(xxhash_rust::xxh3::xxh3_64(&bytes) as u16) / 65_536.0
}

//! Small pictures that are painted once and copied ever after.

use super::band::{Band, Pixel, cover, pixel};
use super::{Pose, models, rgb};
use crate::sim::{Species, Terrain};
use glam::{IVec2, Vec2};
use std::f32::consts::TAU;

const HEADINGS: usize = 32;
const STEPS: usize = 4;

pub struct Sprites {
    /// By species, then by heading and step.
    bugs: [Vec<Sprite>; 3],
    pub map: Sprite,
}

impl Sprites {
    pub fn new(terrain: &Terrain) -> Self {
        let cast = [(models::DRONE, 18), (models::CHARGER, 26), (models::SPITTER, 22)];
        let bugs = cast.map(|(model, side)| {
            let poses = (0..HEADINGS * STEPS).map(|index| Pose {
                at: Vec2::splat(side as f32 / 2.0),
                facing: Vec2::from_angle((index / STEPS) as f32 * TAU / HEADINGS as f32),
                stride: index as f32 / STEPS as f32,
            });
            poses.map(|pose| Sprite::new(side, |band| model.paint(band, pose))).collect()
        });
        let side = Terrain::SIDE / 2;
        let map = Sprite::new(side as usize, |band| {
            band.spans(IVec2::ZERO, IVec2::splat(side), |start, row| {
                for (x, dot) in (0..).zip(row) {
                    let is_rock = terrain.is_rock(start.with_x(x) * 2);
                    *dot = pixel(rgb(if is_rock { 0x46566e } else { 0x101826 }), 1.0);
                }
            });
        });
        Self { bugs, map }
    }

    /// The sprite that is nearest to `pose`.
    pub fn bug(&self, species: Species, pose: Pose) -> &Sprite {
        let turns = pose.facing.to_angle() / TAU + 1.0;
        let heading = (turns * HEADINGS as f32 + 0.5) as usize % HEADINGS;
        let step = (pose.stride * STEPS as f32) as usize % STEPS;
        &self.bugs[species as usize][heading * STEPS + step]
    }
}

/// A square picture.
pub struct Sprite {
    side: usize,
    pixels: Vec<Pixel>,
}

impl Sprite {
    fn new(side: usize, paint: impl FnOnce(&mut Band)) -> Self {
        let mut pixels = vec![Pixel::default(); side * side];
        paint(&mut Band::new(&mut pixels, side, 0));
        Self { side, pixels }
    }

    pub fn paint(&self, band: &mut Band, centre: Vec2) {
        let size = IVec2::splat(self.side as i32);
        let corner = centre.as_ivec2() - size / 2;
        band.spans(corner, size, |start, span| {
            let skipped = (start - corner).as_usizevec2();
            let row = &self.pixels[skipped.y * self.side + skipped.x..];
            for (below, &top) in span.iter_mut().zip(row).filter(|(_, top)| top[3] > 0) {
                cover(below, top);
            }
        });
    }
}

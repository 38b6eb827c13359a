//! The terrain's picture. Patches of it are painted as they scroll into view, and then kept.

use super::band::{Band, Colour, Pixel, pixel};
use super::{SIZE, TILE, figure::SUN, rgb, scatter};
use crate::sim::Terrain;
use fastnoise_lite::FastNoiseLite;
use framebeat::prelude::*;
use glam::{FloatExt, IVec2, Vec2};
use std::{collections::HashMap, sync::Arc};

/// Pixels along the side of a patch.
const PATCH: i32 = 32;
/// The ground is painted in dots of this many pixels a side.
const DOT: i32 = 2;
/// In tiles.
const PAD_RADIUS: f32 = 5.0;

pub struct Ground {
    landscape: Landscape,
    origin: IVec2,
    /// By their top left corners.
    patches: HashMap<IVec2, Vec<Pixel>>,
}

impl Ground {
    pub fn new(terrain: Arc<Terrain>) -> Self {
        let mut noise = FastNoiseLite::new();
        noise.set_frequency(Some(1.0));
        let landscape = Landscape { terrain, noise };
        Self { landscape, origin: IVec2::ZERO, patches: HashMap::new() }
    }

    pub fn scroll_to(&mut self, origin: IVec2) {
        self.origin = origin;
        let (first, last) =
            (origin - origin.rem_euclid(IVec2::splat(PATCH)), origin + SIZE.as_ivec2());
        // The margin saves a shaking camera from painting the same patches again and again.
        let (min, max) = (first - PATCH, last + PATCH);
        self.patches.retain(|corner, _| corner.clamp(min, max) == *corner);

        let steps = |from, to| (from..to).step_by(PATCH as usize);
        let mut fresh: Vec<_> = steps(first.y, last.y)
            .flat_map(|y| steps(first.x, last.x).map(move |x| IVec2::new(x, y)))
            .filter(|corner| !self.patches.contains_key(corner))
            .map(|corner| (corner, Vec::new()))
            .collect();
        parallel::for_each_mut(&mut fresh, |_, (corner, pixels)| {
            *pixels = self.landscape.patch(*corner);
        });
        self.patches.extend(fresh);
    }

    pub fn paint(&self, band: &mut Band) {
        for (corner, pixels) in &self.patches {
            let corner = corner - self.origin;
            band.spans(corner, IVec2::splat(PATCH), |start, span| {
                let skipped = start - corner;
                let row = &pixels[(skipped.y * PATCH + skipped.x) as usize..];
                span.copy_from_slice(&row[..span.len()]);
            });
        }
    }
}

/// The colour of each place on the map.
struct Landscape {
    terrain: Arc<Terrain>,
    noise: FastNoiseLite,
}

impl Landscape {
    fn patch(&self, corner: IVec2) -> Vec<Pixel> {
        let mut pixels = vec![Pixel::default(); (PATCH * PATCH) as usize];
        let mut band = Band::new(&mut pixels, PATCH as usize, 0);
        let dots = || (0..PATCH).step_by(DOT as usize);
        for dot in dots().flat_map(|y| dots().map(move |x| IVec2::new(x, y))) {
            let paint = pixel(self.colour(corner + dot), 1.0);
            band.spans(dot, IVec2::splat(DOT), |_, span| span.fill(paint));
        }
        pixels
    }

    fn colour(&self, dot: IVec2) -> Colour {
        let place = dot.as_vec2() / TILE;
        let grit = scatter(dot.x as u32, dot.y as u32);
        let rough = self.noise(place, 0.8);
        let is_rock = |place| self.rockiness(place) + rough * 0.15 > 0.45;
        if is_rock(place) {
            return self.rock(place);
        }
        let floor = pad(place - Terrain::CENTRE).unwrap_or_else(|| self.soil(place, rough, grit));
        floor * if is_rock(place + SUN.truncate()) { 0.5 } else { 1.0 }
    }

    fn soil(&self, place: Vec2, rough: f32, grit: f32) -> Colour {
        const DRY_TO_LUSH: [u32; 6] = [0x6b6058, 0x5f5753, 0x544f4f, 0x46524c, 0x3c594c, 0x3f6650];
        let damp = self.noise(place, 0.07) * 2.6 + rough * 0.45 + grit * 0.4 + 2.6;
        let speck = match grit {
            ..0.012 => 1.35,
            0.97.. => 0.8,
            _ => 1.0,
        };
        rgb(DRY_TO_LUSH[(damp as usize).min(5)]) * speck
    }

    fn rock(&self, place: Vec2) -> Colour {
        let height = |place| self.rockiness(place) * 1.3 + self.noise(place, 0.55) * 0.22;
        let here = height(place);
        let slope = Vec2::from(Vec2::AXES.map(|axis| here - height(place + axis * 0.2))) / 0.2;
        let sunlight = slope.extend(1.0).normalize().dot(SUN).max(0.0);
        rgb(0x2a2c44).lerp(rgb(0xa4a8c0), (sunlight * sunlight * 6.0).round() / 6.0)
    }

    /// From 0 on open ground to 1 in rock, with a slope in between.
    fn rockiness(&self, place: Vec2) -> f32 {
        let corner = (place - 0.5).floor();
        let (tile, share) = (corner.as_ivec2(), place - 0.5 - corner);
        let rock = |x, y| f32::from(self.terrain.is_rock(tile + IVec2::new(x, y)));
        let row = |y| FloatExt::lerp(rock(0, y), rock(1, y), share.x);
        FloatExt::lerp(row(0), row(1), share.y)
    }

    fn noise(&self, place: Vec2, frequency: f32) -> f32 {
        self.noise.get_noise_2d(place.x * frequency, place.y * frequency)
    }
}

/// The landing pad, if it reaches this far from its centre.
fn pad(offset: Vec2) -> Option<Colour> {
    let from_rim = PAD_RADIUS - offset.length();
    let colour = match from_rim {
        ..0.0 => return None,
        ..0.2 => 0x8890a0,
        ..0.7 if (offset.to_angle() * 16.0).sin() > 0.0 => 0xc8a038,
        ..0.7 => 0x2c2e38,
        2.6..2.85 => 0x98a4b4,
        _ if (offset / 1.5).fract_gl().min_element() < 0.08 => 0x3c424e,
        _ => 0x525a68,
    };
    Some(rgb(colour))
}

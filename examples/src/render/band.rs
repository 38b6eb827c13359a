//! Some rows of a picture, and the simple shapes. A shape is clipped to the rows, so threads can
//! paint the same commands on different bands.

use font8x8::legacy::BASIC_LEGACY;
use glam::{IVec2, UVec3, Vec2, Vec3};
use std::ops::Range;

/// Red, green and blue. 1 is a screen's brightest, but light may be brighter.
pub type Colour = Vec3;
/// Blue, green, red and opacity. The first three are already multiplied by the last.
pub type Pixel = [u8; 4];

pub const fn rgb(hex: u32) -> Colour {
    let [_, r, g, b] = hex.to_be_bytes();
    Colour::new(r as f32 / 255.0, g as f32 / 255.0, b as f32 / 255.0)
}

pub fn pixel(colour: Colour, opacity: f32) -> Pixel {
    let [r, g, b] = (colour.min(Colour::ONE) * 255.0).as_u8vec3().to_array();
    fade([b, g, r, 255], weight(opacity))
}

/// A share from 0 to 1, in 256ths.
pub fn weight(share: f32) -> u32 {
    u32::from((share * 256.0) as u16).min(256)
}

/// Multiplies by a [`weight`], two channels at a time.
fn fade(pixel: Pixel, weight: u32) -> Pixel {
    const EVEN: u32 = 0x00ff_00ff;
    let bits = u32::from_le_bytes(pixel);
    let (even, odd) = ((bits & EVEN) * weight, (bits >> 8 & EVEN) * weight);
    (even >> 8 & EVEN | odd & !EVEN).to_le_bytes()
}

/// Lays `top` over `below`.
pub fn cover(below: &mut Pixel, top: Pixel) {
    let through = fade(*below, 256 - u32::from(top[3]));
    *below = (u32::from_le_bytes(top) + u32::from_le_bytes(through)).to_le_bytes();
}

fn brighten(below: &mut Pixel, light: UVec3, weight: u32) {
    for (below, light) in below.iter_mut().zip([light.z, light.y, light.x]) {
        *below = (u32::from(*below) + light * weight / 256).min(255) as u8;
    }
}

pub struct Band<'a, T = Pixel> {
    cells: &'a mut [T],
    width: i32,
    pub rows: Range<i32>,
}

impl<'a, T> Band<'a, T> {
    pub fn new(cells: &'a mut [T], width: usize, top: usize) -> Self {
        let rows = top as i32..(top + cells.len() / width) as i32;
        Self { cells, width: width as i32, rows }
    }

    /// Visits each row's share of a rectangle, with the place where that share starts.
    pub fn spans(&mut self, corner: IVec2, size: IVec2, mut visit: impl FnMut(IVec2, &mut [T])) {
        let min = corner.max(IVec2::new(0, self.rows.start));
        let max = (corner + size).min(IVec2::new(self.width, self.rows.end));
        if min.x < max.x {
            for y in min.y..max.y {
                let row = &mut self.cells[((y - self.rows.start) * self.width) as usize..];
                visit(min.with_y(y), &mut row[min.x as usize..max.x as usize]);
            }
        }
    }

    /// Visits each cell within `reach` of `centre` on both axes, with its offset from there.
    pub fn around(&mut self, centre: Vec2, reach: Vec2, mut visit: impl FnMut(Vec2, &mut T)) {
        if centre.y + reach.y < self.rows.start as f32 || centre.y - reach.y > self.rows.end as f32
        {
            return;
        }
        let corner = (centre - reach + 0.5).as_ivec2();
        self.spans(corner, (centre + reach + 0.5).as_ivec2() - corner, |start, span| {
            let first = start.as_vec2() + 0.5 - centre;
            for (x, cell) in (0..).zip(span) {
                visit(first.with_x(first.x + x as f32), cell);
            }
        });
    }
}

impl Band<'_> {
    pub fn fill(&mut self, corner: Vec2, size: Vec2, colour: Colour, opacity: f32) {
        self.spans(corner.as_ivec2(), size.as_ivec2(), |_, span| {
            let paint = pixel(colour, opacity);
            span.iter_mut().for_each(|below| cover(below, paint));
        });
    }

    pub fn stain(&mut self, centre: Vec2, radius: f32, colour: Colour, opacity: f32) {
        let (paint, falloff) = (pixel(colour, opacity), radius.powi(-2));
        self.around(centre, Vec2::splat(radius), |offset, below| {
            let depth = 1.0 - offset.length_squared() * falloff;
            if depth > 0.0 {
                cover(below, fade(paint, weight(depth * 2.5)));
            }
        });
    }

    pub fn glow(&mut self, head: Vec2, tail: Vec2, radius: f32, colour: Colour) {
        let (light, falloff) = ((colour * 255.0).as_uvec3(), radius.powi(-2));
        let half = (head - tail) / 2.0;
        let axis = half / half.length_squared().max(0.01);
        self.around(tail + half, half.abs() + radius, |offset, below| {
            let off_line = offset - half * offset.dot(axis).clamp(-1.0, 1.0);
            let depth = 1.0 - off_line.length_squared() * falloff;
            if depth > 0.0 {
                brighten(below, light, weight(depth.powi(4)));
            }
        });
    }

    pub fn ring(&mut self, centre: Vec2, radius: f32, width: f32, colour: Colour) {
        let light = (colour * 255.0).as_uvec3();
        self.around(centre, Vec2::splat(radius + width), |offset, below| {
            let depth = 1.0 - (offset.length() - radius).abs() / width;
            if depth > 0.0 {
                brighten(below, light, weight(depth * depth));
            }
        });
    }

    pub fn letter(&mut self, corner: Vec2, letter: char, size: f32, colour: Colour) {
        let Some(rows) = BASIC_LEGACY.get(letter as usize) else { return };
        let (corner, size) = (corner.as_ivec2(), size as i32);
        self.spans(corner, IVec2::splat(8 * size), |start, span| {
            let (ink, row) = (pixel(colour, 1.0), rows[((start.y - corner.y) / size) as usize]);
            for (x, below) in (start.x - corner.x..).zip(span) {
                if row >> (x / size) & 1 == 1 {
                    *below = ink;
                }
            }
        });
    }
}

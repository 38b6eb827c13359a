//! Creatures and things, built of shiny ellipsoids and seen from above.

use super::band::{Band, Colour, cover, pixel};
use glam::{Vec2, Vec3};
use std::f32::consts::TAU;

/// The unit vector towards the sun, which is beyond the top left corner.
pub const SUN: Vec3 = Vec3::new(-0.48, -0.6, 0.64);
/// The slope that mirrors the sun into the eye.
const GLINT: Vec3 = Vec3::new(-0.265, -0.331, 0.906);

/// Parts, from the lowest to the highest. It faces along `x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model(pub &'static [Part]);

/// An ellipsoid. One that is off the model's axis has a twin on the other side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    pub from: Vec2,
    pub to: Vec2,
    pub radius: f32,
    pub colour: Colour,
    /// How far `to` moves back and forth in a stride.
    pub swing: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub at: Vec2,
    /// Its length is the scale.
    pub facing: Vec2,
    /// Strides taken.
    pub stride: f32,
}

impl Model {
    pub(super) fn paint(self, band: &mut Band, pose: Pose) {
        let shadow = pose.at - SUN.truncate() * 3.0 * pose.facing.length();
        for ellipse in self.ellipses(Pose { at: shadow, ..pose }) {
            ellipse.paint(band, |_| (Colour::ZERO, 0.35));
        }
        for ellipse in self.ellipses(pose) {
            ellipse.paint(band, |normal| {
                let matt = ellipse.colour * (0.42 + 0.85 * normal.dot(SUN).max(0.0));
                let gloss = 0.45 * normal.dot(GLINT).max(0.0).powi(32);
                (matt + gloss, 1.0)
            });
        }
    }

    fn ellipses(self, Pose { at, facing, stride }: Pose) -> impl Iterator<Item = Ellipse> {
        let (step, scale) = ((stride * TAU).sin(), facing.length());
        self.0.iter().flat_map(move |part| {
            let sides: &[f32] = if part.to.y == 0.0 { &[1.0] } else { &[1.0, -1.0] };
            sides.iter().map(move |&side| {
                let place = |point: Vec2| at + facing.rotate(point.with_y(point.y * side));
                let (from, to) =
                    (place(part.from), place(part.to + Vec2::X * part.swing * step * side));
                let radii = Vec2::new(from.distance(to) / 2.0, 0.0) + part.radius * scale;
                let axis = (to - from).normalize_or(Vec2::X);
                Ellipse { centre: from.midpoint(to), axis, radii, colour: part.colour }
            })
        })
    }
}

struct Ellipse {
    centre: Vec2,
    axis: Vec2,
    radii: Vec2,
    colour: Colour,
}

impl Ellipse {
    /// `shade` is given the surface's normal, and returns its colour and opacity.
    fn paint(&self, band: &mut Band, shade: impl Fn(Vec3) -> (Colour, f32)) {
        let Self { centre, axis, radii, .. } = *self;
        let reach = axis.abs() * (radii.x - radii.y) + radii.y + 1.0;
        band.around(centre, reach, |offset, below| {
            let local = Vec2::new(axis.dot(offset), axis.perp_dot(offset)) / radii;
            let coverage = (1.0 - local.length()) * radii.y + 0.5;
            if coverage > 0.0 {
                let height = (1.0 - local.length_squared()).max(0.0).sqrt();
                let (colour, opacity) = shade(axis.rotate(local).extend(height));
                cover(below, pixel(colour, opacity * coverage.min(1.0)));
            }
        });
    }
}

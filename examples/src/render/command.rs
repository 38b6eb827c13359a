//! What can be drawn, and in which order. Places and lengths are in pixels of the picture.

use super::{Colour, Model, Pose, TILE};
use crate::sim::Species;
use framebeat::{CommandBuffers, SortKey};
use glam::{IVec2, Vec2};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draw {
    /// A soft-edged disc of paint.
    Stain {
        centre: Vec2,
        radius: f32,
        colour: Colour,
        opacity: f32,
    },
    /// One of the swarm, from a sprite that was shaded in advance.
    Bug {
        species: Species,
        pose: Pose,
    },
    /// A model, shaded on the spot.
    Figure {
        model: Model,
        pose: Pose,
    },
    /// A lamp. It shows once `Illuminate` comes.
    Light {
        centre: Vec2,
        radius: f32,
        colour: Colour,
    },
    /// Multiplies all that has been drawn by the light that falls on it.
    Illuminate {
        ambient: Colour,
    },
    /// A streak that adds its colour to what is there.
    Glow {
        head: Vec2,
        tail: Vec2,
        radius: f32,
        colour: Colour,
    },
    /// A circle that does the same.
    Ring {
        centre: Vec2,
        radius: f32,
        width: f32,
        colour: Colour,
    },
    Box {
        corner: Vec2,
        size: Vec2,
        colour: Colour,
        opacity: f32,
    },
    Letter {
        corner: Vec2,
        letter: char,
        size: f32,
        colour: Colour,
    },
    /// The whole terrain, two tiles to a pixel.
    Map {
        centre: Vec2,
    },
}

/// From the bottom of the picture to the top.
#[derive(Clone, Copy)]
pub enum Layer {
    Stains,
    Scenery,
    Swarm,
    Actors,
    Lights,
    Illumination,
    Glows,
    Hud,
    Map,
    Menu,
}

impl From<Layer> for SortKey {
    fn from(layer: Layer) -> Self {
        Self::from_fields(0, 0, layer as u8, 0)
    }
}

impl Layer {
    /// Orders commands that come from different jobs. Those of one job keep their order anyway, and
    /// lights and glows add up to the same in any order.
    pub fn rank(self, rank: usize) -> SortKey {
        SortKey::from(self).with_payload(rank as u32)
    }
}

/// One frame's commands. Any number of threads may add to it at once.
#[derive(Default)]
pub struct DrawList {
    /// Where the picture's top left corner is on the map, in pixels.
    pub origin: IVec2,
    pub commands: CommandBuffers<Draw>,
}

impl DrawList {
    /// The side of a letter of size 1.
    pub const LETTER: f32 = 8.0;

    /// Where a place in the world is in the picture.
    pub fn project(&self, place: Vec2) -> Vec2 {
        place * TILE - self.origin.as_vec2()
    }

    pub fn push(&self, key: impl Into<SortKey>, draw: Draw) {
        self.commands.push(key.into().into(), draw);
    }

    pub fn light(&self, centre: Vec2, radius: f32, colour: Colour) {
        self.push(Layer::Lights, Draw::Light { centre, radius, colour });
    }

    pub fn streak(&self, head: Vec2, tail: Vec2, radius: f32, colour: Colour) {
        self.push(Layer::Glows, Draw::Glow { head, tail, radius, colour });
    }

    pub fn glow(&self, centre: Vec2, radius: f32, colour: Colour) {
        self.streak(centre, centre, radius, colour);
    }

    pub fn ring(&self, centre: Vec2, radius: f32, width: f32, colour: Colour) {
        self.push(Layer::Glows, Draw::Ring { centre, radius, width, colour });
    }

    pub fn fill(&self, layer: Layer, corner: Vec2, size: Vec2, colour: Colour, opacity: f32) {
        self.push(layer, Draw::Box { corner, size, colour, opacity });
    }

    pub fn outline(&self, layer: Layer, corner: Vec2, size: Vec2, colour: Colour) {
        for edge in [size.with_y(1.0), size.with_x(1.0)] {
            self.fill(layer, corner, edge, colour, 1.0);
            self.fill(layer, corner + size - edge, edge, colour, 1.0);
        }
    }

    /// Writes ASCII text, with a shadow.
    pub fn text(&self, layer: Layer, corner: Vec2, size: f32, colour: Colour, text: &str) {
        for (start, colour) in [(corner + size, Colour::ZERO), (corner, colour)] {
            for (column, letter) in text.chars().enumerate() {
                let corner = start + Vec2::X * column as f32 * size * Self::LETTER;
                self.push(layer, Draw::Letter { corner, letter, size, colour });
            }
        }
    }

    pub fn centred_text(&self, layer: Layer, top: Vec2, size: f32, colour: Colour, text: &str) {
        let width = text.len() as f32 * size * Self::LETTER;
        self.text(layer, top - Vec2::X * width / 2.0, size, colour, text);
    }
}

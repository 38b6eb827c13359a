//! The cast. Lengths are in pixels, at a scale of 1.

use super::figure::{Model, Part};
use super::rgb;
use glam::Vec2;

const fn limb(from: [f32; 2], to: [f32; 2], radius: f32, colour: u32, swing: f32) -> Part {
    let (from, to) = (Vec2::from_array(from), Vec2::from_array(to));
    Part { from, to, radius, colour: rgb(colour), swing }
}

const fn ball(at: [f32; 2], radius: f32, colour: u32) -> Part {
    limb(at, at, radius, colour, 0.0)
}

pub const DRONE: Model = Model(&[
    limb([1.0, 1.0], [4.0, 5.5], 0.6, 0x8a4530, 1.6),
    limb([0.0, 1.0], [0.0, 6.0], 0.6, 0x8a4530, -1.6),
    limb([-1.0, 1.0], [-4.5, 5.5], 0.6, 0x8a4530, 1.6),
    limb([-3.2, 0.0], [-1.2, 0.0], 3.1, 0xf27436, 0.0),
    ball([2.8, 0.0], 2.3, 0xb8442a),
    ball([4.4, 1.2], 0.7, 0xffe9a0),
]);

pub const CHARGER: Model = Model(&[
    limb([1.0, 2.0], [3.0, 7.5], 0.8, 0x5a4a9a, 1.8),
    limb([-2.0, 2.0], [-5.0, 7.5], 0.8, 0x5a4a9a, -1.8),
    limb([4.0, 2.6], [10.0, 1.6], 1.0, 0xf2e6d0, 0.0),
    ball([3.2, 0.0], 3.2, 0x5b3fb0),
    limb([-4.0, 1.4], [-0.5, 1.8], 3.2, 0x9a6cf5, 0.0),
]);

pub const SPITTER: Model = Model(&[
    limb([2.0, 1.0], [5.5, 6.0], 0.6, 0x4f7a35, 1.6),
    limb([1.0, 1.0], [-1.0, 7.5], 0.6, 0x4f7a35, -1.6),
    ball([-3.0, 0.0], 4.8, 0x9be03c),
    ball([-4.0, 2.0], 1.2, 0xf2ff9a),
    limb([2.5, 0.0], [6.0, 0.0], 2.0, 0x3f7a38, 0.0),
]);

pub const BROODMOTHER: Model = Model(&[
    limb([4.0, 3.0], [9.0, 11.0], 1.0, 0x6b3060, 1.0),
    limb([9.0, 10.5], [17.0, 12.5], 0.6, 0xd8b8c0, 2.0),
    limb([2.0, 3.0], [3.0, 13.0], 1.0, 0x6b3060, -1.0),
    limb([3.0, 12.5], [7.0, 19.0], 0.6, 0xd8b8c0, -2.0),
    limb([0.0, 3.0], [-5.0, 13.0], 1.0, 0x6b3060, 1.0),
    limb([-5.0, 12.5], [-10.0, 19.0], 0.6, 0xd8b8c0, 2.0),
    limb([-22.0, 0.0], [-15.0, 0.0], 1.2, 0xf2e6d0, 0.0),
    ball([-13.5, 0.0], 4.4, 0x8c2458),
    ball([-9.5, 0.0], 6.2, 0xa82c64),
    ball([-5.0, 0.0], 7.0, 0xc23670),
    ball([-11.5, 3.6], 1.1, 0xffc46a),
    ball([-6.5, 4.2], 1.5, 0xffc46a),
    limb([1.0, 3.0], [-9.0, 11.0], 2.0, 0x8f86c8, 2.5),
    limb([1.0, 0.0], [3.5, 0.0], 4.6, 0x5c2a66, 0.0),
    limb([10.0, 2.8], [15.5, 1.6], 0.9, 0xf2e6d0, 0.6),
    ball([8.6, 0.0], 3.4, 0x8c2458),
    ball([10.2, 1.6], 0.9, 0xfff07a),
    ball([8.4, 2.4], 0.6, 0xfff07a),
]);

pub const PLAYER: Model = Model(&[
    limb([-1.0, 3.0], [0.0, 3.5], 2.2, 0x39465c, 5.0),
    limb([-6.5, 2.2], [-3.5, 2.2], 2.2, 0x6a7890, 0.0),
    limb([2.0, 3.6], [13.0, 2.2], 1.3, 0xb8c4d6, 0.0),
    ball([-0.5, 0.0], 5.0, 0x2a6fc4),
    limb([-1.0, 5.2], [1.0, 5.0], 2.8, 0x3f9bf0, 0.0),
    ball([0.6, 0.0], 3.4, 0xe8f0fa),
    ball([2.4, 0.0], 1.8, 0x30e0ff),
]);

pub const NEST: Model = Model(&[
    limb([2.0, 2.0], [12.0, 7.0], 1.2, 0x5c2c50, 0.5),
    limb([0.0, 2.0], [-1.0, 13.0], 1.2, 0x5c2c50, -0.5),
    limb([-2.0, 1.0], [-12.0, 6.0], 1.2, 0x5c2c50, 0.5),
    ball([0.0, 0.0], 7.0, 0x6e3058),
    ball([5.0, 3.5], 2.2, 0xc8588a),
    ball([-1.0, 6.0], 1.8, 0xc8588a),
    ball([-5.5, 2.6], 2.0, 0xc8588a),
    ball([0.0, 0.0], 3.4, 0x200a1a),
]);

pub const CRYSTAL: Model = Model(&[
    limb([-2.0, 0.5], [1.0, 6.5], 1.4, 0x38b8d0, 0.0),
    limb([-2.0, 0.5], [5.5, 4.0], 1.5, 0x50d8e8, 0.0),
    limb([-2.0, 0.0], [8.5, 0.0], 1.8, 0xa0f8ff, 0.0),
]);

//! The map: a square of open ground and rock, four screens wide and seven high.

use super::{PACKS, Rng, pack, random_direction};
use fastnoise_lite::FastNoiseLite;
use glam::{IVec2, Vec2};
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Terrain {
    /// By [`Self::index`].
    pub(super) rock: Vec<bool>,
}

impl Terrain {
    /// The length of a side, in tiles.
    pub const SIDE: i32 = 256;
    pub const TILES: usize = (Self::SIDE * Self::SIDE) as usize;
    pub const CENTRE: Vec2 = Vec2::splat(Self::SIDE as f32 / 2.0);

    /// Scatters outcrops inside a wall, and clears the landing site and every nest.
    pub fn generate(rng: &mut Rng) -> Self {
        let mut noise = FastNoiseLite::with_seed(rng.random());
        noise.set_frequency(Some(0.06));
        let is_rock = |tile: IVec2| {
            let on_edge = tile.min_element() == 0 || tile.max_element() == Self::SIDE - 1;
            on_edge || noise.get_noise_2d(tile.x as f32, tile.y as f32) > 0.55
        };
        let mut terrain = Self { rock: (0..Self::TILES).map(Self::tile).map(is_rock).collect() };
        terrain.clear(Self::CENTRE, 10);
        for pack in 0..PACKS {
            terrain.clear(pack::nest(pack), 4);
        }
        terrain
    }

    fn clear(&mut self, centre: Vec2, radius: i32) {
        let square = (-radius..=radius).flat_map(|y| (-radius..=radius).map(move |x| (x, y)));
        for (x, y) in square.filter(|(x, y)| x * x + y * y <= radius * radius) {
            if let Some(index) = Self::index(Self::tile_at(centre) + IVec2::new(x, y)) {
                self.rock[index] = false;
            }
        }
    }

    pub fn tile_at(point: Vec2) -> IVec2 {
        point.as_ivec2()
    }

    /// Where a tile is kept in a row-major array, if it is on the map.
    pub fn index(IVec2 { x, y }: IVec2) -> Option<usize> {
        let on_map = x >= 0 && y >= 0 && x < Self::SIDE && y < Self::SIDE;
        on_map.then(|| (y * Self::SIDE + x) as usize)
    }

    /// The inverse of [`Self::index`].
    pub fn tile(index: usize) -> IVec2 {
        IVec2::new(index as i32 % Self::SIDE, index as i32 / Self::SIDE)
    }

    /// Everything off the map counts as rock.
    pub fn is_rock(&self, tile: IVec2) -> bool {
        Self::index(tile).is_none_or(|index| self.rock[index])
    }

    pub fn is_open(&self, point: Vec2) -> bool {
        !self.is_rock(Self::tile_at(point))
    }

    /// Takes a step, one axis at a time, so that a walker slides along what it bumps into.
    pub fn slide(&self, from: Vec2, step: Vec2) -> Vec2 {
        let try_step = |from, step| if self.is_open(from + step) { from + step } else { from };
        try_step(try_step(from, step.with_y(0.0)), step.with_x(0.0))
    }

    /// A random open spot within `radius` of `centre`, or `centre` itself if none turns up.
    pub fn spot_near(&self, centre: Vec2, radius: f32, rng: &mut Rng) -> Vec2 {
        (0..16)
            .map(|_| centre + random_direction(rng) * radius * rng.random::<f32>().sqrt())
            .find(|&spot| self.is_open(spot))
            .unwrap_or(centre)
    }
}

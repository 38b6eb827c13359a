//! Where every bug stood at the end of a frame, indexed by tile.

use super::{Bug, Terrain};
use glam::{IVec2, Vec2};
use serde::{Deserialize, Serialize, Serializer};
use std::{iter::successors, num::NonZeroU32};

/// A bug's number plus one, so that an empty map is zeroed memory, which is quick to come by.
type Link = Option<NonZeroU32>;

/// A save holds only the positions.
#[derive(Deserialize)]
#[serde(from = "Vec<Option<Vec2>>")]
pub struct Crowd {
    /// By bug number.
    positions: Vec<Option<Vec2>>,
    /// By bug number: the next bug on the same tile.
    next: Vec<Link>,
    /// By tile: its first bug, and how many it holds.
    first: Vec<Link>,
    counts: Vec<u8>,
}

impl Serialize for Crowd {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.positions.serialize(to)
    }
}

impl From<Vec<Option<Vec2>>> for Crowd {
    fn from(positions: Vec<Option<Vec2>>) -> Self {
        let mut crowd = Self {
            next: vec![None; positions.len()],
            positions,
            first: vec![None; Terrain::TILES],
            counts: vec![0; Terrain::TILES],
        };
        for (id, position) in crowd.positions.iter().enumerate() {
            if let Some(tile) = position.map(Terrain::tile_at).and_then(Terrain::index) {
                crowd.next[id] = crowd.first[tile];
                crowd.first[tile] = NonZeroU32::new(id as u32 + 1);
                crowd.counts[tile] = crowd.counts[tile].saturating_add(1);
            }
        }
        crowd
    }
}

impl Crowd {
    pub fn of(bugs: &[Option<Bug>]) -> Self {
        Vec::from_iter(bugs.iter().map(|bug| Some(bug.as_ref()?.body.position))).into()
    }

    /// Positions by bug number; `None` where no bug has the number.
    pub fn positions(&self) -> &[Option<Vec2>] {
        &self.positions
    }

    /// The number and position of every bug within `radius` of `centre`.
    pub fn within(&self, centre: Vec2, radius: f32) -> impl Iterator<Item = (usize, Vec2)> {
        let (min, max) = (Terrain::tile_at(centre - radius), Terrain::tile_at(centre + radius));
        (min.y..=max.y)
            .flat_map(move |y| (min.x..=max.x).map(move |x| IVec2::new(x, y)))
            .flat_map(|tile| self.on(tile))
            .filter(move |(_, position)| position.distance_squared(centre) <= radius * radius)
    }

    /// Which way, and how hard, its neighbours shove a bug. The cost is the same in any crush.
    pub fn shove(&self, point: Vec2) -> Vec2 {
        let tile = Terrain::tile_at(point);
        let count = |tile| Terrain::index(tile).map_or(0.0, |index| f32::from(self.counts[index]));
        let downhill = |axis| count(tile - axis) - count(tile + axis);
        let elbows: Vec2 =
            self.on(tile).take(3).map(|(_, other)| (point - other).normalize_or_zero()).sum();
        Vec2::new(downhill(IVec2::X), downhill(IVec2::Y)) * 0.5 + elbows
    }

    fn on(&self, tile: IVec2) -> impl Iterator<Item = (usize, Vec2)> {
        let somebody = |link: Link| link.map(|link| link.get() as usize - 1);
        let first = Terrain::index(tile).and_then(|index| somebody(self.first[index]));
        successors(first, move |&id| somebody(self.next[id]))
            .filter_map(|id| Some((id, self.positions[id]?)))
    }
}

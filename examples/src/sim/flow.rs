//! Path-finding for a whole swarm at once: one search outwards from the goal tells every tile
//! which way to go.

use super::Terrain;
use glam::Vec2;
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

const STRAIGHT: u32 = 10;
const DIAGONAL: u32 = 14;
/// Nothing hunts from further away than this many tiles.
const RANGE: u32 = 96;

#[derive(Default, Serialize, Deserialize)]
pub struct FlowField {
    /// For each tile, the offset of the next one on the way; zero where there is no way.
    steps: Vec<[i8; 2]>,
}

impl FlowField {
    /// The unit vector along the shortest path from `point`, if the search got that far.
    pub fn heading(&self, point: Vec2) -> Option<Vec2> {
        let [x, y] = *self.steps.get(Terrain::index(Terrain::tile_at(point))?)?;
        Vec2::new(x.into(), y.into()).try_normalize()
    }
}

/// Dijkstra's search, in instalments.
pub struct Search {
    terrain: Arc<Terrain>,
    costs: Vec<u32>,
    frontier: BinaryHeap<Reverse<(u32, usize)>>,
    field: FlowField,
}

impl Search {
    pub fn new(terrain: Arc<Terrain>, goal: Vec2) -> Self {
        let mut search = Self {
            terrain,
            costs: vec![RANGE * STRAIGHT; Terrain::TILES],
            frontier: BinaryHeap::new(),
            field: FlowField { steps: vec![[0, 0]; Terrain::TILES] },
        };
        let goal = Terrain::index(Terrain::tile_at(goal));
        if let Some(goal) = goal.filter(|&goal| !search.terrain.rock[goal]) {
            search.reach(goal, 0, [0, 0]);
        }
        search
    }

    /// Visits up to `tiles` tiles, and returns whether any are left.
    pub fn advance(&mut self, tiles: usize) -> bool {
        for _ in 0..tiles {
            let Some(Reverse((cost, index))) = self.frontier.pop() else { break };
            if cost == self.costs[index] {
                self.visit(index, cost);
            }
        }
        !self.frontier.is_empty()
    }

    pub fn into_field(self) -> FlowField {
        self.field
    }

    fn visit(&mut self, tile: usize, cost: u32) {
        for (x, y) in [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1i8)] {
            // The map is walled, so an open tile has all eight neighbours.
            let (across, down) = (x as isize, y as isize * Terrain::SIDE as isize);
            let next = tile.wrapping_add_signed(across + down);
            let cost = cost + if x == 0 || y == 0 { STRAIGHT } else { DIAGONAL };
            let rock = |offset| self.terrain.rock[tile.wrapping_add_signed(offset)];
            // The last two keep a diagonal step from cutting a corner.
            if cost < self.costs[next] && !(rock(across + down) || rock(across) || rock(down)) {
                self.reach(next, cost, [-x, -y]);
            }
        }
    }

    fn reach(&mut self, tile: usize, cost: u32, way_back: [i8; 2]) {
        self.costs[tile] = cost;
        self.field.steps[tile] = way_back;
        self.frontier.push(Reverse((cost, tile)));
    }
}

//! The voxels, and what mods may do to them.

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use framebeat_script::Api;

pub const AIR: u8 = 0;
const STONE: u8 = 1;
const WATER: u8 = 2;
pub const SIZE: [i32; 3] = [40, 8, 16];

pub type Cell = [i32; 3];

/// Any thread may read or change any block.
pub struct World(Vec<AtomicU8>);

pub fn api() -> Api<World> {
    Api::new("voxel")
        .function("log", ["text"], |_: &World, text: &str| println!("mod: {text}"))
        .function("block", ["x", "y", "z"], |world: &World, x: i32, y: i32, z: i32| {
            world.block([x, y, z])
        })
        .function("set_block", ["x", "y", "z", "block"], set_block)
}

fn set_block(world: &World, x: i32, y: i32, z: i32, block: u8) -> Result<(), &'static str> {
    world.voxel([x, y, z]).map(|voxel| voxel.store(block, Relaxed)).ok_or("outside the world")
}

pub fn cells() -> impl Iterator<Item = Cell> {
    let [width, height, depth] = SIZE;
    (0..width * height * depth).map(move |n| [n % width, n / width % height, n / width / height])
}

impl World {
    /// Terraces that fall away to the east, in a winding valley.
    pub fn new() -> Self {
        let ground = |x: i32, z: i32| {
            let river = 8.0 + 4.0 * (x as f32 / 6.0).sin();
            4.5 - x as f32 / 9.0 + (z as f32 - river).abs() / 4.0
        };
        let block = |[x, y, z]: Cell| if (y as f32) < ground(x, z) { STONE } else { AIR };
        Self(cells().map(|cell| block(cell).into()).collect())
    }

    fn voxel(&self, cell @ [x, y, z]: Cell) -> Option<&AtomicU8> {
        let is_inside = cell.iter().zip(SIZE).all(|(at, size)| (0..size).contains(at));
        is_inside.then(|| &self.0[(x + SIZE[0] * (y + SIZE[1] * z)) as usize])
    }

    /// Beyond the edge there is only stone.
    pub fn block(&self, cell: Cell) -> u8 {
        self.voxel(cell).map_or(STONE, |voxel| voxel.load(Relaxed))
    }
}

/// A map from above: `~` for water, or else the height of the ground.
impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for z in 0..SIZE[2] {
            for x in 0..SIZE[0] {
                let mut column = (0..SIZE[1]).map(|y| self.block([x, y, z]));
                match column.clone().filter(|&block| block == STONE).count() {
                    _ if column.any(|block| block == WATER) => write!(f, "~")?,
                    height => write!(f, "{height}")?,
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

//! The light that falls on a band, on a grid coarser than its pixels.

use super::{Band, Colour, SIZE, WIDTH, band::weight};
use glam::{IVec2, UVec3, Vec2};

/// Pixels along the side of a cell.
const CELL: usize = 4;
const COLUMNS: usize = WIDTH / CELL;
/// The level of light that leaves a pixel as it is.
const FULL: u32 = 64;

pub struct LightMap {
    /// Weighted levels: whole numbers, so that the sum is the same in whichever order the lights come.
    cells: Vec<UVec3>,
    top: usize,
}

impl LightMap {
    pub fn over(band: &Band) -> Self {
        let cells = vec![UVec3::ZERO; COLUMNS * band.rows.len() / CELL];
        Self { cells, top: band.rows.start as usize / CELL }
    }

    pub fn add(&mut self, centre: Vec2, radius: f32, colour: Colour) {
        let (centre, radius) = (centre / CELL as f32, radius / CELL as f32);
        let (light, falloff) = (level(colour), radius.powi(-2));
        let mut grid = Band::new(&mut self.cells, COLUMNS, self.top);
        grid.around(centre, Vec2::splat(radius), |offset, cell| {
            let depth = 1.0 - offset.length_squared() * falloff;
            if depth > 0.0 {
                *cell += light * weight(depth.powi(3));
            }
        });
    }

    pub fn illuminate(&self, band: &mut Band, ambient: Colour) {
        let ambient = level(ambient);
        for (row, cells) in (self.top..).zip(self.cells.chunks(COLUMNS)) {
            let mut gains = [[[0; 4]; CELL]; COLUMNS];
            for (column, (gain, cell)) in gains.iter_mut().zip(cells).enumerate() {
                let place = Vec2::new(column as f32, row as f32) * CELL as f32;
                let vignette = 1.0 - (place / SIZE - 0.5).length_squared();
                let light = (cell + ambient * weight(vignette)) / 256;
                let light = light.min(UVec3::splat(2 * FULL)).as_u16vec3();
                *gain = [[light.z, light.y, light.x, FULL as u16]; CELL];
            }
            let gains = gains.as_flattened().as_flattened();
            let corner = IVec2::new(0, (row * CELL) as i32);
            band.spans(corner, IVec2::new(WIDTH as i32, CELL as i32), |_, span| {
                for (channel, gain) in span.as_flattened_mut().iter_mut().zip(gains) {
                    *channel =
                        (u16::from(*channel).wrapping_mul(*gain) / FULL as u16).min(255) as u8;
                }
            });
        }
    }
}

fn level(light: Colour) -> UVec3 {
    (light * FULL as f32).as_uvec3()
}

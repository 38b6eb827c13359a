//! The inside of the window, for the render module to draw on.

use crate::render::{HEIGHT, Pixel, SIZE, WIDTH};
use framebeat::prelude::*;
use glam::UVec2;
use softbuffer::{Context, SoftBufferError, Surface};
use std::{num::NonZeroU32, sync::Arc};
use winit::{dpi::PhysicalSize, window::Window};

/// The main thread keeps it up to date. Asking the window would wait for that thread, on macOS.
pub(super) type Size = parking_lot::Mutex<PhysicalSize<u32>>;

pub struct Screen {
    surface: Surface<Arc<Window>, Arc<Window>>,
    size: Arc<Size>,
}

impl Screen {
    pub(super) fn new(window: Arc<Window>, size: Arc<Size>) -> Result<Self, SoftBufferError> {
        Ok(Self { surface: Surface::new(&Context::new(window.clone())?, window)?, size })
    }

    /// Shows `picture` as large as it fits, between black bars.
    pub fn show(&mut self, picture: &[Pixel]) -> Result<(), SoftBufferError> {
        let PhysicalSize { width, height } = *self.size.lock();
        let (Some(columns), Some(rows)) = (NonZeroU32::new(width), NonZeroU32::new(height)) else {
            return Ok(());
        };
        self.surface.resize(columns, rows)?;

        let window = UVec2::new(width, height).as_vec2();
        let scale = (window / SIZE).min_element();
        let bars = ((window - SIZE * scale) / 2.0).floor();
        let source = |at: usize, bar: f32, end: usize| {
            let at = (at as f32 + 0.5 - bar) / scale;
            (0.0..end as f32).contains(&at).then_some(at as usize)
        };
        let width = width as usize;
        let columns: Vec<_> = (0..width).map(|x| source(x, bars.x, WIDTH)).collect();

        let mut buffer = self.surface.buffer_mut()?;
        parallel::for_chunks_mut(&mut buffer, width, |offset, row| {
            let Some(y) = source(offset / width, bars.y, HEIGHT) else { return row.fill(0) };
            let line = &picture[y * WIDTH..][..WIDTH];
            for (shown, column) in row.iter_mut().zip(&columns) {
                *shown = column.map_or(0, |x| u32::from_le_bytes(line[x]) & 0x00ff_ffff);
            }
        });
        buffer.present()
    }
}

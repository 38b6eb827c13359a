//! Saves a picture as a PNG file.

use crate::render::{HEIGHT, Pixel, WIDTH};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub struct Screenshot(PathBuf);

impl Screenshot {
    /// Finds out before the match whether `path` can be written. An older picture stays for now.
    pub fn reserve(path: &Path) -> Result<Self> {
        File::options().create(true).append(true).open(path).with_context(|| cannot_write(path))?;
        Ok(Self(path.into()))
    }

    pub fn save(self, pixels: &[Pixel]) -> Result<()> {
        fs::write(&self.0, encode(pixels)?).with_context(|| cannot_write(&self.0))
    }
}

fn encode(pixels: &[Pixel]) -> Result<Vec<u8>> {
    let rgb: Vec<u8> = pixels.iter().flat_map(|&[b, g, r, _]| [r, g, b]).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    // The picture has flat runs, which compress best as they are.
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb)?;
    writer.finish()?;
    Ok(file)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the screenshot {path:?}")
}

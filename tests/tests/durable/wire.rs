//! The save format as the book specifies it, without the library's help.

use std::sync::LazyLock;

use framebeat::durable::{Save, SaveError};

use crate::theatre::Theatre;

pub const HEADER: usize = 28;

/// A small save, with groups and with jobs in the middle of their waits.
pub static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut theatre = Theatre::with_actors(0, 3, 8);
    theatre.play(0..9);
    ["level", "weather"].iter().for_each(|path| drop(theatre.jobs.group(path)));
    theatre.stage.lines.truncate(1);
    bytes_of(&theatre.save())
});

pub fn header(version: u32, length: u64, checksum: u32) -> Vec<u8> {
    let mut bytes = vec![0x89, 0x46, 0x42, 0x45, 0x41, 0x54, 0x0D, 0x0A];
    bytes.extend(version.to_le_bytes());
    bytes.extend(length.to_le_bytes());
    bytes.extend(checksum.to_le_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// A file with this body, and checksums that match.
pub fn seal(body: &[u8]) -> Vec<u8> {
    [&header(2, body.len() as u64, crc32fast::hash(body)), body].concat()
}

pub fn read(bytes: &[u8]) -> Result<Save, SaveError> {
    Save::read_from(bytes, Save::MAX_SIZE)
}

pub fn bytes_of(save: &Save) -> Vec<u8> {
    let mut bytes = Vec::new();
    save.write_to(&mut bytes).unwrap();
    bytes
}

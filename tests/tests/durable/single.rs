//! Files that hold a single value, of the kind `value` at version 1.

use framebeat::durable::{Save, SaveError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::{HEADER, bytes_of, header, read};

pub fn load<T: DeserializeOwned>(file: &[u8]) -> Result<T, SaveError> {
    read(file)?.to_value("value", 1, |old| Err(old.unsupported()))
}

/// Fails if the value is refused, and panics if it is written and does not load.
pub fn round_trip<T: Serialize + DeserializeOwned>(value: &T) -> Result<T, SaveError> {
    let mut file = Vec::new();
    Save::from_value("value", 1, value)?.write_to(&mut file)?;
    Ok(load(&file).expect("a save that was written loads"))
}

/// A file of the given format, whose value is these bytes.
pub fn file_of_state(format: u32, state: &[u8]) -> Vec<u8> {
    let with_one_byte = bytes_of(&Save::from_value("value", 1, &()).unwrap());
    let body = [&with_one_byte[HEADER..with_one_byte.len() - 1], state].concat();
    [header(format, body.len() as u64, crc32fast::hash(&body)), body].concat()
}

//! A save in memory, and the header that guards it in a file.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use super::SaveError;
use super::format::{Head, put};
use super::proof::Proof;

/// Not text, and spoilt by anything that converts line ends.
const MAGIC: [u8; 8] = *b"\x89FBEAT\r\n";
/// The format that is written. Every earlier one is read.
const VERSION: u32 = 2;

/// What precedes the body. Its layout is the same in every version.
struct Header {
    version: u32,
    length: u64,
    checksum: u32,
}

impl Header {
    const SIZE: u64 = 28;

    fn to_bytes(&self) -> Vec<u8> {
        let (version, length) = (self.version.to_le_bytes(), self.length.to_le_bytes());
        let mut bytes = [&MAGIC[..], &version, &length, &self.checksum.to_le_bytes()].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn parse(bytes: &[u8]) -> Result<Self, SaveError> {
        if !bytes.iter().zip(&MAGIC).all(|(found, expected)| found == expected) {
            return Err(SaveError::Foreign);
        }
        let header = Self::fields(bytes)
            .ok_or(SaveError::Truncated { found: bytes.len() as u64, needed: Self::SIZE })?;
        if header.to_bytes() != bytes {
            return Err(SaveError::damaged("the header's checksum does not match"));
        }
        match header.version {
            0 => Err(SaveError::damaged("there is no version 0")),
            1..=VERSION => Ok(header),
            found => Err(SaveError::NewerFormat { found, known: VERSION }),
        }
    }

    fn fields(bytes: &[u8]) -> Option<Self> {
        let (version, rest) = bytes.get(MAGIC.len()..Self::SIZE as usize)?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        Some(Self {
            version: u32::from_le_bytes(*version),
            length: u64::from_le_bytes(*length),
            checksum: u32::from_le_bytes(*rest.first_chunk()?),
        })
    }

    /// The size of the whole file, if that is within `limit`.
    fn size_within(&self, limit: u64) -> Result<u64, SaveError> {
        let size = self.length.saturating_add(Self::SIZE);
        if size <= limit { Ok(size) } else { Err(SaveError::TooLarge { size, limit }) }
    }
}

/// A frozen game, or [one value](Self::from_value). It owns its bytes and shares nothing with the
/// game, so any thread can write it.
///
/// ```
/// use framebeat::durable::{Jobs, Save};
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let jobs = Jobs::builder(&exec).build();
/// exec.tick(&mut (), Duration::from_millis(16));
/// let save = exec.freeze(&mut (), &jobs, Duration::from_secs(1))?.save;
///
/// let mut bytes = Vec::new();
/// save.write_to(&mut bytes)?;
/// assert_eq!(Save::read_from(&bytes[..], Save::MAX_SIZE)?.frame_index(), 1);
/// # Ok::<(), framebeat::durable::SaveError>(())
/// ```
#[derive(Clone)]
pub struct Save {
    pub(super) head: Head,
    /// The rest of the body, cut between jobs. Joining the parts would hold the game a quarter longer.
    pub(super) states: Vec<Vec<u8>>,
    /// A save that was read is written in the format that it came in.
    version: u32,
    proof: Proof,
}

impl Save {
    /// The size of the largest save that is written or read: 1 GiB.
    pub const MAX_SIZE: u64 = 1 << 30;

    pub(super) fn new(head: Head, states: Vec<Vec<u8>>, proof: Proof) -> Self {
        Self { head, states, version: VERSION, proof }
    }

    /// The number of the last frame before the freeze.
    pub fn frame_index(&self) -> u64 {
        self.head.time.steady.1
    }

    /// Whether it was made under [`exact_time`](crate::Builder::exact_time), and so thaws only under
    /// that. Any other save thaws either way, and goes on exactly as it would have only without.
    pub fn exact_time(&self) -> bool {
        self.head.time.exact_time
    }

    /// How many jobs it holds.
    pub fn job_count(&self) -> u64 {
        self.head.jobs
    }

    /// Reads a file that holds one save and nothing else.
    ///
    /// # Errors
    ///
    /// As [`read_from`](Self::read_from), with a limit of [`MAX_SIZE`](Self::MAX_SIZE).
    pub fn read(path: impl AsRef<Path>) -> Result<Self, SaveError> {
        let mut file = File::open(path)?;
        let save = Self::read_from(&mut file, Self::MAX_SIZE)?;
        match file.read(&mut [0])? {
            0 => Ok(save),
            _ => Err(SaveError::damaged("the file is longer than its header says")),
        }
    }

    /// Reads one save of up to `limit` bytes, and leaves what follows it unread.
    ///
    /// The size is checked before the body is read, and memory grows only as bytes arrive.
    ///
    /// # Errors
    ///
    /// If reading fails, or the save is foreign, truncated, damaged, too large or in a newer format.
    pub fn read_from(mut reader: impl Read, limit: u64) -> Result<Self, SaveError> {
        let mut read = |length| {
            let mut bytes = Vec::new();
            reader.by_ref().take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        let header = Header::parse(&read(Header::SIZE)?)?;
        let needed = header.size_within(limit.min(Self::MAX_SIZE))?;
        let mut body = read(header.length)?;
        let found = Header::SIZE + body.len() as u64;
        if found < needed {
            return Err(SaveError::Truncated { found, needed });
        }
        if crc32fast::hash(&body) != header.checksum {
            return Err(SaveError::damaged("the body's checksum does not match"));
        }
        let mut states = &body[..];
        let head = Head::take(&mut states)?;
        body.drain(..body.len() - states.len());
        Ok(Self { head, states: vec![body], version: header.version, proof: Proof::default() })
    }

    /// Replaces the file at `path`, atomically: whenever the process or the machine stops, the file
    /// is the old save or the new one. It decodes the save and waits for the disk, so call it in
    /// [`spawn_blocking`](crate::spawn_blocking).
    ///
    /// It also removes the temporary files that killed writers have left in that folder.
    ///
    /// # Errors
    ///
    /// As [`write_to`](Self::write_to). The file is then the old save or, if only the last sync of
    /// its folder failed, the new one.
    #[cfg(any(unix, windows))]
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), SaveError> {
        let front = self.proven_front()?;
        Ok(super::file::replace(path.as_ref(), |file| self.write_after(&front, file))?)
    }

    /// Writes the save's bytes, for storage that is not a file.
    ///
    /// First it proves that the save can be loaded: on a thread of its own, it decodes each state
    /// as the type that it was made from, and drops the result. A save that was read has no types,
    /// and only its structure is checked.
    ///
    /// # Errors
    ///
    /// If writing fails. Also, before the first byte, [`SaveError::Unsavable`] if a state does not
    /// decode, and [`SaveError::TooLarge`] if the save is larger than [`MAX_SIZE`](Self::MAX_SIZE).
    pub fn write_to(&self, writer: impl Write) -> Result<(), SaveError> {
        Ok(self.write_after(&self.proven_front()?, writer)?)
    }

    /// The header and the head, if a reader would accept the save.
    fn proven_front(&self) -> Result<Vec<u8>, SaveError> {
        let mut head = Vec::new();
        put(&self.head, &mut head).map_err(SaveError::damaged)?;
        let mut checksum = crc32fast::Hasher::new();
        let body = || std::iter::once(&head).chain(&self.states);
        body().for_each(|part| checksum.update(part));
        let length = body().map(|part| part.len() as u64).sum();
        let header = Header { version: self.version, length, checksum: checksum.finalize() };
        header.size_within(Self::MAX_SIZE)?;
        self.proof.run(&self.head, &self.states)?;
        Ok([header.to_bytes(), head].concat())
    }

    fn write_after(&self, front: &[u8], mut writer: impl Write) -> io::Result<()> {
        writer.write_all(front)?;
        self.states.iter().try_for_each(|part| writer.write_all(part))?;
        writer.flush()
    }
}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Save")
            .field("world", &self.head.world.name)
            .field("frame", &self.frame_index())
            .field("job_count", &self.job_count())
            .finish_non_exhaustive()
    }
}

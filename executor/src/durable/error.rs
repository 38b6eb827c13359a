//! Why a freeze, a thaw or a file failed.

use std::fmt::Display;
use std::io;

/// Why a game could not be frozen, written, read or thawed. Each message is one line.
///
/// Whatever the error, the running game and the file that was there before are unharmed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// Jobs were still inside a step when the freeze's patience ran out.
    #[error("jobs did not reach the end of a step in time: {reason}")]
    #[non_exhaustive]
    Busy {
        /// The name of each, or else its kind.
        jobs: Vec<String>,
        /// What keeps them there: a pause, say, or a wait for a frame that cannot come.
        reason: String,
    },
    /// A state's `Serialize` failed, it is nested too deep, or its `Deserialize` would not read it.
    #[error("cannot save the state of {kind:?}: {reason}")]
    #[non_exhaustive]
    Unsavable {
        /// The kind of the job or world.
        kind: String,
        /// What went wrong.
        reason: String,
    },
    /// The executor has failed or shut down, and its jobs are gone.
    #[error("the executor has shut down")]
    Stopped,
    /// The operating system, or the reader or writer, gave an error.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file does not start with the magic number.
    #[error("not a framebeat save")]
    Foreign,
    /// The file ends early.
    #[error("the save is truncated: it has {found} bytes, and needs {needed}")]
    #[non_exhaustive]
    Truncated {
        /// The length of the file.
        found: u64,
        /// The length that its header states, or the length of a header if that is cut short too.
        needed: u64,
    },
    /// A checksum does not match, or the contents break a rule of the format.
    #[error("the save is damaged: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// Which checksum, or which rule.
        reason: String,
    },
    /// The save is larger than the limit.
    #[error("the save is too large: {size} bytes, and the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The size that its header states.
        size: u64,
        /// [`Save::MAX_SIZE`](super::Save::MAX_SIZE), or a lower limit that the reader chose.
        limit: u64,
    },
    /// A later framebeat wrote the file.
    #[error("the save is in a newer format: version {found}, and this program reads up to {known}")]
    #[non_exhaustive]
    NewerFormat {
        /// The file's version.
        found: u32,
        /// The latest that this framebeat reads.
        known: u32,
    },
    /// The save holds another kind of world, so it is another game's.
    #[error("the save is of another game: its world is {found:?}, not {expected:?}")]
    #[non_exhaustive]
    OtherWorld {
        /// The [`KIND`](super::SavedWorld::KIND) in the save.
        found: String,
        /// That of the executor's world.
        expected: &'static str,
    },
    /// The game was played under [`exact_time`](crate::Builder::exact_time), and cannot go on without.
    #[error("the save was made under exact time; build the executor with `exact_time(true)`")]
    NeedsExactTime,
    /// The save holds a job of a kind that has not been registered.
    #[error("the save holds a job of the unknown kind {kind:?}")]
    #[non_exhaustive]
    UnknownKind {
        /// Its name.
        kind: String,
    },
    /// A later release of the game wrote the state of a job or of the world.
    #[error(
        "the save holds a newer {kind:?}: version {found}, and this program reads up to {known}"
    )]
    #[non_exhaustive]
    NewerKind {
        /// The kind of the job or world.
        kind: String,
        /// The version in the save.
        found: u32,
        /// The version in this program.
        known: u32,
    },
    /// A state does not fit its type, or its migration failed.
    #[error("cannot read version {version} of {kind:?}: {reason}")]
    #[non_exhaustive]
    BadState {
        /// The kind of the job or world.
        kind: String,
        /// The version in the save.
        version: u32,
        /// What went wrong.
        reason: String,
    },
    /// A thaw sets the clocks, so it needs an executor on which nothing has happened yet.
    #[error("cannot thaw into an executor that {reason}; build a new one, and thaw first")]
    #[non_exhaustive]
    InUse {
        /// What has happened on it.
        reason: String,
    },
}

impl SaveError {
    pub(super) fn unsavable(kind: &str, reason: impl Display) -> Self {
        Self::Unsavable { kind: kind.into(), reason: one_line(reason) }
    }

    pub(super) fn damaged(reason: impl Display) -> Self {
        Self::Damaged { reason: one_line(reason) }
    }
}

/// A decoder's message can quote the file, which must not break a line or reach a terminal raw.
pub(super) fn one_line(message: impl Display) -> String {
    const LONGEST: usize = 300;
    let printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    message.to_string().chars().take(LONGEST).map(printable).collect()
}

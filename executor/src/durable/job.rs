//! What users implement: jobs, and the world that is saved with them.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::phase::Phase;

use super::encoding::decode;
use super::error::one_line;
use super::{SaveError, Step};

/// Why a migration failed. `?` makes one from any error, and `.into()` from a string.
pub type MigrationError = Box<dyn std::error::Error + Send + Sync>;

/// A task that can be saved, and that any worker may run.
///
/// The type is its state. A freeze saves it between two steps, so whatever must last goes in a
/// field, and whatever cannot be saved comes from the [`Context`](Self::Context).
///
/// ```
/// use framebeat::durable::{Job, Jobs, Next, Step};
/// use framebeat::prelude::*;
/// use std::sync::mpsc::{Sender, channel};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Countdown(u32);
///
/// impl Job for Countdown {
///     const KIND: &str = "countdown";
///     type Context = Sender<u32>;
///
///     async fn step(&mut self, speaker: &Sender<u32>, _: &Step) -> Next {
///         speaker.send(self.0).unwrap();
///         self.0 -= 1;
///         if self.0 == 0 { Next::Done } else { Next::Wait(Duration::from_secs(1)) }
///     }
/// }
///
/// let (speaker, heard) = channel();
/// let mut exec = Executor::new();
/// let jobs = Jobs::builder(&exec).kind::<Countdown>(speaker).build();
/// jobs.spawn(Countdown(3));
/// exec.advance(&mut (), Duration::from_secs(3));
/// assert_eq!(Vec::from_iter(heard.try_iter()), [3, 2, 1]);
/// ```
pub trait Job: Serialize + DeserializeOwned + Send + 'static {
    /// Its name in a save, of up to 255 bytes. The type may be renamed; this may not.
    const KIND: &'static str;

    /// Raise it when the state changes its shape or meaning, and add to [`migrate`](Self::migrate).
    const VERSION: u32 = 1;

    /// What all jobs of this kind share and no save holds: channels, assets, modules. Each process
    /// gives it to [`JobsBuilder::kind`](super::JobsBuilder::kind).
    type Context: Send + Sync + 'static;

    /// Takes one step, and says what comes next.
    ///
    /// It may await anything, but a freeze has to wait until it returns. So leave waits for frames
    /// and for game time to [`Next`].
    fn step(&mut self, context: &Self::Context, step: &Step) -> impl Future<Output = Next> + Send;

    /// Makes the state from one of an earlier version. See [`OldState`].
    ///
    /// # Errors
    ///
    /// By default, always. An error fails the whole thaw.
    fn migrate(old: OldState<'_>) -> Result<Self, MigrationError> {
        Err(old.unsupported())
    }
}

/// A [`Job`] on the frame thread. Its context and its step need not be `Send`, so it can use the
/// world. Within a ring such jobs step in a fixed order, and a save keeps that order.
///
/// The [module's documentation](super) has an example.
pub trait LocalJob: Serialize + DeserializeOwned + Send + 'static {
    /// As [`Job::KIND`]. The two traits share one set of names.
    const KIND: &'static str;

    /// As [`Job::VERSION`].
    const VERSION: u32 = 1;

    /// As [`Job::Context`]. It is often the world's [`Local`](crate::Local).
    type Context: 'static;

    /// As [`Job::step`].
    fn step(&mut self, context: &Self::Context, step: &Step) -> impl Future<Output = Next>;

    /// As [`Job::migrate`].
    ///
    /// # Errors
    ///
    /// By default, always.
    fn migrate(old: OldState<'_>) -> Result<Self, MigrationError> {
        Err(old.unsupported())
    }
}

/// A world that is saved with the jobs.
pub trait SavedWorld: Serialize + DeserializeOwned {
    /// The name of the game, of up to 255 bytes. A save with another is refused.
    const KIND: &'static str;

    /// As [`Job::VERSION`].
    const VERSION: u32 = 1;

    /// As [`Job::migrate`].
    ///
    /// # Errors
    ///
    /// By default, always.
    fn migrate(old: OldState<'_>) -> Result<Self, MigrationError> {
        Err(old.unsupported())
    }
}

impl SavedWorld for () {
    const KIND: &'static str = "";
}

/// What a job does after a step. A save holds it, with the time that is left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// Go on, after a [`checkpoint`](crate::checkpoint).
    Now,
    /// As [`next_frame`](crate::next_frame).
    Frame,
    /// As [`next_phase`](crate::next_phase).
    Phase(Phase),
    /// As [`wait_frames`](crate::wait_frames).
    Frames(u64),
    /// As [`wait`](crate::wait), in game time.
    Wait(Duration),
    /// Go on when all the jobs that this one has [started](Step::spawn) have ended, however they
    /// ended.
    Join,
    /// End. The jobs that this one has started go on.
    Done,
}

/// A state that an earlier version of its type saved.
///
/// ```
/// use framebeat::durable::{MigrationError, OldState, SavedWorld};
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Serialize, Deserialize)]
/// struct Purse { copper: u64 }
///
/// #[derive(Deserialize)]
/// struct PurseV1 { gold: u64 }
///
/// impl SavedWorld for Purse {
///     const KIND: &str = "purse";
///     const VERSION: u32 = 2;
///
///     fn migrate(old: OldState<'_>) -> Result<Self, MigrationError> {
///         match old.version() {
///             1 => Ok(Self { copper: old.read::<PurseV1>()?.gold.saturating_mul(100) }),
///             _ => Err(old.unsupported()),
///         }
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct OldState<'a> {
    pub(super) version: u32,
    pub(super) bytes: &'a [u8],
}

impl OldState<'_> {
    /// The version that saved it.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Reads it as a `T`. Fields are matched by name.
    ///
    /// # Errors
    ///
    /// If it does not have the shape of a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, MigrationError> {
        Ok(decode(self.bytes)?)
    }

    /// The error for a version that has no migration.
    pub fn unsupported(&self) -> MigrationError {
        "it has no migration".into()
    }

    /// Reads it as version `known` of `kind`.
    pub(super) fn revive<T: DeserializeOwned>(
        self,
        (kind, known): (&str, u32),
        migrate: impl FnOnce(OldState<'_>) -> Result<T, MigrationError>,
    ) -> Result<T, SaveError> {
        let version = self.version;
        if version > known {
            return Err(SaveError::NewerKind { kind: kind.into(), found: version, known });
        }
        let state = if version == known { self.read() } else { migrate(self) };
        state.map_err(|why| SaveError::BadState {
            kind: kind.into(),
            version,
            reason: one_line(why),
        })
    }
}

impl fmt::Debug for OldState<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OldState").field("version", &self.version).finish_non_exhaustive()
    }
}

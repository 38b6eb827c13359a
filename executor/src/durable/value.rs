//! A save of one value, which needs no executor: the value is its world, and there are no jobs.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encoding::encode;
use super::format::{Groups, Head, KindId, MAX_KIND_NAME, Time};
use super::proof::{Proof, trial};
use super::{MigrationError, OldState, Save, SaveError};

impl Save {
    /// A save of any serde value, with the checks and the atomic write of a frozen game.
    ///
    /// `kind` and `version` are what [`SavedWorld`](super::SavedWorld) calls `KIND` and `VERSION`.
    ///
    /// ```
    /// use framebeat::durable::Save;
    ///
    /// let mut file = Vec::new();
    /// Save::from_value("high scores", 1, &vec![900, 750])?.write_to(&mut file)?;
    ///
    /// // A later release of the game keeps a name with each score.
    /// let save = Save::read_from(&file[..], Save::MAX_SIZE)?;
    /// let scores: Vec<(String, u32)> = save.to_value("high scores", 2, |old| match old.version() {
    ///     1 => Ok(old.read::<Vec<u32>>()?.into_iter().map(|score| ("?".into(), score)).collect()),
    ///     _ => Err(old.unsupported()),
    /// })?;
    /// assert_eq!(scores[1], ("?".into(), 750));
    /// # Ok::<(), framebeat::durable::SaveError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`SaveError::Unsavable`] if the value's `Serialize` fails, if it is nested too deep, or if
    /// `kind` is longer than 255 bytes.
    pub fn from_value<T: Serialize + DeserializeOwned>(
        kind: &str,
        version: u32,
        value: &T,
    ) -> Result<Self, SaveError> {
        Self::of_one_value(kind, version, value, Proof::new(trial::<T>, Vec::new()))
    }

    /// The reverse of [`from_value`](Self::from_value). From a frozen game it reads the world alone.
    ///
    /// A value of an earlier version than `version` goes through `migrate`. A type that has had
    /// only one version passes `|old| Err(old.unsupported())`.
    ///
    /// # Errors
    ///
    /// [`SaveError::OtherWorld`] if the save is of another kind, [`SaveError::NewerKind`] if it is
    /// of a later version, [`SaveError::BadState`] if the value is not a `T` or `migrate` fails, and
    /// [`SaveError::Damaged`] if the save breaks the format.
    pub fn to_value<T: DeserializeOwned>(
        &self,
        kind: &'static str,
        version: u32,
        migrate: impl FnOnce(OldState<'_>) -> Result<T, MigrationError>,
    ) -> Result<T, SaveError> {
        let world = &self.head.world;
        if world.name != kind {
            return Err(SaveError::OtherWorld { found: world.name.clone(), expected: kind });
        }
        let bytes = self.head.walk(&self.states, |_| Ok(()))?;
        OldState { version: world.version, bytes }.revive((kind, version), migrate)
    }

    pub(super) fn of_one_value(
        kind: &str,
        version: u32,
        value: &impl Serialize,
        proof: Proof,
    ) -> Result<Self, SaveError> {
        if kind.len() > MAX_KIND_NAME {
            return Err(SaveError::unsavable(kind, "its kind is longer than 255 bytes"));
        }
        let mut state = Vec::new();
        encode(value, &mut state).map_err(|why| SaveError::unsavable(kind, why))?;
        let world = KindId { name: kind.into(), version };
        let head = Head {
            time: Time::default(),
            world,
            kinds: vec![],
            groups: Groups::later(Vec::new),
            jobs: 0,
        };
        Ok(Self::new(head, vec![state], proof))
    }
}

//! Saving scripts and timers with serde.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::Error;
use crate::frozen::{FrozenScript, FrozenTimers};
use crate::program::Program;
use crate::script::{Script, Stage};

impl<C> Script<C> {
    /// Makes a deserialised script an instance of `program` now, which its first call would do
    /// anyway. Needs the feature `durable`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSave`] if it is damaged or was saved from other bytes than `program`'s, and
    /// [`Error::TooLarge`] if its memory is past the limit. The script keeps its saved state.
    ///
    /// # Panics
    ///
    /// If the script is already an instance of another program.
    pub fn thaw(&mut self, program: &Program<C>) -> Result<(), Error> {
        self.attach(program)
    }
}

impl<C> Serialize for Script<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &mut *self.stage() {
            Stage::Initial => serializer.serialize_none(),
            Stage::Live(program, instance) => {
                serializer.serialize_some(&FrozenScript::new(&program.0, instance))
            }
            Stage::Frozen(frozen) => serializer.serialize_some(frozen),
        }
    }
}

impl<'de, C> Deserialize<'de> for Script<C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::at(Option::deserialize(deserializer)?.map_or(Stage::Initial, Stage::Frozen)))
    }
}

/// The timers of a program's plain calls, as a field for the saved world. Needs the feature
/// `durable`.
///
/// It serialises the timers that are pending at that moment. After deserialising it, call
/// [`thaw`](Self::thaw), and spawn [`run_timers`](Program::run_timers) again in the same group.
pub struct ProgramTimers<C: 'static = ()>(Source<C>);

enum Source<C: 'static> {
    Live(Program<C>),
    Frozen(FrozenTimers),
}

impl<C> ProgramTimers<C> {
    /// Follows the timers of `program`.
    pub fn new(program: &Program<C>) -> Self {
        Self(Source::Live(program.clone()))
    }

    /// Replaces the timers of `program` with the ones that this holds, and then follows them.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSave`] if they are damaged, past the limits, or were saved from other bytes
    /// than `program`'s. Nothing is changed.
    pub fn thaw(&mut self, program: &Program<C>) -> Result<(), Error> {
        self.with_frozen(|frozen| frozen.thaw(&program.0, &program.0.timers))?;
        *self = Self::new(program);
        Ok(())
    }

    fn with_frozen<R>(&self, body: impl FnOnce(&FrozenTimers) -> R) -> R {
        match &self.0 {
            Source::Live(Program(program)) => body(&FrozenTimers::new(program, &program.timers)),
            Source::Frozen(frozen) => body(frozen),
        }
    }
}

impl<C> Serialize for ProgramTimers<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_frozen(|frozen| frozen.serialize(serializer))
    }
}

impl<'de, C> Deserialize<'de> for ProgramTimers<C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        FrozenTimers::deserialize(deserializer).map(|frozen| Self(Source::Frozen(frozen)))
    }
}

impl<C> fmt::Debug for ProgramTimers<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramTimers").finish_non_exhaustive()
    }
}

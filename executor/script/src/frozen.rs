//! Scripts and timers as plain data, and the checks on data that comes back.
//!
//! The guest is not trusted, so any content of its memory is as safe as any other. What is checked
//! is that the state fits the program and its limits.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::instance::{Instance, Mode};
use crate::program::Loaded;
use crate::snapshot::{Image, PAGE, Snapshot};
use crate::timers::{TimerList, Timers};

/// Raised when a field below changes its meaning.
const FORMAT: u32 = 1;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(#[serde(with = "serde_bytes")] [u8; 32]);

impl Fingerprint {
    pub(crate) fn of(wasm: &[u8]) -> Self {
        Self(Sha256::digest(wasm).into())
    }
}

fn ensure(holds: bool, reason: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::InvalidSave { reason: reason.into() }) }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FrozenTimers {
    format: u32,
    program: Fingerprint,
    list: TimerList,
}

impl FrozenTimers {
    pub(crate) fn new<C>(program: &Loaded<C>, timers: &Timers) -> Self {
        Self { format: FORMAT, program: program.fingerprint, list: timers.list() }
    }

    /// Replaces `timers`, or on an error leaves them.
    pub(crate) fn thaw<C>(&self, program: &Loaded<C>, timers: &Timers) -> Result<(), Error> {
        ensure(self.format == FORMAT, "it was saved in a newer format")?;
        ensure(self.program == program.fingerprint, "it was saved from another program")?;
        let has_export = program.timer_export.is_some();
        ensure(has_export || self.list.timers.is_empty(), "the program has no timers")?;
        timers
            .replace(self.list.clone())
            .map_err(|reason| Error::InvalidSave { reason: reason.into() })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FrozenScript {
    timers: FrozenTimers,
    state: Snapshot,
}

impl FrozenScript {
    pub(crate) fn new<C>(program: &Loaded<C>, instance: &mut Instance<C>) -> Self {
        let timers = FrozenTimers::new(program, instance.timers());
        Self { timers, state: instance.snapshot(&program.code) }
    }

    pub(crate) fn pending_timers(&self) -> usize {
        self.timers.list.timers.len()
    }

    pub(crate) fn thaw<C>(&self, program: &Loaded<C>) -> Result<Box<Instance<C>>, Error> {
        let (timers, state) = (program.new_script_timers(), &self.state);
        self.timers.thaw(program, &timers)?;
        let (code, initial) = (&program.code, &program.images.initialised);
        let bytes = u64::from(state.pages) * PAGE;
        Error::check_size("the saved memory, in bytes,", bytes, code.limits.memory)?;
        let sizes = initial.declared.min..=initial.declared.max.unwrap_or(u32::MAX);
        ensure(sizes.contains(&state.pages), "its memory has a size that the program forbids")?;
        ensure(state.is_in_bounds(), "its data lies outside its memory")?;
        ensure(state.globals.len() == code.globals.len(), "it has the wrong number of globals")?;
        let image = Image::copied(state.clone(), initial.declared);
        Instance::new(code, &image, timers, Mode::Suspending)
    }
}

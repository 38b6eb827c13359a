//! Proving that a save can be loaded, before it takes the place of one that can.

use std::thread;

use serde::de::DeserializeOwned;

use crate::platform::HAS_THREADS;

use super::SaveError;
use super::encoding::{EncodingError, decode};
use super::format::Head;

/// More than a main thread has, so that a state that a thaw could build does not overflow it.
const STACK_SIZE: usize = 32 << 20;

/// Decodes a state as the type that it was made from, and drops the result.
pub(super) type Trial = fn(&[u8]) -> Result<(), EncodingError>;

pub(super) fn trial<T: DeserializeOwned>(state: &[u8]) -> Result<(), EncodingError> {
    decode::<T>(state).map(drop)
}

/// The trials of a save's states. A save that was read has none, since its types are unknown.
#[derive(Clone, Default)]
pub(super) struct Proof {
    world: Option<Trial>,
    /// By the index of the kind.
    kinds: Vec<Trial>,
}

impl Proof {
    pub(super) fn new(world: Trial, kinds: Vec<Trial>) -> Self {
        Self { world: Some(world), kinds }
    }

    /// Checks the rules of the format, and that each state decodes.
    pub(super) fn run(&self, head: &Head, states: &[Vec<u8>]) -> Result<(), SaveError> {
        let prove = || {
            let world = head.walk(states, |job| {
                attempt(self.kinds.get(job.kind), &head.kinds[job.kind].name, job.state)
            })?;
            attempt(self.world.as_ref(), &head.world.name, world)
        };
        if !HAS_THREADS || self.world.is_none() {
            return prove();
        }
        thread::scope(|scope| {
            let thread = thread::Builder::new().name("framebeat-save".into());
            let proving = thread.stack_size(STACK_SIZE).spawn_scoped(scope, prove)?;
            proving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

fn attempt(trial: Option<&Trial>, kind: &str, state: &[u8]) -> Result<(), SaveError> {
    let outcome = trial.map_or(Ok(()), |trial| trial(state));
    outcome.map_err(|why| SaveError::unsavable(kind, format_args!("it would not load: {why}")))
}

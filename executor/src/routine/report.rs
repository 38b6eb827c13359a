//! What went wrong in a step.

use std::borrow::Cow;

use crate::error::panic_message;
use crate::platform::{Payload, discard};

/// What went wrong in a step. Nearly always, nothing did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StepReport {
    /// Each panic ended one routine, whose cleanups have run. They are in the order of the step.
    pub panics: Vec<RoutinePanic>,
    /// Whether routines went on starting or waking each other without end, or a fast-forward found
    /// no end. The rest was left for the next step.
    pub was_cut: bool,
}

/// A panic in a routine, or in one of its cleanups.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("routine `{routine}` panicked: {message}")]
#[non_exhaustive]
pub struct RoutinePanic {
    /// The name of the routine that was started, which may have been awaiting another.
    pub routine: String,
    /// Its number in the dump.
    pub number: u64,
    /// The panic's message.
    pub message: String,
}

impl StepReport {
    #[cold]
    pub(super) fn add_panic(&mut self, routine: Cow<'_, str>, number: u64, payload: Payload) {
        let message = panic_message(&*payload).to_owned();
        self.panics.push(RoutinePanic { routine: routine.into_owned(), number, message });
        discard(payload);
    }
}

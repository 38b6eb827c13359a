//! `parking` under loom, where it cannot tell of an unpark without waiting for one.
//!
//! A flag that loom does not see mirrors the parker's state, so it adds no ordering and no schedules.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

#[derive(Debug, Default)]
pub(crate) struct Parker(parking::Parker, Arc<AtomicBool>);

#[derive(Clone, Debug)]
pub(crate) struct Unparker(parking::Unparker, Arc<AtomicBool>);

impl Parker {
    pub(crate) fn unparker(&self) -> Unparker {
        Unparker(self.0.unparker(), self.1.clone())
    }

    pub(crate) fn park(&self) {
        self.0.park();
        self.1.store(false, Relaxed);
    }

    /// Loom has no clock, so the time is over at once.
    pub(crate) fn park_timeout(&self, _: Duration) -> bool {
        self.1.load(Relaxed) && {
            self.park();
            true
        }
    }
}

impl Unparker {
    pub(crate) fn unpark(&self) -> bool {
        let is_first = self.0.unpark();
        self.1.store(true, Relaxed);
        is_first
    }
}

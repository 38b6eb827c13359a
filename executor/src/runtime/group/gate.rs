//! The conditions that apply to every poll of an executor.

use crossbeam_utils::CachePadded;

use crate::platform::atomic::AtomicU8;
use crate::platform::atomic::Ordering::{AcqRel, Acquire};

const PAUSED: u8 = 1;
/// The pause is that of a crowd.
const CROWDED: u8 = 2;
const CLOSED: u8 = 4;
const ENDING: u8 = 8;

/// It changes along with the executor's lifecycle state, under that state's lock.
#[derive(Default)]
pub(crate) struct Gate(CachePadded<AtomicU8>);

impl Gate {
    #[inline(always)]
    fn any(&self, bits: u8) -> bool {
        self.0.load(Acquire) & bits != 0
    }

    #[inline(always)]
    pub(super) fn is_paused_or_closed(&self) -> bool {
        self.any(PAUSED | CLOSED)
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.any(PAUSED)
    }

    pub(super) fn is_crowd_paused(&self) -> bool {
        self.any(CROWDED)
    }

    /// Whether every task but `main` is cancelled.
    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.any(CLOSED)
    }

    /// Whether shutdown has been asked for. No pause applies from then on.
    pub(crate) fn is_ending(&self) -> bool {
        self.any(ENDING)
    }

    pub(crate) fn pause(&self, is_crowd: bool) {
        self.0.fetch_or(if is_crowd { PAUSED | CROWDED } else { PAUSED }, AcqRel);
    }

    pub(crate) fn resume(&self) {
        self.0.fetch_and(!(PAUSED | CROWDED), AcqRel);
    }

    pub(crate) fn begin_ending(&self) {
        self.0.fetch_or(ENDING, AcqRel);
        self.resume();
    }

    pub(crate) fn close(&self) {
        self.0.fetch_or(CLOSED, AcqRel);
    }
}

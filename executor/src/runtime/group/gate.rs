//! The conditions that apply to every poll of an executor.

use crossbeam_utils::CachePadded;

use crate::platform::atomic::AtomicU8;
use crate::platform::atomic::Ordering::{AcqRel, Acquire};
use crate::runtime::task::Traits;

const PAUSED: u8 = 1;
/// The pause is that of a crowd.
const CROWDED: u8 = 2;
const CLOSED: u8 = 4;
const ENDING: u8 = 8;
/// Though it is closed, module calls and blocking closures still run.
const LAST_CALLS: u8 = 16;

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

    /// Whether tasks are being dropped. [`Self::shuts_out`] has the exceptions.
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

    /// Only the first closing can leave it open for calls.
    pub(crate) fn close(&self, takes_calls: bool) {
        let calls = if takes_calls { LAST_CALLS } else { 0 };
        let close =
            |old| Some(if old & CLOSED == 0 { old | CLOSED | calls } else { old & !LAST_CALLS });
        let _ = self.0.fetch_update(AcqRel, Acquire, close);
    }

    pub(crate) fn takes_last_calls(&self) -> bool {
        self.any(LAST_CALLS)
    }

    pub(crate) fn refuse_calls(&self) {
        self.0.fetch_and(!LAST_CALLS, AcqRel);
    }

    /// Whether the closing of the executor applies to a task with `traits`.
    #[inline]
    pub(crate) fn shuts_out(&self, traits: Traits) -> bool {
        let bits = self.0.load(Acquire);
        let is_spared =
            || traits.any(Traits::MAIN) || (traits.any(Traits::CALL) && bits & LAST_CALLS != 0);
        bits & CLOSED != 0 && !is_spared()
    }
}

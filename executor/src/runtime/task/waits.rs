//! A task's record of its phase waits. Only the thread that polls the task writes it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// From the top: the beat of the latest phase wait (48 bits), the slots that the task was listed in
/// during that beat (8), and how many of its phase waits are alive (8).
#[derive(Default)]
pub(crate) struct Waits(AtomicU64);

/// A value of [`Waits`] that was worked out ahead.
#[derive(Clone, Copy, Default)]
pub(crate) struct WaitStamp(u64);

impl WaitStamp {
    /// The record of a task that has one wait, which it began in `beat` and which is listed in `slot`.
    pub(crate) fn only(beat: u64, slot: usize) -> Self {
        Self(beat << 16 | 0x100 << slot | 1)
    }
}

impl Waits {
    const LIVE: u64 = 0xFF;

    /// Notes a wait in `slot`, and returns whether the task must be listed there. It need not be
    /// listed twice in one beat, so a loop around `race` cannot grow the list.
    #[inline]
    pub(crate) fn begin(&self, beat: u64, slot: usize, is_new: bool) -> bool {
        let old = self.0.load(Relaxed);
        let slots = if old >> 16 == beat << 16 >> 16 { old & 0xFF00 } else { 0 };
        let live = (old & Self::LIVE) + u64::from(is_new);
        let bit = 0x100 << slot;
        self.0.store(beat << 16 | slots | bit | live.min(Self::LIVE), Relaxed);
        slots & bit == 0
    }

    /// Notes a new wait in the usual case, where it is the only one and the first of this beat. In
    /// any other case it notes nothing, and returns `false`.
    #[inline]
    pub(crate) fn try_begin_only(&self, stamp: WaitStamp) -> bool {
        let old = self.0.load(Relaxed);
        let is_usual = old & Self::LIVE == 0 && old | 0xFFFF < stamp.0;
        if is_usual {
            self.0.store(stamp.0, Relaxed);
        }
        is_usual
    }

    /// Notes that a wait is over or dropped. A count that has overflowed stays full.
    #[inline]
    pub(crate) fn end(&self) {
        let old = self.0.load(Relaxed);
        if !matches!(old & Self::LIVE, 0 | Self::LIVE) {
            self.0.store(old - 1, Release);
        }
    }

    /// Notes that all the task's waits have been dropped by another task.
    pub(crate) fn end_all(&self) {
        self.0.store(self.0.load(Relaxed) & !Self::LIVE, Release);
    }

    /// `false` if the task has given up all its phase waits, so that no phase need wait for it.
    pub(crate) fn may_be_alive(&self) -> bool {
        self.0.load(Acquire) & Self::LIVE != 0
    }
}

//! What the executor keeps in each task's allocation, beside async-task's own state.
//!
//! It takes 40 bytes, and anything that few tasks use is behind [`Header::details`].
//!
//! | Field | Written by |
//! |---|---|
//! | `flags` | any thread, by read-modify-write |
//! | `key` | the thread that registers the task, before any other can poll it |
//! | `waits` | the thread that is polling the task |
//! | the vtable in `annex` | each thread that makes a `TaskRef`, always with the same value |
//! | the rest | nobody, after the spawn |

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::platform::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::priority::Priority;

use super::details::Annex;
use super::flags::SharedFlags;
use super::{Details, Flags, Follower, Mailbox, Scope, Slot, Timing};

/// Where a task may be polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// On any worker, or on the frame thread.
    Pool,
    FrameThread,
    /// On the thread of [`Details::mailbox`].
    Module,
    Blocking,
}

/// What is fixed when a task is spawned: its [`Place`] in the low two bits, and the bits below.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits(u8);

impl Traits {
    /// Its scope is a group.
    pub(crate) const GROUPED: u8 = 1 << 2;
    /// It ignores pauses and time scales, and so do the tasks that it spawns.
    pub(crate) const WHILE_PAUSED: u8 = 1 << 3;
    /// It is the future given to `run` or `block_on`.
    pub(crate) const MAIN: u8 = 1 << 4;
    /// It is one call of a closure, which a pause lets through so that calls stay in order.
    pub(crate) const CALL: u8 = 1 << 5;
    /// It has a deadline.
    pub(crate) const DEADLINE: u8 = 1 << 6;

    #[inline]
    pub(crate) fn new(place: Place, bits: u8) -> Self {
        Self(place as u8 | bits)
    }

    #[inline]
    pub(crate) fn place(self) -> Place {
        match self.0 & 3 {
            0 => Place::Pool,
            1 => Place::FrameThread,
            2 => Place::Module,
            _ => Place::Blocking,
        }
    }

    #[inline]
    pub(crate) fn any(self, bits: u8) -> bool {
        self.0 & bits != 0
    }

    /// Whether it goes to the queue of whichever thread wakes it.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        !self.any(3 | Self::DEADLINE)
    }

    #[inline]
    pub(crate) fn can_pause(self) -> bool {
        !self.any(Self::WHILE_PAUSED | Self::MAIN | Self::CALL)
    }

    #[inline]
    pub(crate) fn has_steady_clock(self) -> bool {
        self.any(Self::WHILE_PAUSED | Self::MAIN)
    }

    /// Whether the threads that run phases can poll it.
    #[inline]
    pub(crate) fn is_paced(self) -> bool {
        matches!(self.place(), Place::Pool | Place::FrameThread)
    }
}

/// A value of [`Header::waits`].
#[derive(Clone, Copy, Default)]
pub(crate) struct WaitStamp(u64);

impl WaitStamp {
    pub(crate) fn only(beat: u64, slot: Slot) -> Self {
        Self(beat << 16 | 0x100 << slot.index() | 1)
    }
}

pub(crate) struct Header {
    pub(super) flags: SharedFlags,
    pub(crate) ring: Priority,
    pub(crate) traits: Traits,
    /// The task's slot in its scope.
    key: AtomicU32,
    /// From the top: the beat of the latest phase wait (48 bits), the slots enlisted in during
    /// that beat (8), and how many phase waits are alive (8).
    waits: AtomicU64,
    pub(super) annex: Annex,
    pub(crate) scope: Arc<Scope>,
    pub(crate) site: &'static Location<'static>,
}

#[cfg(all(target_pointer_width = "64", not(loom)))]
const _: () = assert!(size_of::<Header>() == 40);

impl Header {
    const UNREGISTERED: u32 = u32::MAX;
    const LIVE_WAITS: u64 = 0xFF;

    #[inline(always)]
    pub(crate) fn new(
        scope: Arc<Scope>,
        ring: Priority,
        traits: Traits,
        site: &'static Location<'static>,
        details: Details,
    ) -> Self {
        Self {
            flags: SharedFlags::new(),
            ring,
            traits,
            key: AtomicU32::new(Self::UNREGISTERED),
            waits: AtomicU64::new(0),
            annex: Annex::new(details),
            scope,
            site,
        }
    }

    #[inline]
    pub(crate) fn flags(&self) -> Flags {
        self.flags.get()
    }

    /// Returns the flags as they were.
    #[inline]
    pub(crate) fn set(&self, flags: Flags) -> Flags {
        self.flags.set(flags)
    }

    /// Returns the flags as they were.
    #[inline]
    pub(crate) fn clear(&self, flags: Flags) -> Flags {
        self.flags.clear(flags)
    }

    /// Whether a phase can wait for this task.
    #[inline]
    pub(crate) fn takes_steps(&self) -> bool {
        self.ring.is_frame_ring() && self.traits.is_paced()
    }

    #[inline]
    pub(crate) fn key(&self) -> Option<usize> {
        let key = self.key.load(Relaxed);
        (key != Self::UNREGISTERED).then_some(key as usize)
    }

    pub(super) fn set_key(&self, key: usize) {
        self.key.store(key as u32, Relaxed);
    }

    #[inline]
    pub(crate) fn details(&self) -> Option<&Details> {
        self.annex.details()
    }

    #[inline]
    pub(crate) fn details_mut(&mut self) -> Option<&mut Details> {
        self.annex.details_mut()
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.details()?.name.as_deref()
    }

    /// The name or, failing that, the spawn site.
    pub(crate) fn label(&self) -> String {
        self.name().map_or_else(|| self.site.to_string(), str::to_owned)
    }

    pub(crate) fn timing(&self) -> Timing {
        self.details().and_then(|details| details.timing.as_deref()).copied().unwrap_or_default()
    }

    pub(crate) fn follower(&self) -> Option<&dyn Follower> {
        self.details()?.follower.as_deref()
    }

    pub(crate) fn module_mailbox(&self) -> Option<&Arc<Mailbox>> {
        self.details()?.mailbox.as_ref()
    }

    /// Notes a phase wait in `slot`, and returns whether the task must be listed there. It need
    /// not if it was during this same beat, so a loop around `race` cannot grow the list.
    #[inline]
    pub(crate) fn begin_wait(&self, beat: u64, slot: usize, is_new: bool) -> bool {
        let old = self.waits.load(Relaxed);
        let slots = if old >> 16 == beat << 16 >> 16 { old & 0xFF00 } else { 0 };
        let live = (old & Self::LIVE_WAITS) + u64::from(is_new);
        let bit = 0x100 << slot;
        self.waits.store(beat << 16 | slots | bit | live.min(Self::LIVE_WAITS), Relaxed);
        slots & bit == 0
    }

    /// The same for a new wait, in the usual case: it is the only one, and the first of this beat.
    /// Returns `false`, and notes nothing, in any other.
    #[inline]
    pub(crate) fn try_begin_only_wait(&self, stamp: WaitStamp) -> bool {
        let old = self.waits.load(Relaxed);
        let is_usual = old & Self::LIVE_WAITS == 0 && old | 0xFFFF < stamp.0;
        if is_usual {
            self.waits.store(stamp.0, Relaxed);
        }
        is_usual
    }

    /// Notes that a phase wait is over or dropped. A count that has overflowed stays full.
    #[inline]
    pub(crate) fn end_wait(&self) {
        let old = self.waits.load(Relaxed);
        if !matches!(old & Self::LIVE_WAITS, 0 | Self::LIVE_WAITS) {
            self.waits.store(old - 1, Release);
        }
    }

    /// `false` if the task has given up all its phase waits, so that no phase need wait for it.
    pub(crate) fn may_await_phase(&self) -> bool {
        self.waits.load(Acquire) & Self::LIVE_WAITS != 0
    }
}

//! Lanes: the rings, with each frame ring cut in two.
//!
//! A frame ring's *step* lane holds the polls that the phase waits for. Its *free* lane holds the
//! rest: tasks that yielded, or that I/O woke. Keeping them apart lets the frame thread finish a
//! phase alone without touching anything else.

use std::ops::{BitAnd, BitOr};

use crate::platform::atomic::{AtomicU8, Ordering};
use crate::priority::Priority;

/// One lane. A lower index is more urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lane(u8);

impl Lane {
    pub(crate) const COUNT: usize = 8;

    #[inline]
    pub(crate) const fn step(ring: Priority) -> Self {
        debug_assert!(ring.is_frame_ring());
        Self(2 * ring.rank() as u8)
    }

    #[inline]
    pub(crate) const fn free(ring: Priority) -> Self {
        const LANES: &[u8] = &[1, 3, 5, 6, 7];
        Self(LANES[ring.rank()])
    }

    /// The step lane of the ring whose free lane this is.
    pub(crate) fn promoted(self) -> Self {
        debug_assert!(Lanes::FREE_FRAME.has(self));
        Self(self.0 - 1)
    }

    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }

    #[inline]
    pub(crate) fn is_step(self) -> bool {
        Lanes::STEPS.has(self)
    }

    #[inline]
    pub(crate) const fn only(self) -> Lanes {
        Lanes(1 << self.0)
    }

    /// The lanes that are more urgent.
    #[inline]
    pub(crate) const fn above(self) -> Lanes {
        Lanes((1 << self.0) - 1)
    }

    /// The lanes that are less urgent.
    #[inline]
    pub(crate) const fn below(self) -> Lanes {
        Lanes(0xFE << self.0)
    }
}

/// A set of lanes. It iterates from the most urgent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lanes(u8);

impl Lanes {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(0xFF);
    pub(crate) const STEPS: Self = Self(0b0001_0101);
    pub(crate) const FREE_FRAME: Self = Self(0b0010_1010);
    pub(crate) const BACKGROUND: Self = Self(0b1100_0000);
    /// The lanes that keep a share of a busy thread: all but `Idle`.
    pub(crate) const SHARING: Self = Self(0x7F);

    #[inline]
    pub(crate) fn bits(self) -> u8 {
        self.0
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn has(self, lane: Lane) -> bool {
        !(self & lane.only()).is_empty()
    }

    #[inline]
    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub(crate) fn first(self) -> Option<Lane> {
        (self.0 != 0).then(|| Lane(self.0.trailing_zeros() as u8))
    }
}

impl Iterator for Lanes {
    type Item = Lane;

    fn next(&mut self) -> Option<Lane> {
        let lane = self.first()?;
        *self = self.without(lane.only());
        Some(lane)
    }
}

impl BitAnd for Lanes {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Lanes {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A set of lanes that other threads glance at. It orders nothing: the queues' locks do that.
#[derive(Debug, Default)]
pub(crate) struct SharedLanes(AtomicU8);

impl SharedLanes {
    #[inline]
    pub(crate) fn get(&self) -> Lanes {
        Lanes(self.0.load(Ordering::Relaxed))
    }

    /// For a set with one writer at a time.
    #[inline]
    pub(crate) fn set(&self, lanes: Lanes) {
        self.0.store(lanes.0, Ordering::Relaxed);
    }

    /// Writes only if it must, so that the cache line usually stays shared.
    #[inline]
    pub(crate) fn insert(&self, lane: Lane) {
        if !self.get().has(lane) {
            self.0.fetch_or(lane.only().0, Ordering::Relaxed);
        }
    }

    pub(crate) fn remove(&self, lane: Lane) {
        self.0.fetch_and(!lane.only().0, Ordering::Relaxed);
    }
}

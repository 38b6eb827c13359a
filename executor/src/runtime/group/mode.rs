//! What a group and its ancestors come to, in one word that a poll can read without a lock.
//!
//! The word is stamped with an *edition*. A change to a group that has children starts a new edition,
//! and a word with an older stamp is worked out again from its parent's when it is next read.
//!
//! A change writes its own group's word before it starts the edition. So a word with some stamp
//! includes every change up to that edition, whichever thread wrote it and however late.

use crossbeam_utils::CachePadded;

use crate::platform::atomic::AtomicU64;
use crate::platform::atomic::Ordering::{AcqRel, Acquire};

use super::Scope;

const CANCELLED: u64 = 1;
const PAUSED: u64 = 1 << 1;
/// The pause is that of a crowd.
const CROWDED: u64 = 1 << 2;
/// The group has a rate of its own, and inherits nothing but cancellation. Changes of pace keep the
/// rest of its word up to date.
const OWN_RATE: u64 = 1 << 3;
/// The program has cancelled the group. A shutdown cancels every group too, but spares its calls.
const BY_PROGRAM: u64 = 1 << 4;
const CANCELLATION: u64 = CANCELLED | BY_PROGRAM;
const RATE_SHIFT: u32 = 5;
const RATE: u64 = (Mode::UNNUMBERED_RATE as u64) << RATE_SHIFT;
const PACE: u64 = PAUSED | CROWDED | RATE;
/// The group's tasks are on the fixed clock. Like a cancellation, it holds for good and for all below.
const FIXED_CLOCK: u64 = 1 << 26;
/// The 37 bits from here up are the stamp.
const EDITION: u64 = 1 << 27;
const STAMP: u64 = !(EDITION - 1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mode(u64);

impl Mode {
    /// The number of the executor's own game clock.
    pub(crate) const ROOT_RATE: u32 = 0;
    /// The number that groups share once all the others are in use. No cache may go by it.
    pub(super) const UNNUMBERED_RATE: u32 = (1 << 21) - 1;

    #[inline]
    pub(crate) fn is_cancelled(self) -> bool {
        self.0 & CANCELLED != 0
    }

    pub(super) fn is_cancelled_by_program(self) -> bool {
        self.0 & BY_PROGRAM != 0
    }

    #[inline]
    pub(crate) fn is_paused(self) -> bool {
        self.0 & PAUSED != 0
    }

    #[inline]
    pub(crate) fn is_on_fixed_clock(self) -> bool {
        self.0 & FIXED_CLOCK != 0
    }

    pub(super) fn is_crowd_paused(self) -> bool {
        self.0 & CROWDED != 0
    }

    /// Groups with the same number go by the same rate.
    #[inline]
    pub(crate) fn rate_number(self) -> u32 {
        ((self.0 & RATE) >> RATE_SHIFT) as u32
    }
}

#[derive(Default)]
pub(super) struct Editions(CachePadded<Counters>);

#[derive(Default)]
struct Counters {
    modes: AtomicU64,
    /// Counts the changes of any clock's rate.
    rates: AtomicU64,
}

impl Editions {
    /// Follows a change to the word of a group that has children.
    pub(super) fn outdate_modes(&self) {
        self.0.modes.fetch_add(EDITION, AcqRel);
    }

    /// Follows a change to a rate.
    pub(super) fn outdate_rates(&self) {
        self.0.rates.fetch_add(1, AcqRel);
    }

    #[inline]
    pub(super) fn of_rates(&self) -> u64 {
        self.0.rates.load(Acquire)
    }
}

#[derive(Default)]
pub(super) struct SharedMode(AtomicU64);

impl SharedMode {
    /// The word of a new child. The caller holds the parent's lock, as a change of this word does.
    pub(super) fn inherit(&self) -> Self {
        Self(AtomicU64::new(self.0.load(Acquire) & !OWN_RATE))
    }

    pub(super) fn has_own_rate(&self) -> bool {
        self.0.load(Acquire) & OWN_RATE != 0
    }

    /// Whether the word is up to date, and the group is neither cancelled nor paused.
    #[inline(always)]
    pub(super) fn is_known_to_run(&self, editions: &Editions) -> bool {
        self.0.load(Acquire) & (STAMP | CANCELLED | PAUSED) == editions.0.modes.load(Acquire)
    }

    pub(super) fn cancel(&self, is_shutdown: bool) {
        self.0.fetch_or(if is_shutdown { CANCELLED } else { CANCELLATION }, AcqRel);
    }

    /// Gives the group a rate of its own, and returns whether that changed the word. `is_crowd` counts
    /// only if the group was not paused before.
    pub(super) fn set_pace(
        &self,
        number: u32,
        was_paused: bool,
        paused: bool,
        is_crowd: bool,
    ) -> bool {
        let change = |old: u64| {
            let pause = match (was_paused, paused) {
                (_, false) => 0,
                (true, true) => PAUSED | old & CROWDED,
                (false, true) => PAUSED | if is_crowd { CROWDED } else { 0 },
            };
            let new = old & !PACE | OWN_RATE | u64::from(number) << RATE_SHIFT | pause;
            (new != old).then_some(new)
        };
        self.0.fetch_update(AcqRel, Acquire, change).is_ok()
    }

    #[inline(always)]
    fn as_of(&self, edition: u64) -> Option<Mode> {
        Some(Mode(self.0.load(Acquire))).filter(|mode| mode.0 & STAMP == edition)
    }

    #[inline]
    fn catch_up(&self, parent: Mode, edition: u64) -> Mode {
        let update = |old: u64| {
            let pace = if old & OWN_RATE == 0 { parent.0 } else { old } & PACE;
            edition | pace | old & OWN_RATE | (old | parent.0) & (CANCELLATION | FIXED_CLOCK)
        };
        let old = self.0.fetch_update(AcqRel, Acquire, |old| Some(update(old)));
        Mode(update(old.unwrap_or_else(|old| old)))
    }
}

impl Scope {
    pub(crate) fn use_fixed_clock(&self) {
        let state = self.lock();
        self.shared_mode().0.fetch_or(FIXED_CLOCK, AcqRel);
        if state.children.len() > 0 {
            self.core().groups.editions.outdate_modes();
        }
    }

    #[inline]
    pub(crate) fn mode(&self) -> Mode {
        let edition = self.core().groups.editions.0.modes.load(Acquire);
        self.shared_mode().as_of(edition).unwrap_or_else(|| self.work_out_mode(edition))
    }

    #[inline(never)]
    fn work_out_mode(&self, edition: u64) -> Mode {
        // It is a loop, because recursion would overflow the stack on a long chain of groups.
        let (mut outdated, mut known) = (Vec::new(), Mode(0));
        for ancestor in self.lineage().skip(1) {
            match ancestor.shared_mode().as_of(edition) {
                Some(mode) => {
                    known = mode;
                    break;
                }
                None => outdated.push(ancestor),
            }
        }
        let from_the_top = outdated.into_iter().rev().chain([self]);
        from_the_top.fold(known, |parent, scope| scope.shared_mode().catch_up(parent, edition))
    }
}

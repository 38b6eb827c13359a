//! A task's state, and the protocol of wakes and polls.
//!
//! The right to poll a task is its *claim*. A task is born claimed, and stays so once it has ended.
//!
//! | State | `CLAIMED` | `WOKEN` | A wake | The end of a poll |
//! |---|---|---|---|---|
//! | asleep | no | no | takes the claim | |
//! | queued or running | yes | no | sets `WOKEN` | gives the claim up |
//! | woken as well | yes | yes | writes the word unchanged, for the ordering | keeps the claim |
//!
//! # Why no wake is lost
//!
//! Every wake writes this word, and so does the poll that clears `WOKEN` before it touches the
//! future. A wake that comes before that write happens before the poll. One that comes after it
//! either stops the claim from being given up, or finds it free and takes it.
//!
//! Two wakes skip the word. A thread that wakes the task it is polling marks that, and keeps the
//! claim. And a phase mutes the wake of a waiter whose step is still to come.

use std::ops::BitOr;

use crate::platform::atomic::AtomicU16;
use crate::platform::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// What has happened to a task. Whoever wants a poll to notice a flag sets it and then wakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flags(u16);

impl Flags {
    pub(crate) const NONE: Self = Self(0);
    /// The next poll drops the future.
    pub(crate) const ABORTED: Self = Self(1 << 0);
    /// The future has been dropped.
    pub(crate) const DONE: Self = Self(1 << 1);
    /// The phase waits for the task's next poll. The flag holds that step until then.
    pub(crate) const OWED: Self = Self(1 << 2);
    /// A pause has kept a wake back. The task is in exactly one list of held tasks.
    pub(crate) const HELD: Self = Self(1 << 3);
    /// The next poll is the first since the task was held.
    pub(crate) const RESUMED: Self = Self(1 << 4);
    /// The pause of a very large group has put off the task's step. The resume lists it again.
    pub(crate) const POSTPONED: Self = Self(1 << 5);
    /// The task is dropped in the background, as one of very many. No phase may wait for that.
    pub(crate) const SWEPT: Self = Self(1 << 6);
    /// Something may want to hear when a pause holds the task.
    pub(crate) const WATCHED: Self = Self(1 << 7);
    /// A wake has found the task claimed, since its last poll began.
    pub(crate) const WOKEN: Self = Self(1 << 8);
    /// The task's future is being dropped. It is set only for a task in a group.
    pub(crate) const DROPPING: Self = Self(1 << 11);
    /// It is a shutdown that has aborted the task.
    pub(crate) const SHUT_OUT: Self = Self(1 << 12);
    /// The task has been polled, but the item of a queue that it is at has not.
    pub(crate) const NOT_BEGUN: Self = Self(1 << 13);
    /// A pause lets the task run, other than in its turn in a phase, so that a save can be made.
    pub(crate) const EXEMPT: Self = Self(1 << 14);
    /// The item of a queue that the task is polling has been aborted, so a checkpoint yields.
    pub(crate) const ITEM_ABORTED: Self = Self(1 << 15);
    /// The task has not been queued yet. The flag holds its claim until then.
    pub(super) const PARKED: Self = Self(1 << 9);
    /// Some thread or queue holds the task's claim, or the task has ended.
    const CLAIMED: Self = Self(1 << 10);

    /// Leaves out the flags that decide who holds the claim, which only this folder may change.
    #[inline]
    pub(super) fn without_claim(self) -> Self {
        Self(self.0 & !(Self::PARKED.0 | Self::CLAIMED.0))
    }

    pub(crate) fn is_parked(self) -> bool {
        self.any(Self::PARKED)
    }

    #[inline]
    pub(crate) fn any(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub(super) struct SharedFlags(AtomicU16);

impl SharedFlags {
    /// The flags of a new task.
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicU16::new(Flags::CLAIMED.0))
    }

    #[inline]
    pub(super) fn get(&self) -> Flags {
        Flags(self.0.load(Acquire))
    }

    #[inline]
    pub(super) fn set(&self, flags: Flags) -> Flags {
        Flags(self.0.fetch_or(flags.0, AcqRel))
    }

    #[inline]
    pub(super) fn clear(&self, flags: Flags) -> Flags {
        Flags(self.0.fetch_and(!flags.0, AcqRel))
    }

    /// Sets `flags` if none of `unless` is set, and returns whether it did.
    pub(super) fn set_unless(&self, flags: Flags, unless: Flags) -> bool {
        let set = |old| (!Flags(old).any(unless)).then_some(old | flags.0);
        self.0.fetch_update(AcqRel, Acquire, set).is_ok()
    }

    /// Returns whether that took the claim.
    #[inline(always)]
    pub(super) fn wake(&self) -> bool {
        !self.set(Flags::CLAIMED).any(Flags::CLAIMED) || self.wake_claimed()
    }

    /// The claim may have been given up meanwhile.
    #[inline(never)]
    fn wake_claimed(&self) -> bool {
        let is_asleep = |old| !Flags(old).any(Flags::CLAIMED);
        let woken =
            |old| Some(old | if is_asleep(old) { Flags::CLAIMED.0 } else { Flags::WOKEN.0 });
        self.0.fetch_update(AcqRel, Relaxed, woken).is_ok_and(is_asleep)
    }

    /// Gives the claim up, unless the task has been woken. Returns whether it did.
    #[inline(always)]
    pub(super) fn try_sleep(&self) -> bool {
        let asleep = |old| (!Flags(old).any(Flags::WOKEN)).then_some(old & !Flags::CLAIMED.0);
        self.0.fetch_update(Release, Relaxed, asleep).is_ok()
    }
}

/// In a whole executor the queues' locks order much of this too, and would hide a weak ordering.
#[cfg(all(test, loom))]
mod models {
    use std::rc::Rc;

    use loom::cell::Cell;
    use loom::sync::atomic::AtomicBool;

    use super::*;

    struct Task {
        flags: SharedFlags,
        news: AtomicBool,
        /// What the latest poll saw. Loom fails the model if two polls are in no order.
        has_heard: Cell<bool>,
    }

    impl Task {
        fn poll_while_woken(&self) {
            loop {
                if self.flags.get().any(Flags::WOKEN) {
                    self.flags.clear(Flags::WOKEN);
                }
                self.has_heard.set(self.news.load(Relaxed));
                if self.flags.try_sleep() {
                    return;
                }
            }
        }
    }

    #[test]
    fn polls_take_turns_and_one_sees_what_came_before_a_wake() {
        loom::model(|| {
            let (flags, news, has_heard) = (SharedFlags::new(), false.into(), Cell::new(false));
            let task = Rc::new(Task { flags, news, has_heard });
            let own = task.clone();
            let waker = loom::thread::spawn(move || {
                own.news.store(true, Relaxed);
                if own.flags.wake() {
                    own.poll_while_woken();
                }
            });
            task.poll_while_woken();
            waker.join().unwrap();
            assert!(task.has_heard.get());
        });
    }
}

//! Which threads may poll a task.
//!
//! A `Send` task belongs to an executor, and any other task to one thread. Both are known by numbers
//! that are never used twice. A thread's number comes with a key, which cannot be copied, and which
//! a [`Poller`](super::Poller) keeps on that thread for good.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The low bits of every number are free for these.
const SEND_UNTIL_POLLED: u32 = 1;
const ALWAYS_SEND: u32 = 2;

fn next_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(4);
    NEXT.fetch_update(Relaxed, Relaxed, |number| number.checked_add(4))
        .expect("a process can make no more than a thousand million executors and modules")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ExecutorId(u32);

impl ExecutorId {
    pub(crate) fn new() -> Self {
        Self(next_number() | ALWAYS_SEND)
    }

    /// The same for executors that were made far apart, so it can only tell that two differ.
    #[inline]
    pub(crate) fn short(self) -> u16 {
        (self.0 >> 2) as u16
    }
}

/// A thread that tasks can be bound to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Home(u32);

/// The right to be the thread of one [`Home`]. The marker keeps any module from making it `Copy`.
pub(crate) struct HomeKey(Home, PhantomData<Box<()>>);

impl HomeKey {
    pub(crate) fn new() -> Self {
        Self(Home(next_number()), PhantomData)
    }

    pub(crate) fn home(&self) -> Home {
        self.0
    }
}

/// The threads that one task allows.
#[derive(Clone, Copy)]
pub(super) struct Allowed(u32);

impl Allowed {
    #[inline]
    pub(super) fn any_thread_of(executor: ExecutorId) -> Self {
        Self(executor.0)
    }

    /// For a task that is made elsewhere, and holds only `Send` values until its first poll.
    #[inline]
    pub(super) fn moving_to(home: Home) -> Self {
        Self(home.0 | SEND_UNTIL_POLLED)
    }

    /// Whether the task's future may be dropped on any thread at all.
    pub(super) fn is_send(self, has_been_polled: bool) -> bool {
        self.0 & ALWAYS_SEND != 0 || (self.0 & SEND_UNTIL_POLLED != 0 && !has_been_polled)
    }
}

/// Who one thread is.
pub(super) struct Identity {
    executor: u32,
    /// Zero, which no task names, on a thread that is nobody's home.
    home: u32,
}

impl Identity {
    pub(super) fn new(executor: ExecutorId, key: Option<HomeKey>) -> Self {
        Self { executor: executor.0, home: key.map_or(0, |key| key.0.0) }
    }

    #[inline(always)]
    pub(super) fn is_among(&self, allowed: Allowed) -> bool {
        allowed.0 == self.executor || allowed.0 & !SEND_UNTIL_POLLED == self.home
    }

    /// What a task allows that must stay on this thread, if this is a home.
    #[inline]
    pub(super) fn only_here(&self) -> Option<Allowed> {
        (self.home != 0).then_some(Allowed(self.home))
    }
}

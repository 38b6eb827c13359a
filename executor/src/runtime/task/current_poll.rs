//! The poll that a thread is in, as other threads see it.
//!
//! The thread only stores, and neither counts nor times its polls. A watcher tells one long poll
//! from many short ones by setting a bit beside the task's address: the end of the poll overwrites
//! it. So a bit that is still there proves that the poll is the same.
#![allow(unsafe_code)]

use std::panic::Location;

use crate::platform::Mutex;
use crate::platform::atomic::Ordering::{Acquire, Relaxed, Release};

use super::current_poll_atomics::{AtomicPtr, AtomicUsize};

/// A task's address, with its spawn site unless that is to be looked up in the task's scope.
type Sighting = (usize, Option<&'static Location<'static>>);

#[derive(Default)]
pub(crate) struct CurrentPoll {
    task: AtomicUsize,
    site: AtomicPtr<Location<'static>>,
    /// When the bit was last set. Watchers hold this lock while they look.
    first_seen: Mutex<u64>,
}

impl CurrentPoll {
    /// Tasks are aligned, so no address has this bit.
    const SEEN: usize = 1;

    #[inline]
    pub(crate) fn enter(&self, task: usize, site: Option<&'static Location<'static>>) {
        // Whoever sees this site sees the end of the last poll, and whoever sees the task, this site.
        self.site.store(site.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Release);
        self.task.store(task, Release);
    }

    /// Has watchers take the rest of the poll for a new one.
    pub(super) fn renew(&self) {
        self.task.store(self.task.load(Relaxed) & !Self::SEEN, Release);
    }

    #[inline]
    pub(crate) fn leave(&self) {
        self.task.store(0, Relaxed);
    }

    /// The poll in progress, and a reading of `now` from during it. That stays the same for as
    /// long as the poll does. `None` if there is no poll, or it has just ended.
    pub(crate) fn watch(&self, now: impl FnOnce() -> u64) -> Option<(Sighting, u64)> {
        let mut first_seen = self.first_seen.lock();
        let task = self.task.fetch_or(Self::SEEN, Acquire);
        if task & Self::SEEN == 0 {
            *first_seen = now();
        }
        // SAFETY: the pointer is null, or `enter` made it from a reference to constant data.
        let site = unsafe { self.site.load(Acquire).as_ref() };
        let (address, is_same) = (task & !Self::SEEN, self.task.load(Relaxed) & Self::SEEN != 0);
        (address != 0 && is_same).then_some(((address, site), *first_seen))
    }
}

//! A lock that spins, then yields, then sleeps.
//!
//! A thread sleeps only after it has swapped in `AWAITED` and found the lock held, and it keeps
//! `bed` from that swap until it sleeps. The release that finds `AWAITED` takes `bed` before it
//! rings, so it cannot ring too early. It clears the mark although others may still sleep; the
//! thread that it wakes puts the mark back, whether or not it gets the lock.
#![allow(unsafe_code)]

use std::sync::PoisonError;
#[cfg(not(loom))]
use std::{
    sync::{Condvar, Mutex},
    thread::yield_now,
};

#[cfg(loom)]
use loom::{
    sync::{Condvar, Mutex},
    thread::yield_now,
};

use crate::platform::atomic::AtomicU8;
use crate::platform::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Backoff;

const FREE: u8 = 0;
const HELD: u8 = 1;
/// Held, and a thread may be asleep.
const AWAITED: u8 = 2;

/// These pauses add up to a few microseconds, by when a running holder has left a short section.
const SPINS: u32 = if cfg!(loom) { 1 } else { 8 };
/// A holder that was preempted needs a core, which a yield offers more cheaply than a sleep.
const YIELDS: u32 = if cfg!(loom) { 0 } else { 4 };

/// A lock that spins for a few microseconds, then yields its core a few times, then sleeps.
///
/// It suits short sections on a machine where threads may outnumber cores.
///
/// ```
/// use framebeat::sync::blocking::CriticalSection;
///
/// let log = CriticalSection::new(Vec::new());
/// std::thread::scope(|threads| {
///     for _ in 0..32 {
///         threads.spawn(|| log.lock().push("hit"));
///     }
/// });
/// assert_eq!(log.into_inner().len(), 32);
/// ```
pub type CriticalSection<T> = lock_api::Mutex<RawCriticalSection, T>;

/// Holds a [`CriticalSection`] until it is dropped.
pub type CriticalSectionGuard<'a, T> = lock_api::MutexGuard<'a, RawCriticalSection, T>;

/// A [`CriticalSection`] without its data, for use with `lock_api`.
#[derive(Debug)]
pub struct RawCriticalSection {
    state: AtomicU8,
    bed: Mutex<()>,
    bell: Condvar,
}

#[cfg_attr(loom, allow(dead_code, reason = "under loom only the models call these"))]
impl RawCriticalSection {
    #[inline]
    fn try_enter(&self) -> bool {
        self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[inline]
    fn enter(&self) {
        if !self.try_enter() {
            self.wait();
        }
    }

    #[inline]
    fn leave(&self) {
        if self.state.swap(FREE, Release) == AWAITED {
            self.ring();
        }
    }

    #[inline]
    fn is_held(&self) -> bool {
        self.state.load(Relaxed) != FREE
    }

    #[cold]
    fn wait(&self) {
        let mut backoff = Backoff::new();
        for attempt in 0..SPINS + YIELDS {
            if attempt < SPINS {
                backoff.pause();
            } else {
                yield_now();
            }
            if !self.is_held() && self.try_enter() {
                return;
            }
        }
        let mut bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
        while self.state.swap(AWAITED, Acquire) != FREE {
            bed = self.bell.wait(bed).unwrap_or_else(PoisonError::into_inner);
        }
    }

    #[cold]
    fn ring(&self) {
        drop(self.bed.lock());
        self.bell.notify_one();
    }
}

// loom's types cannot be made in a constant.
#[cfg(not(loom))]
// SAFETY: a thread enters only by changing `state` from `FREE`, and only `leave` changes it back.
// Each entry acquires what the last `leave` released.
unsafe impl lock_api::RawMutex for RawCriticalSection {
    const INIT: Self =
        Self { state: AtomicU8::new(FREE), bed: Mutex::new(()), bell: Condvar::new() };

    type GuardMarker = lock_api::GuardNoSend;

    #[inline]
    fn lock(&self) {
        self.enter();
    }

    #[inline]
    fn try_lock(&self) -> bool {
        self.try_enter()
    }

    #[inline]
    unsafe fn unlock(&self) {
        self.leave();
    }

    #[inline]
    fn is_locked(&self) -> bool {
        self.is_held()
    }
}

#[cfg(all(test, loom))]
mod models {
    use std::rc::Rc;

    use loom::cell::Cell;

    use super::*;

    /// loom fails a run in which a thread sleeps for ever, or two reach `count` unordered.
    fn check(threads: usize, entries: usize, preemptions: usize) {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(preemptions);
        model.check(move || {
            let (state, bed, bell) = (AtomicU8::new(FREE), Mutex::new(()), Condvar::new());
            let shared = Rc::new((RawCriticalSection { state, bed, bell }, Cell::new(0)));
            let own = shared.clone();
            let work = move || {
                let (section, count) = &*own;
                for _ in 0..entries {
                    section.enter();
                    count.set(count.get() + 1);
                    section.leave();
                }
            };
            let others: Vec<_> = (1..threads).map(|_| loom::thread::spawn(work.clone())).collect();
            work();
            others.into_iter().for_each(|other| other.join().unwrap());
            assert_eq!(shared.1.get(), threads * entries);
            assert!(!shared.0.is_held());
        });
    }

    #[test]
    fn a_holder_that_comes_straight_back_strands_no_sleeper() {
        check(2, 2, 5);
    }

    #[test]
    fn the_first_sleeper_to_wake_passes_the_wake_on() {
        check(3, 1, 3);
    }
}

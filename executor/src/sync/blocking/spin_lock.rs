//! A lock that only spins.
#![allow(unsafe_code)]

use crate::platform::atomic::AtomicBool;
use crate::platform::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Backoff;

/// A lock that never calls the operating system: one atomic swap to take, a plain store to free.
///
/// If the system preempts its holder, every waiter burns the rest of its time slice. Where threads
/// may outnumber cores, use a [`CriticalSection`](super::CriticalSection).
///
/// ```
/// use framebeat::sync::blocking::SpinLock;
///
/// static HITS: SpinLock<u32> = SpinLock::new(0);
/// std::thread::scope(|threads| {
///     threads.spawn(|| *HITS.lock() += 1);
///     *HITS.lock() += 1;
/// });
/// assert_eq!(*HITS.lock(), 2);
/// ```
pub type SpinLock<T> = lock_api::Mutex<RawSpinLock, T>;

/// Holds a [`SpinLock`] until it is dropped.
pub type SpinLockGuard<'a, T> = lock_api::MutexGuard<'a, RawSpinLock, T>;

/// A [`SpinLock`] without its data, for use with `lock_api`.
#[derive(Debug)]
pub struct RawSpinLock(AtomicBool);

#[cfg_attr(loom, allow(dead_code, reason = "under loom only the models call these"))]
impl RawSpinLock {
    #[inline]
    fn try_enter(&self) -> bool {
        // A read shares the cache line, where a swap would take it from the holder.
        !self.is_held() && !self.0.swap(true, Acquire)
    }

    #[inline]
    fn enter(&self) {
        if !self.try_enter() {
            self.wait();
        }
    }

    #[inline]
    fn leave(&self) {
        self.0.store(false, Release);
    }

    #[inline]
    fn is_held(&self) -> bool {
        self.0.load(Relaxed)
    }

    #[cold]
    fn wait(&self) {
        let mut backoff = Backoff::new();
        while !self.try_enter() {
            backoff.pause();
            #[cfg(loom)]
            loom::thread::yield_now();
        }
    }
}

// loom's types cannot be made in a constant.
#[cfg(not(loom))]
// SAFETY: only the swap that finds `false` takes the lock, and only `leave` stores `false`. The
// swap acquires what that store released.
unsafe impl lock_api::RawMutex for RawSpinLock {
    const INIT: Self = Self(AtomicBool::new(false));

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

    #[test]
    fn each_holder_sees_what_the_last_one_wrote() {
        loom::model(|| {
            let shared = Rc::new((RawSpinLock(AtomicBool::new(false)), Cell::new(0)));
            let own = shared.clone();
            let work = move || {
                own.0.enter();
                own.1.set(own.1.get() + 1);
                own.0.leave();
            };
            let other = loom::thread::spawn(work.clone());
            work();
            other.join().unwrap();
            assert_eq!(shared.1.get(), 2);
        });
    }
}

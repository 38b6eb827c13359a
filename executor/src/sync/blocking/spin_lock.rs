//! A lock that only spins.
#![allow(unsafe_code)]

use lock_api::{GuardNoSend, RawMutex};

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
pub struct RawSpinLock(Flag);

#[cfg(not(loom))]
type Flag = AtomicBool;
/// loom's atomics cannot be made in a constant.
#[cfg(loom)]
type Flag = std::sync::LazyLock<AtomicBool>;

impl RawSpinLock {
    #[cold]
    fn wait(&self) {
        let mut backoff = Backoff::new();
        while !self.try_lock() {
            backoff.pause();
            #[cfg(loom)]
            loom::thread::yield_now();
        }
    }
}

// SAFETY: only the swap that finds `false` takes the lock, and only `unlock` stores `false`. The
// swap acquires what that store released.
unsafe impl RawMutex for RawSpinLock {
    #[cfg(not(loom))]
    const INIT: Self = Self(Flag::new(false));
    #[cfg(loom)]
    const INIT: Self = Self(Flag::new(AtomicBool::default));

    type GuardMarker = GuardNoSend;

    #[inline]
    fn lock(&self) {
        if !self.try_lock() {
            self.wait();
        }
    }

    #[inline]
    fn try_lock(&self) -> bool {
        // A read shares the cache line, where a swap would take it from the holder.
        !self.is_locked() && self.0.compare_exchange(false, true, Acquire, Relaxed).is_ok()
    }

    #[inline]
    unsafe fn unlock(&self) {
        self.0.store(false, Release);
    }

    #[inline]
    fn is_locked(&self) -> bool {
        self.0.load(Relaxed)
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
            let shared = Rc::new(SpinLock::new(Cell::new(0)));
            assert!(!shared.is_locked());
            let own = shared.clone();
            let work = move || {
                let count = own.lock();
                count.set(count.get() + 1);
            };
            let other = loom::thread::spawn(work.clone());
            work();
            other.join().unwrap();
            assert_eq!(shared.lock().get(), 2);
        });
    }
}

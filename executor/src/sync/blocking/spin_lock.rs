//! A lock that only spins.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use lock_api::{GuardNoSend, RawMutex};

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

impl RawSpinLock {
    #[cold]
    fn wait(&self) {
        let mut backoff = Backoff::new();
        while !self.try_lock() {
            backoff.pause();
        }
    }
}

// SAFETY: only the swap that finds `false` takes the lock, and only `unlock` stores `false`. The
// swap acquires what that store released.
unsafe impl RawMutex for RawSpinLock {
    const INIT: Self = Self(AtomicBool::new(false));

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
        !self.is_locked() && !self.0.swap(true, Acquire)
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

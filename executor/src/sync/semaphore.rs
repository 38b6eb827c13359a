//! A limited number at a time.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::wait_list::{MAX_PERMITS, WaitList};

/// A number of permits for tasks to take and give back.
///
/// One who waits for many keeps those behind it waiting, even if there are enough for them. See
/// the [module](super) for the order of waiters.
///
/// ```
/// use framebeat::{prelude::*, sync::Semaphore};
///
/// Executor::new().block_on(async {
///     let voices = Semaphore::new(2);
///     let (music, _footsteps) = (voices.acquire().await, voices.acquire().await);
///     assert!(voices.try_acquire().is_none());
///     drop(music);
///     assert_eq!(voices.available_permits(), 1);
/// });
/// ```
pub struct Semaphore {
    permits: WaitList,
    /// The free permits and the taken ones. Bounding it keeps a release from overflowing.
    total: AtomicUsize,
}

impl Semaphore {
    /// The most permits that a semaphore can have, free and taken together.
    pub const MAX_PERMITS: usize = MAX_PERMITS;

    /// A semaphore with `permits` free.
    ///
    /// # Panics
    ///
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub const fn new(permits: usize) -> Self {
        Self { permits: WaitList::new(in_range(permits)), total: AtomicUsize::new(permits) }
    }

    /// Waits for a permit.
    #[track_caller]
    pub fn acquire(&self) -> impl Future<Output = SemaphorePermit<'_>> {
        self.acquire_many(1)
    }

    /// Waits until it can take `count` permits at once. It holds none while it waits.
    ///
    /// # Panics
    ///
    /// If `count` is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub fn acquire_many(&self, count: usize) -> impl Future<Output = SemaphorePermit<'_>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(in_range(count), site).await;
            SemaphorePermit { semaphore: self, count }
        }
    }

    /// As [`acquire`](Self::acquire), but `None` if that would wait.
    pub fn try_acquire(&self) -> Option<SemaphorePermit<'_>> {
        self.try_acquire_many(1)
    }

    /// As [`acquire_many`](Self::acquire_many), but `None` if it cannot have them now.
    pub fn try_acquire_many(&self, count: usize) -> Option<SemaphorePermit<'_>> {
        self.try_take(count).then(|| SemaphorePermit { semaphore: self, count })
    }

    /// As [`acquire`](Self::acquire), with a permit that borrows nothing.
    #[track_caller]
    pub fn acquire_owned(self: Arc<Self>) -> impl Future<Output = OwnedSemaphorePermit> {
        self.acquire_many_owned(1)
    }

    /// As [`acquire_many`](Self::acquire_many), with a permit that borrows nothing.
    #[track_caller]
    pub fn acquire_many_owned(
        self: Arc<Self>,
        count: usize,
    ) -> impl Future<Output = OwnedSemaphorePermit> {
        let site = Location::caller();
        async move {
            self.permits.acquire(in_range(count), site).await;
            OwnedSemaphorePermit { semaphore: self, count }
        }
    }

    /// As [`try_acquire`](Self::try_acquire), with a permit that borrows nothing.
    pub fn try_acquire_owned(self: Arc<Self>) -> Option<OwnedSemaphorePermit> {
        self.try_acquire_many_owned(1)
    }

    /// As [`try_acquire_many`](Self::try_acquire_many), with a permit that borrows nothing.
    pub fn try_acquire_many_owned(self: Arc<Self>, count: usize) -> Option<OwnedSemaphorePermit> {
        self.try_take(count).then(|| OwnedSemaphorePermit { semaphore: self, count })
    }

    /// Makes `count` new permits.
    ///
    /// # Panics
    ///
    /// If there would be more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub fn add_permits(&self, count: usize) {
        let grow = |total: usize| total.checked_add(count).filter(|&sum| sum <= MAX_PERMITS);
        assert!(
            self.total.fetch_update(Relaxed, Relaxed, grow).is_ok(),
            "adding {count} permits would exceed `Semaphore::MAX_PERMITS`"
        );
        self.permits.release(count);
    }

    /// How many permits nobody holds just now. Waiters may be about to take them.
    pub fn available_permits(&self) -> usize {
        self.permits.available()
    }

    fn try_take(&self, count: usize) -> bool {
        count <= MAX_PERMITS && self.permits.try_acquire(count)
    }
}

#[track_caller]
const fn in_range(count: usize) -> usize {
    assert!(count <= MAX_PERMITS, "a count of permits must not exceed `Semaphore::MAX_PERMITS`");
    count
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("available", &self.available_permits()).finish()
    }
}

/// Permits of a [`Semaphore`], which go back when it is dropped.
#[derive(Debug)]
#[must_use = "dropping a permit gives it back"]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

impl SemaphorePermit<'_> {
    /// Uses the permits up, so that they never go back.
    pub fn forget(mut self) {
        self.semaphore.total.fetch_sub(std::mem::take(&mut self.count), Relaxed);
    }
}

impl Drop for SemaphorePermit<'_> {
    fn drop(&mut self) {
        self.semaphore.permits.release(self.count);
    }
}

/// Permits of a [`Semaphore`] in an [`Arc`], which go back when it is dropped.
#[derive(Debug)]
#[must_use = "dropping a permit gives it back"]
pub struct OwnedSemaphorePermit {
    semaphore: Arc<Semaphore>,
    count: usize,
}

impl OwnedSemaphorePermit {
    /// Uses the permits up, so that they never go back.
    pub fn forget(mut self) {
        let count = std::mem::take(&mut self.count);
        SemaphorePermit { semaphore: &self.semaphore, count }.forget();
    }
}

impl Drop for OwnedSemaphorePermit {
    fn drop(&mut self) {
        self.semaphore.permits.release(self.count);
    }
}

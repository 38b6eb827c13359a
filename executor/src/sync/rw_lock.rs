//! Many readers, or one writer.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::guard::guard;
use super::wait_list::{MAX_PERMITS, WaitList};

const READ: usize = 1;
const WRITE: usize = MAX_PERMITS;

/// A lock for many readers or one writer, which may be held across an await.
///
/// A writer that waits keeps later readers out, unless it is paused. So a task that reads twice
/// at once can deadlock with a writer. See the [module](super) for the order of waiters.
///
/// ```
/// use framebeat::{prelude::*, sync::RwLock};
///
/// Executor::new().block_on(async {
///     let map = RwLock::new(vec!["cave"]);
///     let (scout, guide) = (map.read().await, map.read().await);
///     assert!(map.try_write().is_none());
///     drop((scout, guide));
///     map.write().await.push("tower");
///     assert_eq!(map.read().await.len(), 2);
/// });
/// ```
pub struct RwLock<T: ?Sized> {
    permits: WaitList,
    value: UnsafeCell<T>,
}

// SAFETY: readers on several threads share the value, and a writer on any may move it.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

impl<T> RwLock<T> {
    /// An unlocked lock.
    pub const fn new(value: T) -> Self {
        Self { permits: WaitList::new(WRITE), value: UnsafeCell::new(value) }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits until no writer holds the lock or is ahead in line.
    #[track_caller]
    pub fn read(&self) -> impl Future<Output = RwLockReadGuard<'_, T>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(READ, site).await;
            RwLockReadGuard { lock: self }
        }
    }

    /// Waits until nobody holds the lock or is ahead in line.
    #[track_caller]
    pub fn write(&self) -> impl Future<Output = RwLockWriteGuard<'_, T>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(WRITE, site).await;
            RwLockWriteGuard { lock: self }
        }
    }

    /// As [`read`](Self::read), but `None` if that would wait.
    pub fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        self.permits.try_acquire(READ).then(|| RwLockReadGuard { lock: self })
    }

    /// As [`write`](Self::write), but `None` if that would wait.
    pub fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        self.permits.try_acquire(WRITE).then(|| RwLockWriteGuard { lock: self })
    }

    /// As [`read`](Self::read), with a guard that borrows nothing.
    #[track_caller]
    pub fn read_owned(self: Arc<Self>) -> impl Future<Output = OwnedRwLockReadGuard<T>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(READ, site).await;
            OwnedRwLockReadGuard { lock: self }
        }
    }

    /// As [`write`](Self::write), with a guard that borrows nothing.
    #[track_caller]
    pub fn write_owned(self: Arc<Self>) -> impl Future<Output = OwnedRwLockWriteGuard<T>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(WRITE, site).await;
            OwnedRwLockWriteGuard { lock: self }
        }
    }

    /// As [`try_read`](Self::try_read), with a guard that borrows nothing.
    pub fn try_read_owned(self: Arc<Self>) -> Option<OwnedRwLockReadGuard<T>> {
        self.permits.try_acquire(READ).then(|| OwnedRwLockReadGuard { lock: self })
    }

    /// As [`try_write`](Self::try_write), with a guard that borrows nothing.
    pub fn try_write_owned(self: Arc<Self>) -> Option<OwnedRwLockWriteGuard<T>> {
        self.permits.try_acquire(WRITE).then(|| OwnedRwLockWriteGuard { lock: self })
    }

    /// The value, with no need to lock.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_read() {
            Some(value) => f.debug_tuple("RwLock").field(&value).finish(),
            None => f.write_str("RwLock(<locked>)"),
        }
    }
}

/// Shares an [`RwLock`] with other readers until it is dropped.
#[must_use = "dropping the guard unlocks the lock"]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
}

/// Holds an [`RwLock`] alone until it is dropped.
#[must_use = "dropping the guard unlocks the lock"]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
}

/// Shares an [`RwLock`] in an [`Arc`] with other readers until it is dropped.
#[must_use = "dropping the guard unlocks the lock"]
pub struct OwnedRwLockReadGuard<T: ?Sized> {
    lock: Arc<RwLock<T>>,
}

/// Holds an [`RwLock`] in an [`Arc`] alone until it is dropped.
#[must_use = "dropping the guard unlocks the lock"]
pub struct OwnedRwLockWriteGuard<T: ?Sized> {
    lock: Arc<RwLock<T>>,
}

guard!(RwLockReadGuard<'_, T>, READ);
guard!(OwnedRwLockReadGuard<T>, READ);
guard!(mut RwLockWriteGuard<'_, T>, WRITE);
guard!(mut OwnedRwLockWriteGuard<T>, WRITE);

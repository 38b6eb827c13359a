//! One task at a time.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use super::guard::guard;
use super::wait_list::WaitList;

/// A lock that may be held across an await. See the [module](super) for the order of waiters.
///
/// ```
/// use framebeat::{prelude::*, sync::Mutex};
///
/// static GOLD: Mutex<u32> = Mutex::new(10);
///
/// Executor::new().block_on(async {
///     let trade = || spawn(async {
///         let mut gold = GOLD.lock().await;
///         yield_now().await;
///         *gold += 5;
///     });
///     for done in [trade(), trade()] {
///         done.await.unwrap();
///     }
///     assert_eq!(*GOLD.lock().await, 20);
/// });
/// ```
pub struct Mutex<T: ?Sized> {
    permits: WaitList,
    value: UnsafeCell<T>,
}

// SAFETY: one guard at a time reaches the value, so sharing the mutex only sends the value.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self { permits: WaitList::new(1), value: UnsafeCell::new(value) }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock. A task that holds it already waits for ever.
    #[track_caller]
    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, T>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(1, site).await;
            MutexGuard { lock: self, marker: PhantomData }
        }
    }

    /// Takes the lock, unless it is held or a waiter that is not paused is about to take it.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.permits.try_acquire(1).then(|| MutexGuard { lock: self, marker: PhantomData })
    }

    /// As [`lock`](Self::lock), with a guard that borrows nothing.
    #[track_caller]
    pub fn lock_owned(self: Arc<Self>) -> impl Future<Output = OwnedMutexGuard<T>> {
        let site = Location::caller();
        async move {
            self.permits.acquire(1, site).await;
            OwnedMutexGuard { lock: self, marker: PhantomData }
        }
    }

    /// As [`try_lock`](Self::try_lock), with a guard that borrows nothing.
    pub fn try_lock_owned(self: Arc<Self>) -> Option<OwnedMutexGuard<T>> {
        self.permits.try_acquire(1).then(|| OwnedMutexGuard { lock: self, marker: PhantomData })
    }

    /// The value, with no need to lock.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_lock() {
            Some(value) => f.debug_tuple("Mutex").field(&value).finish(),
            None => f.write_str("Mutex(<locked>)"),
        }
    }
}

/// Holds a [`Mutex`] until it is dropped. Threads can share it only if they can share the value:
///
/// ```compile_fail,E0277
/// fn share(_: impl Sync) {}
/// share(framebeat::sync::Mutex::new(std::cell::Cell::new(0)).try_lock());
/// ```
#[must_use = "dropping the guard unlocks the mutex"]
pub struct MutexGuard<'a, T: ?Sized> {
    lock: &'a Mutex<T>,
    /// Makes the guard `Sync` only if `T` is.
    marker: PhantomData<&'a mut T>,
}

/// Holds a [`Mutex`] in an [`Arc`] until it is dropped.
#[must_use = "dropping the guard unlocks the mutex"]
pub struct OwnedMutexGuard<T: ?Sized> {
    lock: Arc<Mutex<T>>,
    /// Makes the guard `Sync` only if `T` is.
    marker: PhantomData<Box<T>>,
}

guard!(mut MutexGuard<'_, T>, 1);
guard!(mut OwnedMutexGuard<T>, 1);

//! What the guards of `Mutex` and `RwLock` have in common.

/// Gives a guard `Deref`, `Drop` and the formatting of its value, and with `mut` also `DerefMut`.
///
/// The guard has a field `lock`, with an `UnsafeCell` called `value` and a `WaitList` called
/// `permits`. It must be made only by one who has taken `$permits` of those, and with `mut` they
/// must be all that the lock has.
macro_rules! guard {
    (mut $guard:ty, $permits:expr) => {
        guard!($guard, $permits);

        impl<T: ?Sized> std::ops::DerefMut for $guard {
            fn deref_mut(&mut self) -> &mut T {
                // SAFETY: the guard has all the permits, so there is no other, and it is borrowed
                // mutably for as long as the result.
                unsafe { &mut *self.lock.value.get() }
            }
        }
    };
    ($guard:ty, $permits:expr) => {
        impl<T: ?Sized> std::ops::Deref for $guard {
            type Target = T;

            fn deref(&self) -> &T {
                // SAFETY: the guard has a permit, so no other guard has them all and can write.
                unsafe { &*self.lock.value.get() }
            }
        }

        impl<T: ?Sized> Drop for $guard {
            fn drop(&mut self) {
                self.lock.permits.release($permits);
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $guard {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $guard {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                T::fmt(self, f)
            }
        }
    };
}
pub(super) use guard;

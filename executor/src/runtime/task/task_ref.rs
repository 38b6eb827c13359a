//! One-word references to a task.
//!
//! They are counted in the task's header, and not by async-task. While the task lives it owns one
//! count itself, and async-task's `Runnable`, which the header holds, keeps it allocated. If any
//! reference is left when the task ends, one ordinary `Waker` of async-task's takes over that job,
//! and the last reference drops it.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Waker;

use crate::platform::prefetch;

use super::Header;
use super::reference_atomics::AtomicU32;

/// A count that reaches the top bit stays there, so forgotten wakers leak the task and cannot free it.
pub(super) struct References(AtomicU32);

impl References {
    const TOO_MANY: u32 = 1 << 31;
    /// Halfway between `TOO_MANY` and the highest count, so that no race takes a count past either.
    const STUCK: u32 = 3 << 30;

    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicU32::new(1))
    }

    #[inline(always)]
    fn stick_if_too_many(&self, count: u32) {
        if count >= Self::TOO_MANY {
            self.0.store(Self::STUCK, Relaxed);
        }
    }
}

/// A counted reference to a task. It keeps the header allocated, though not the future alive.
#[derive(Debug)]
pub(crate) struct TaskRef(NonNull<Header>);

// SAFETY: it gives only `&Header`, and a header is `Sync`.
unsafe impl Send for TaskRef where Header: Send + Sync {}
// SAFETY: as above.
unsafe impl Sync for TaskRef where Header: Send + Sync {}

// A panic leaves no header half changed, whatever cells it holds.
impl UnwindSafe for TaskRef {}
impl RefUnwindSafe for TaskRef {}

impl TaskRef {
    /// A new reference, unless the task has ended and the last one has gone.
    pub(super) fn of(header: &Header) -> Option<Self> {
        let add = |count| {
            (count > 0)
                .then(|| if count < References::TOO_MANY { count + 1 } else { References::STUCK })
        };
        header.references.0.fetch_update(Acquire, Acquire, add).ok()?;
        Some(Self(NonNull::from(header)))
    }

    /// # Safety
    ///
    /// `header` is that of a task, and the caller gives up one count of it.
    #[inline(always)]
    pub(super) unsafe fn adopt(header: NonNull<Header>) -> Self {
        Self(header)
    }

    /// # Safety
    ///
    /// `header` is that of a task, and something else holds a count while the result is in use.
    #[inline(always)]
    pub(super) unsafe fn borrow(header: NonNull<Header>) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self(header))
    }

    #[inline(always)]
    pub(super) fn as_ptr(&self) -> NonNull<Header> {
        self.0
    }

    /// The caller takes over the count.
    #[inline(always)]
    pub(super) fn into_ptr(self) -> NonNull<Header> {
        ManuallyDrop::new(self).0
    }

    /// Asks for the memory of the header and of the start of the future.
    #[cfg(feature = "durable")]
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        prefetch_task(self.0);
    }

    /// Gives up the count that the task itself owns.
    ///
    /// # Safety
    ///
    /// `self` is that count, the task has ended, and its `Runnable` is being run with `waker`.
    #[inline]
    pub(super) unsafe fn end_life(self, waker: &Waker) {
        let count = &self.references.0;
        if count.load(Relaxed) == 1 && count.compare_exchange(1, 0, AcqRel, Relaxed).is_ok() {
            return std::mem::forget(self);
        }
        // SAFETY: the caller's promise. The drop of `self` publishes it to the last reference.
        unsafe { self.body.keep_allocated_by(waker.clone()) };
    }
}

#[inline(always)]
pub(super) fn prefetch_task(header: NonNull<Header>) {
    for offset in [0, 56, 112] {
        prefetch(header.as_ptr().cast::<u8>().wrapping_add(offset));
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: `self` keeps the task allocated.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        self.references.stick_if_too_many(self.references.0.fetch_add(1, Relaxed));
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        match self.references.0.fetch_sub(1, AcqRel) {
            // SAFETY: the task's own count has gone while others were left, so `end_life` has
            // stored a waker. No other reference is left to take it.
            1 => drop(unsafe { self.body.take_keeper() }),
            // A task with so many references is never freed, so its header is still there.
            References::TOO_MANY.. => self.references.0.store(References::STUCK, Relaxed),
            _ => {}
        }
    }
}

//! One-word references to a task, through which its [`Header`] can be read.
//!
//! async-task holds a task: its memory, its count of references, its output and its awaiter. Its
//! own `Runnable` lives from the spawn to the task's end, and keeps the task allocated. Whose turn
//! it is to use that is decided by the [claim](super::flags), which our [`Runnable`] stands for.
//!
//! This and `task::harness` rely on facts of async-task 4.8 that its docs do not promise, so the
//! manifest allows no later minor version:
//!
//! - `from_raw` only wraps its pointer, so it can be called many times.
//! - `Runnable::schedule` only calls the schedule function, with `woken_while_running` unset.
//! - A waker's data is that pointer, and the future lies straight after the metadata. The harness
//!   checks these two for every task.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::task::Waker;

use crate::platform::prefetch;

use super::{Flags, Header};

type RawRunnable = async_task::Runnable<Header>;

/// A task's claim: the right to poll it once.
///
/// It is never just dropped. A task is cancelled by polling it with `Flags::ABORTED` set.
pub(crate) struct Runnable(TaskPtr);

impl Runnable {
    /// # Safety
    ///
    /// `raw` is of a task that has just been made, from a `Harness` and its schedule function.
    #[inline]
    pub(crate) unsafe fn of_new(raw: RawRunnable) -> Self {
        Self(TaskPtr(raw.into_raw()))
    }

    #[inline]
    pub(crate) fn header(&self) -> &Header {
        // SAFETY: the task has not ended, so it is allocated.
        unsafe { self.0.header() }
    }

    #[inline]
    pub(crate) fn task(&self) -> TaskPtr {
        self.0
    }

    pub(crate) fn to_ref(&self) -> TaskRef {
        // SAFETY: as for `header`.
        unsafe { self.task().borrow() }.deref().clone()
    }

    /// Leaves the claim in the task's header, for whoever calls [`TaskRef::unpark`] first.
    pub(crate) fn park(self) -> TaskRef {
        let task = self.to_ref();
        task.set(Flags::PARKED);
        task
    }

    /// Polls the task. The caller is a thread that the task's `Place` allows, or else the task is
    /// aborted and all that it holds so far is `Send`.
    ///
    /// # Safety
    ///
    /// If the task ends in this poll, `self` is not used again.
    #[inline(always)]
    pub(crate) unsafe fn run(&self) {
        let has_started = self.header().flags().any(Flags::STARTED);
        // SAFETY: the claim makes this the one user of async-task's `Runnable`. The harness gives
        // that back on both paths, unless the task ends.
        let raw = unsafe { RawRunnable::from_raw(self.0.0) };
        if has_started { raw.schedule() } else { _ = raw.run() }
    }

    /// Aborts the task, and ends it on this thread, which must be one that [`Self::run`] allows.
    pub(crate) fn cancel(self) {
        self.header().set(Flags::ABORTED);
        // SAFETY: `self` is not used again.
        unsafe { self.run() };
    }

    /// Follows a poll that left the task pending. Returns the claim if the task has been woken.
    #[inline(always)]
    pub(crate) fn sleep(self) -> Option<Self> {
        // Another thread may then free the task, so nothing but the atomic is borrowed.
        let flags = &self.header().flags;
        (!flags.try_sleep()).then_some(self)
    }
}

/// The address of a task. It owns nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TaskPtr(NonNull<()>);

// SAFETY: it is only an address until `borrow`, which gives a `TaskRef`.
unsafe impl Send for TaskPtr {}
// SAFETY: as above.
unsafe impl Sync for TaskPtr {}

impl TaskPtr {
    /// # Safety
    ///
    /// `data` came from [`Self::as_ptr`], or is the data of a waker that async-task made for a
    /// task of this crate.
    #[inline]
    pub(crate) unsafe fn from_ptr(data: *const ()) -> Self {
        // SAFETY: both sources point at an allocation.
        Self(unsafe { NonNull::new_unchecked(data.cast_mut()) })
    }

    #[inline]
    pub(crate) fn as_ptr(self) -> *const () {
        self.0.as_ptr()
    }

    #[inline]
    pub(crate) fn addr(self) -> usize {
        self.0.as_ptr().addr()
    }

    /// Asks for the memory of the headers and of the start of the future.
    #[inline(always)]
    pub(crate) fn prefetch(self) {
        for offset in [0, 64, 128] {
            prefetch(self.as_ptr().cast::<u8>().wrapping_add(offset));
        }
    }

    /// async-task's `Runnable`, to look through and not to use up.
    ///
    /// # Safety
    ///
    /// The task stays allocated while the result is in use.
    #[inline(always)]
    pub(crate) unsafe fn view(self) -> ManuallyDrop<RawRunnable> {
        // SAFETY: the pointer came from `into_raw`; see the head of this file.
        ManuallyDrop::new(unsafe { RawRunnable::from_raw(self.0) })
    }

    /// # Safety
    ///
    /// The task stays allocated for `'a`.
    #[inline(always)]
    unsafe fn header<'a>(self) -> &'a Header {
        // SAFETY: the caller's promise. The metadata is part of the task, not of the view.
        unsafe { &*std::ptr::from_ref(self.view().metadata()) }
    }

    /// # Safety
    ///
    /// Something else keeps the task allocated while the result is in use.
    #[inline]
    pub(crate) unsafe fn borrow(self) -> ManuallyDrop<TaskRef> {
        ManuallyDrop::new(TaskRef(self))
    }

    /// # Safety
    ///
    /// The caller gives up one reference that [`TaskRef::into_ptr`] left it.
    #[inline]
    pub(crate) unsafe fn adopt(self) -> TaskRef {
        TaskRef(self)
    }
}

/// A counted reference to a task: a waker of async-task's, cut down to one word and never woken.
/// It keeps the header allocated, though not the future alive.
#[derive(Debug)]
pub(crate) struct TaskRef(TaskPtr);

impl TaskRef {
    #[inline]
    pub(crate) fn ptr(&self) -> TaskPtr {
        self.0
    }

    #[inline]
    pub(crate) fn into_ptr(self) -> TaskPtr {
        ManuallyDrop::new(self).0
    }

    pub(crate) fn unpark(&self) -> Option<Runnable> {
        let is_first =
            self.flags().any(Flags::PARKED) && self.clear(Flags::PARKED).any(Flags::PARKED);
        is_first.then_some(Runnable(self.0))
    }

    /// Wakes the task. If it was asleep, the caller gets its claim and must poll or queue it.
    #[inline(always)]
    #[must_use]
    pub(crate) fn claim(&self) -> Option<Runnable> {
        self.flags.wake().then_some(Runnable(self.0))
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: `self` keeps the task allocated.
        unsafe { self.0.header() }
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: `self` keeps the task allocated.
        let waker = ManuallyDrop::new(unsafe { self.0.view() }.waker());
        self.annex.set_vtable(waker.vtable());
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        let vtable = self.annex.vtable();
        // SAFETY: this is the waker that `clone` forgot, with the `'static` vtable that it stored.
        drop(unsafe { Waker::new(self.0.as_ptr(), &*vtable) });
    }
}

//! One-word references to a task, through which its [`Header`] can be read.
//!
//! async-task's `Waker` is two words and hides the metadata. Its data pointer, though, is the
//! pointer that `Runnable::into_raw` returns ([`TaskPtr::of_new`] checks that for every task). So a
//! [`TaskRef`] is that pointer, owning one waker's reference, with the vtable kept in the header.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::task::{RawWakerVTable, Waker};

use super::{Flags, Header};

type RawRunnable = async_task::Runnable<Header>;

/// The vtable of async-task's wakers for one task.
#[derive(Default)]
pub(super) struct VTableCell(AtomicPtr<RawWakerVTable>);

/// The right to poll a task once.
///
/// It is never dropped: async-task would destroy the future on the spot, perhaps on the wrong
/// thread. A task is cancelled by polling it with `Flags::ABORTED` set.
pub(crate) struct Runnable(ManuallyDrop<RawRunnable>);

impl Runnable {
    #[inline]
    pub(crate) fn new(raw: RawRunnable) -> Self {
        Self(ManuallyDrop::new(raw))
    }

    #[inline]
    pub(crate) fn header(&self) -> &Header {
        self.0.metadata()
    }

    #[inline]
    pub(crate) fn task(&self) -> TaskPtr {
        // SAFETY: the copy is consumed by `into_raw`, which touches no reference count.
        TaskPtr(unsafe { std::ptr::read(&*self.0) }.into_raw())
    }

    pub(crate) fn to_ref(&self) -> TaskRef {
        // SAFETY: `self` keeps the task alive.
        unsafe { self.task().borrow() }.deref().clone()
    }

    /// Leaves the right to poll in the task's header, for whoever calls [`TaskRef::unpark`] first.
    pub(crate) fn park(self) -> TaskRef {
        let task = self.to_ref();
        task.set(Flags::PARKED);
        task
    }

    /// Polls the task. The caller is a thread that the task's `Place` allows, or else the task is
    /// aborted and all that it holds so far is `Send`.
    #[inline]
    pub(crate) fn run(self) {
        self.header().model_state_change();
        ManuallyDrop::into_inner(self.0).run();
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
    /// Completes the header of a task that no other thread knows yet.
    #[inline]
    pub(crate) fn of_new(runnable: &Runnable) -> Self {
        let (task, waker) = (runnable.task(), runnable.0.waker());
        assert_eq!(waker.data(), task.as_ptr(), "async-task's wakers must point at their task");
        let vtable = std::ptr::from_ref(waker.vtable()).cast_mut();
        runnable.header().vtable.0.store(vtable, Ordering::Relaxed);
        task
    }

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

/// A counted reference to a task. It keeps the header allocated, though not the future alive.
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

    #[inline]
    fn waker(&self) -> ManuallyDrop<Waker> {
        let vtable = self.vtable.0.load(Ordering::Relaxed);
        // SAFETY: `of_new` stored the `'static` vtable that goes with this data pointer, before
        // the task was shared. The result is not dropped, so it borrows `self`'s reference.
        ManuallyDrop::new(unsafe { Waker::new(self.0.as_ptr(), &*vtable) })
    }

    pub(crate) fn unpark(&self) -> Option<Runnable> {
        let is_first =
            self.flags().any(Flags::PARKED) && self.clear(Flags::PARKED).any(Flags::PARKED);
        // SAFETY: only `park` sets the flag, and it forgets a `Runnable` for this task. Clearing
        // the flag is atomic, so one caller gets that `Runnable` back.
        is_first.then(|| Runnable::new(unsafe { RawRunnable::from_raw(self.0.0) }))
    }

    #[inline]
    pub(crate) fn wake_by_ref(&self) {
        self.model_state_change();
        self.waker().wake_by_ref();
    }

    #[inline]
    pub(crate) fn wake(self) {
        self.model_state_change();
        ManuallyDrop::into_inner(ManuallyDrop::new(self).waker()).wake();
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: the pointer came from `into_raw`, and the task is allocated. The `Runnable` is
        // neither run nor dropped; it only finds the metadata, which lives as long as `self`.
        unsafe {
            let view = ManuallyDrop::new(RawRunnable::from_raw(self.0.0));
            &*std::ptr::from_ref(view.metadata())
        }
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        std::mem::forget(Waker::clone(&self.waker()));
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        drop(ManuallyDrop::into_inner(self.waker()));
    }
}

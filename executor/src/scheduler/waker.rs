//! The waker that a task's future is given.
//!
//! It works the task's claim. A task that wakes itself needs no atomic operation for that, and a
//! wait can recognise this waker and keep one word for it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::task::{RawWaker, RawWakerVTable, Waker};

use crate::context::{Marks, Runnable, TaskPtr, TaskRef, ThreadContext, running};

use super::route::route_wake;

/// A waker's data is a `TaskRef`, turned into a pointer.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// A waker that borrows the reference of a `TaskRef`.
pub(crate) struct LentWaker<'a>(ManuallyDrop<Waker>, PhantomData<&'a TaskRef>);

impl Deref for LentWaker<'_> {
    type Target = Waker;

    #[inline(always)]
    fn deref(&self) -> &Waker {
        &self.0
    }
}

#[inline(always)]
pub(crate) fn task_waker(task: &TaskRef) -> LentWaker<'_> {
    // SAFETY: the data is what the vtable expects. The waker is only lent and never dropped, so it
    // can borrow `task`'s reference.
    LentWaker(ManuallyDrop::new(unsafe { Waker::new(task.ptr().as_ptr(), &VTABLE) }), PhantomData)
}

/// Whether `waker` is some task's own, and so runs none of the user's code but `on_wake`.
#[inline]
pub(crate) fn is_task_waker(waker: &Waker) -> bool {
    std::ptr::eq(waker.vtable(), &VTABLE)
}

#[inline]
pub(super) fn is_waker_of(waker: &Waker, task: TaskPtr) -> bool {
    is_task_waker(waker) && waker.data() == task.as_ptr()
}

/// Wakes `task`, and returns its claim if it is now to be queued.
#[inline(always)]
fn claim(thread: Option<&ThreadContext>, task: &TaskRef) -> Option<Runnable> {
    match thread {
        Some(thread) if thread.claimed.get() == Some(task.ptr()) => {
            thread.mark(Marks::SELF_WOKEN);
            None
        }
        Some(thread) if thread.muted.get() == Some(task.ptr()) => None,
        _ => task.claim(),
    }
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the waker that is being cloned holds a reference.
    let task = unsafe { TaskPtr::from_ptr(data).borrow() };
    RawWaker::new(TaskRef::clone(&task).into_ptr().as_ptr(), &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the waker is consumed, and its reference with it.
    let task = unsafe { TaskPtr::from_ptr(data).adopt() };
    running(|thread| {
        let claimed = claim(thread, &task);
        // While the task's cache line is still this thread's.
        drop(task);
        claimed.map(|runnable| route_wake(thread, runnable))
    });
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the borrowed waker holds a reference.
    let task = unsafe { TaskPtr::from_ptr(data).borrow() };
    running(|thread| claim(thread, &task).map(|runnable| route_wake(thread, runnable)));
}

unsafe fn release(data: *const ()) {
    // SAFETY: the waker is consumed, and its reference with it.
    drop(unsafe { TaskPtr::from_ptr(data).adopt() });
}

//! The waker that a task's future is given.
//!
//! It takes the task's claim. A task that wakes itself needs no atomic operation for that, and a
//! wait can recognise this waker and keep one word for it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::task::{RawWaker, RawWakerVTable, Waker};

use crate::runtime::{ThreadContext, running, seam};

use super::{Claim, Header, TaskId, TaskRef};

/// A waker's data is a `TaskRef`, turned into a pointer.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// A waker that borrows the count of a `TaskRef`.
pub(super) struct LentWaker<'a>(ManuallyDrop<Waker>, PhantomData<&'a TaskRef>);

impl Deref for LentWaker<'_> {
    type Target = Waker;

    #[inline(always)]
    fn deref(&self) -> &Waker {
        &self.0
    }
}

#[inline(always)]
pub(super) fn lend_waker(task: &TaskRef) -> LentWaker<'_> {
    // SAFETY: the data is what the vtable expects. The waker is only lent and never dropped, so it
    // can borrow the count of `task`.
    let waker = unsafe { Waker::new(task.as_ptr().as_ptr().cast(), &VTABLE) };
    LentWaker(ManuallyDrop::new(waker), PhantomData)
}

/// Whether `waker` is some task's own, and so runs none of the user's code but `on_wake`.
#[inline]
pub(crate) fn is_task_waker(waker: &Waker) -> bool {
    std::ptr::eq(waker.vtable(), &VTABLE)
}

#[inline]
pub(crate) fn is_waker_of(waker: &Waker, task: TaskId) -> bool {
    is_task_waker(waker) && waker.data().addr() == task.address()
}

#[inline(always)]
fn claim(thread: Option<&ThreadContext>, task: &TaskRef) -> Option<Claim> {
    match thread {
        Some(thread) => thread.poller.wake(task),
        None => task.claim(),
    }
}

/// # Safety
///
/// `data` is that of a waker with this vtable.
#[inline(always)]
unsafe fn header(data: *const ()) -> NonNull<Header> {
    // SAFETY: such data is the address of a header.
    unsafe { NonNull::new_unchecked(data.cast_mut().cast()) }
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the waker that is being cloned holds a count.
    let task = unsafe { TaskRef::borrow(header(data)) };
    RawWaker::new(TaskRef::clone(&task).into_ptr().as_ptr().cast(), &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the waker is consumed, and its count with it.
    let task = unsafe { TaskRef::adopt(header(data)) };
    running(|thread| {
        let claim = claim(thread, &task);
        // The count is given up first, while the task's cache line is still this thread's.
        drop(task);
        claim.map(|claim| seam::route_wake(thread, claim))
    });
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the borrowed waker holds a count.
    let task = unsafe { TaskRef::borrow(header(data)) };
    running(|thread| claim(thread, &task).map(|claim| seam::route_wake(thread, claim)));
}

unsafe fn release(data: *const ()) {
    // SAFETY: the waker is consumed, and its count with it.
    drop(unsafe { TaskRef::adopt(header(data)) });
}

//! The waker that a task's future is given.
//!
//! It forwards to async-task's, and adds two things. It notes when a task wakes itself, which
//! async-task does not tell apart from any other wake during a poll. And a wait can recognise it,
//! and keep one word for it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::task::{RawWaker, RawWakerVTable, Waker};

use crate::context::{Marks, TaskPtr, TaskRef, running};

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

/// Notes a self-wake, and returns whether to pass the wake on.
#[inline]
fn observe(task: TaskPtr) -> bool {
    running(|thread| {
        let Some(thread) = thread else { return true };
        if thread.polling() == Some(task) {
            thread.mark(Marks::SELF_WOKEN);
        }
        thread.muted.get() != Some(task)
    })
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the waker that is being cloned holds a reference.
    let task = unsafe { TaskPtr::from_ptr(data).borrow() };
    RawWaker::new(TaskRef::clone(&task).into_ptr().as_ptr(), &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the waker is consumed, and its reference with it.
    let task = unsafe { TaskPtr::from_ptr(data).adopt() };
    if observe(task.ptr()) {
        task.wake();
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the borrowed waker holds a reference.
    let task = unsafe { TaskPtr::from_ptr(data).borrow() };
    if observe(task.ptr()) {
        task.wake_by_ref();
    }
}

unsafe fn release(data: *const ()) {
    // SAFETY: the waker is consumed, and its reference with it.
    drop(unsafe { TaskPtr::from_ptr(data).adopt() });
}

//! A task ends while references to it come and go, and its memory lasts exactly as long as they do.
//!
//! Every waker is such a reference, so loom sees the count only here, in a header of its own.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};

use loom::cell::Cell;
use loom::sync::atomic as reference_atomics;

use real::{References, TaskRef};

#[expect(dead_code, reason = "the models need only the count")]
#[path = "../runtime/task/task_ref.rs"]
mod real;

pub(crate) struct Header {
    references: References,
    body: Body,
}

/// Loom fails the model if two threads touch it in no order.
struct Body(Cell<Option<Waker>>);

impl Body {
    unsafe fn keep_allocated_by(&self, keeper: Waker) {
        self.0.set(Some(keeper));
    }

    unsafe fn take_keeper(&self) -> Waker {
        self.0.take().expect("the last reference finds a keeper")
    }
}

// SAFETY: loom's threads take turns on one thread of the system.
unsafe impl Sync for Header {}

/// It stands for async-task's count of the task's memory.
struct Allocation;

#[expect(clippy::manual_noop_waker, reason = "its clones are counted")]
impl Wake for Allocation {
    fn wake(self: Arc<Self>) {}
}

/// Ends a task while another thread runs `other`, with a reference if `is_referred_to`.
fn check_end(is_referred_to: bool, other: fn(&Header, Option<TaskRef>)) {
    loom::model(move || {
        let header = Rc::new(Header { references: References::new(), body: Body(Cell::new(None)) });
        // SAFETY: a new header counts one reference, and it outlives them all.
        let own = unsafe { TaskRef::adopt(NonNull::from(&*header)) };
        let (shared, reference) = (header.clone(), is_referred_to.then(|| own.clone()));
        let other = loom::thread::spawn(move || other(&shared, reference));
        let allocation = Arc::new(Allocation);
        // SAFETY: this is the task's own count.
        unsafe { own.end_life(&Waker::from(allocation.clone())) };
        other.join().unwrap();
        assert_eq!(Arc::strong_count(&allocation), 1, "no reference has dropped the keeper");
        assert!(TaskRef::of(&header).is_none());
    });
}

#[test]
fn the_last_reference_frees_a_task_that_has_ended() {
    check_end(true, |_, reference| drop((reference.clone(), reference)));
}

/// As when a task's handle aborts it.
#[test]
fn a_reference_that_is_made_as_the_task_ends_keeps_it_or_is_refused() {
    check_end(false, |header, _| drop(TaskRef::of(header)));
}

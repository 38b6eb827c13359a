//! The parts of a header that most tasks do without, and the word that leads to them.
#![allow(unsafe_code)]

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::task::RawWakerVTable;
use std::time::Duration;

use crate::platform::Instant;

use super::{Mailbox, TaskPtr};

pub(crate) struct Details {
    pub(crate) name: Option<Cow<'static, str>>,
    pub(crate) mailbox: Option<Arc<Mailbox>>,
    pub(crate) follower: Option<Arc<dyn Follower>>,
    pub(crate) timing: Option<Box<Timing>>,
}

/// What a task's spawner has said about time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    pub(crate) start_at: Option<Instant>,
    pub(crate) expected: Option<Duration>,
    pub(crate) deadline: Option<Instant>,
}

/// Something that must hear when a task has ended, however it ended.
pub(crate) trait Follower: Any + Send + Sync {
    /// The future has been dropped and, unless the task was refused at its spawn, the handle is
    /// ready. What this wakes belongs to the task's last step.
    fn task_ended(&self, task: TaskPtr);
}

/// The vtable of async-task's wakers for one task or, with the lowest bit set, a box that holds
/// both that and the task's [`Details`]. Which of the two it is never changes.
///
/// Sharing the word keeps a task with a 48-byte future at 128 bytes, where allocators end a size
/// class. A step needs neither, so it never visits the box.
pub(super) struct Annex(AtomicPtr<RawWakerVTable>);

struct Boxed {
    vtable: AtomicPtr<RawWakerVTable>,
    details: Details,
}

// The word is `Send` and `Sync` whatever it points at, and must have its lowest bit to spare.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Boxed>();
    assert!(align_of::<Boxed>() > 1 && align_of::<RawWakerVTable>() > 1);
};

impl Annex {
    #[inline(always)]
    pub(super) fn new(details: Details) -> Self {
        let vtable = AtomicPtr::default();
        if let Details { name: None, mailbox: None, follower: None, timing: None } = details {
            // Its drop is not inlined, and has nothing to do.
            std::mem::forget(details);
            return Self(vtable);
        }
        let boxed = Box::into_raw(Box::new(Boxed { vtable, details }));
        Self(AtomicPtr::new(boxed.map_addr(|address| address | 1).cast()))
    }

    #[inline(always)]
    fn untagged(&self) -> Option<*mut Boxed> {
        let word = self.0.load(Relaxed);
        (word.addr() & 1 == 1).then(|| word.wrapping_byte_sub(1).cast())
    }

    #[inline(always)]
    fn boxed(&self) -> Option<&Boxed> {
        // SAFETY: only `new` sets the bit, and `self` owns that box.
        self.untagged().map(|boxed| unsafe { &*boxed })
    }

    #[inline(always)]
    pub(super) fn details(&self) -> Option<&Details> {
        self.boxed().map(|boxed| &boxed.details)
    }

    #[inline]
    pub(super) fn details_mut(&mut self) -> Option<&mut Details> {
        // SAFETY: as for `boxed`.
        self.untagged().map(|boxed| unsafe { &mut (*boxed).details })
    }

    #[inline(always)]
    fn vtable_cell(&self) -> &AtomicPtr<RawWakerVTable> {
        self.boxed().map_or(&self.0, |boxed| &boxed.vtable)
    }

    /// Null until [`Self::set_vtable`].
    #[inline(always)]
    pub(super) fn vtable(&self) -> *const RawWakerVTable {
        self.vtable_cell().load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn set_vtable(&self, vtable: &'static RawWakerVTable) {
        self.vtable_cell().store(std::ptr::from_ref(vtable).cast_mut(), Relaxed);
    }
}

impl Drop for Annex {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as for `boxed`.
        drop(self.untagged().map(|boxed| unsafe { Box::from_raw(boxed) }));
    }
}

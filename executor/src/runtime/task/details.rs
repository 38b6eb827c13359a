//! The parts of a header that most tasks do without, and the word that leads to them.
#![allow(unsafe_code)]

use std::any::Any;
use std::borrow::Cow;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use crate::platform::Instant;
use crate::runtime::seam::Mailbox;

use super::{TaskId, TaskRef};

/// What a spawner has asked for.
#[derive(Default)]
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
    /// The future has been dropped, and the handle is ready. What this wakes belongs to the task's
    /// last step.
    fn task_ended(&self, task: TaskId);

    /// For a task that runs several items: how many are left besides the one that it is at.
    fn further_items(&self) -> usize {
        0
    }

    /// For such a task: whether any item is left. Another task may be dropping one when it ends.
    fn has_items(&self) -> bool {
        false
    }

    /// For such a task: a save waits for all its items.
    fn want_all_items(&self) {}

    /// The tasks that must end before `task` can start.
    fn tasks_before(&self, _task: TaskId) -> Vec<TaskRef> {
        Vec::new()
    }
}

/// A task's spawn site or, with the lowest bit set, a box that holds both that and its details.
///
/// Sharing the word keeps the header at 64 bytes. A step never visits the box.
pub(crate) struct Annex(NonNull<()>);

pub(super) struct Boxed {
    /// The key by which a task with a deadline is ordered.
    pub(super) latest_start: AtomicU64,
    site: &'static Location<'static>,
    pub(super) details: Details,
}

// The word stands for one of two types that are `Send` and `Sync`, and has its lowest bit to spare.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Box<Boxed>, &Location<'_>)>();
    assert!(align_of::<Boxed>() > 1 && align_of::<Location<'_>>() > 1);
};

// SAFETY: see the assertions above.
unsafe impl Send for Annex {}
// SAFETY: see the assertions above.
unsafe impl Sync for Annex {}

impl Annex {
    #[inline(always)]
    pub(crate) fn new(site: &'static Location<'static>, details: Details) -> Self {
        if let Details { name: None, mailbox: None, follower: None, timing: None } = details {
            // Its drop is not inlined, and has nothing to do.
            std::mem::forget(details);
            return Self(NonNull::from(site).cast());
        }
        let boxed = Box::into_raw(Box::new(Boxed { latest_start: 0.into(), site, details }));
        let tagged = boxed.map_addr(|address| address | 1);
        Self(NonNull::new(tagged.cast()).expect("a tagged address is not zero"))
    }

    #[inline(always)]
    fn untagged(&self) -> Option<*const Boxed> {
        let word = self.0.as_ptr().cast_const();
        (word.addr() & 1 == 1).then(|| word.wrapping_byte_sub(1).cast())
    }

    #[inline(always)]
    pub(super) fn boxed(&self) -> Option<&Boxed> {
        // SAFETY: only `new` sets the bit, and `self` owns that box.
        self.untagged().map(|boxed| unsafe { &*boxed })
    }

    /// The spawn site, if it can be had without visiting the box.
    #[inline(always)]
    pub(super) fn site_at_hand(&self) -> Option<&'static Location<'static>> {
        // SAFETY: without the bit, the word is the reference that `new` was given.
        self.untagged().is_none().then(|| unsafe { self.0.cast().as_ref() })
    }

    pub(crate) fn site(&self) -> &'static Location<'static> {
        let site = self.boxed().map(|boxed| boxed.site).or(self.site_at_hand());
        site.expect("the word is one of the two")
    }
}

impl Drop for Annex {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the pointer came from `Box::into_raw`, and `self` owns it.
        drop(self.untagged().map(|boxed| unsafe { Box::from_raw(boxed.cast_mut()) }));
    }
}

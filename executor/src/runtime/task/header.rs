//! What the executor keeps in each task's allocation, as async-task's metadata.
//!
//! | Field | Written by |
//! |---|---|
//! | `body` | the holder of the task's claim, and at the very end the last `TaskRef` |
//! | `flags`, `references` | any thread, by read-modify-write |
//! | `key` | the thread that registers the task, which holds its claim |
//! | `waits` | the thread that is polling the task |
//! | the rest | nobody, after the spawn |

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::priority::Priority;
use crate::runtime::seam::{Mailbox, Scope};

use super::flags::SharedFlags;
use super::harness::Body;
use super::home::Allowed;
use super::task_ref::References;
use super::waits::Waits;
use super::{Annex, Details, Flags, Follower, Timing, Traits};

/// The address of a task, which tells it from every other that is allocated at the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TaskId(usize);

impl TaskId {
    /// No task has this address.
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0
    }
}

/// What a new task is to be.
pub(crate) struct Blueprint {
    pub(crate) scope: Arc<Scope>,
    pub(crate) ring: Priority,
    pub(crate) traits: Traits,
    pub(crate) annex: Annex,
}

/// It takes 64 bytes, and anything that few tasks use is behind [`Header::details`].
pub(crate) struct Header {
    pub(super) body: Body,
    pub(super) references: References,
    pub(super) allowed: Allowed,
    pub(super) flags: SharedFlags,
    ring: Priority,
    traits: Traits,
    /// The task's slot in its scope.
    key: AtomicU32,
    waits: Waits,
    annex: Annex,
    scope: Arc<Scope>,
}

impl Header {
    const UNREGISTERED: u32 = u32::MAX;

    #[inline(always)]
    pub(super) fn new(
        Blueprint { scope, ring, traits, annex }: Blueprint,
        allowed: Allowed,
    ) -> Self {
        Self {
            body: Body::new(),
            references: References::new(),
            allowed,
            flags: SharedFlags::new(),
            ring,
            traits,
            key: AtomicU32::new(Self::UNREGISTERED),
            waits: Waits::default(),
            annex,
            scope,
        }
    }

    #[inline(always)]
    pub(crate) fn id(&self) -> TaskId {
        TaskId(std::ptr::from_ref(self).addr())
    }

    #[inline(always)]
    pub(crate) fn ring(&self) -> Priority {
        self.ring
    }

    #[inline(always)]
    pub(crate) fn traits(&self) -> Traits {
        self.traits
    }

    #[inline(always)]
    pub(crate) fn scope(&self) -> &Arc<Scope> {
        &self.scope
    }

    /// The task's scope, if that is a group.
    #[inline(always)]
    pub(crate) fn group(&self) -> Option<&Arc<Scope>> {
        self.traits.any(Traits::GROUPED).then_some(&self.scope)
    }

    #[inline(always)]
    pub(crate) fn waits(&self) -> &Waits {
        &self.waits
    }

    #[inline]
    pub(crate) fn flags(&self) -> Flags {
        self.flags.get()
    }

    /// Returns the flags as they were.
    #[inline]
    pub(crate) fn set(&self, flags: Flags) -> Flags {
        self.flags.set(flags.without_claim())
    }

    /// Sets `flags` if none of `unless` is set, and returns whether it did.
    pub(crate) fn set_unless(&self, flags: Flags, unless: Flags) -> bool {
        self.flags.set_unless(flags.without_claim(), unless)
    }

    /// Returns the flags as they were.
    #[inline]
    pub(crate) fn clear(&self, flags: Flags) -> Flags {
        self.flags.clear(flags.without_claim())
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.flags().any(Flags::DONE)
    }

    /// Whether a phase can wait for this task.
    #[inline]
    pub(crate) fn takes_steps(&self) -> bool {
        self.ring.is_frame_ring() && self.traits.is_paced()
    }

    #[inline]
    pub(crate) fn key(&self) -> Option<usize> {
        let key = self.key.load(Relaxed);
        (key != Self::UNREGISTERED).then_some(key as usize)
    }

    pub(crate) fn set_key(&self, key: usize) {
        self.key.store(key as u32, Relaxed);
    }

    pub(crate) fn site(&self) -> &'static Location<'static> {
        self.annex.site()
    }

    /// The spawn site, unless that would cost a cache miss and can be found through the scope.
    #[inline(always)]
    pub(super) fn site_to_show(&self) -> Option<&'static Location<'static>> {
        self.annex.site_at_hand().or_else(|| self.key().is_none().then(|| self.site()))
    }

    #[inline]
    pub(crate) fn details(&self) -> Option<&Details> {
        self.annex.boxed().map(|boxed| &boxed.details)
    }

    #[inline]
    pub(crate) fn name(&self) -> Option<&str> {
        self.details()?.name.as_deref()
    }

    /// The name or, failing that, the spawn site.
    pub(crate) fn label(&self) -> String {
        self.name().map_or_else(|| self.site().to_string(), str::to_owned)
    }

    pub(crate) fn timing(&self) -> Timing {
        self.details().and_then(|details| details.timing.as_deref()).copied().unwrap_or_default()
    }

    /// Whether it is queued by a deadline that it sets itself, as a room is.
    #[inline]
    pub(crate) fn has_moving_deadline(&self) -> bool {
        self.traits.any(Traits::DEADLINE) && self.timing().deadline.is_none()
    }

    /// The key by which a task with a deadline is ordered. It is a hint, and orders no memory.
    #[inline]
    pub(crate) fn latest_start(&self) -> u64 {
        self.annex.boxed().map_or(0, |boxed| boxed.latest_start.load(Relaxed))
    }

    pub(crate) fn set_latest_start(&self, key: u64) {
        self.annex.boxed().inspect(|boxed| boxed.latest_start.store(key, Relaxed));
    }

    #[inline]
    pub(crate) fn follower(&self) -> Option<&dyn Follower> {
        self.details()?.follower.as_deref()
    }

    /// For a task that runs several items: how many are left besides the one that it is at.
    pub(crate) fn further_items(&self) -> usize {
        self.follower().map_or(0, Follower::further_items)
    }

    #[inline]
    pub(crate) fn module_mailbox(&self) -> Option<&Arc<Mailbox>> {
        self.details()?.mailbox.as_ref()
    }
}

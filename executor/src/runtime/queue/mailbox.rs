//! The queue of the tasks that are bound to one thread.

use std::sync::Arc;

use crate::platform::atomic::{AtomicUsize, Ordering};
use crate::runtime::Lanes;
use crate::runtime::idle::Seat;
use crate::runtime::step::Stepper;
use crate::runtime::task::{Claim, Home};

use super::RunQueue;

/// Nothing is stolen from a mailbox.
///
/// Its thread closes it only when none of its tasks is alive. So a wake never finds it closed. Only
/// a spawn can, and that task has not started and can be cancelled on the spawner's thread.
pub(crate) struct Mailbox {
    pub(super) queue: RunQueue,
    seat: Arc<Seat>,
    home: Home,
    live: AtomicUsize,
}

impl Mailbox {
    pub(crate) fn new(seat: Arc<Seat>, home: Home) -> Arc<Self> {
        Arc::new(Self { queue: RunQueue::default(), seat, home, live: AtomicUsize::new(0) })
    }

    pub(crate) fn seat(&self) -> &Arc<Seat> {
        &self.seat
    }

    /// Counts a new task, and returns the home that it is to have.
    pub(crate) fn add_task(&self) -> Home {
        self.live.fetch_add(1, Ordering::Relaxed);
        self.home
    }

    pub(crate) fn task_ended(&self) {
        self.live.fetch_sub(1, Ordering::Relaxed);
    }

    /// The lanes with work, at a glance. The answer may be stale.
    #[inline]
    pub(crate) fn glance(&self) -> Lanes {
        self.queue.glance()
    }

    /// The same under the lock, as a last look before sleeping needs it.
    pub(crate) fn occupied(&self) -> Lanes {
        self.queue.lock().occupied()
    }

    /// How many tasks and batches are queued.
    pub(crate) fn len(&self) -> usize {
        self.queue.lock().len()
    }

    /// Shows `visit` the tasks that are queued singly, under the lock.
    pub(crate) fn visit(&self, visit: impl FnMut(&Claim)) {
        self.queue.lock().tasks().for_each(visit);
    }

    /// Turns the tasks in frame rings that have been woken into steps of the catch-up.
    pub(crate) fn promote_woken(&self, stepper: &Stepper) {
        let mut queue = self.queue.lock();
        for lane in queue.occupied() & Lanes::FREE_FRAME {
            queue.promote(lane, |ready| (!ready.has_yielded()).then(|| stepper.start_chain()));
        }
    }

    /// Closes the mailbox unless a task is alive. The lock orders this against a spawn's push.
    pub(crate) fn try_close(&self) -> bool {
        let mut queue = self.queue.lock();
        // Loom would let a load stay stale for ever on a thread that parks in between.
        let live = self.live.fetch_add(0, Ordering::Relaxed);
        if live == 0 && queue.occupied().is_empty() {
            queue.close();
        }
        queue.is_closed()
    }

    pub(crate) fn trim(&self) {
        self.queue.lock().trim();
    }
}

//! Hearing that a pause has held a task, so that a lock can pass its turn on to another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Waker;

use crate::context::{Core, Flags, TaskRef};

use super::panics::guarded;

/// While it lives, its waker is woken when its task is paused, and whenever a pause keeps a poll
/// of that task from starting.
///
/// Make it before waking the task: the wake then leads to a poll or to this waker, even if the
/// task is held already.
pub(crate) struct HoldWatch {
    task: TaskRef,
    serial: usize,
}

impl HoldWatch {
    pub(crate) fn new(task: TaskRef, waker: Waker) -> Self {
        static SERIALS: AtomicUsize = AtomicUsize::new(0);
        let watch = Self { task, serial: SERIALS.fetch_add(1, Ordering::Relaxed) };
        watch.task.scope.core.hold_watches.lock().insert(watch.key(), Arc::new(waker));
        watch.task.set(Flags::WATCHED);
        watch
    }

    fn key(&self) -> (usize, usize) {
        (self.task.ptr().addr(), self.serial)
    }
}

impl Drop for HoldWatch {
    fn drop(&mut self) {
        let waker = self.task.scope.core.hold_watches.lock().remove(&self.key());
        drop(waker);
    }
}

/// Follows a pause of the whole executor.
pub(super) fn tell_all_watchers(core: &Core) {
    // In the order of their making, since a deterministic run must not depend on addresses.
    let by_serial = |(&(_, serial), waker): (&(usize, usize), &Arc<Waker>)| (serial, waker.clone());
    let wakers: BTreeMap<usize, _> = core.hold_watches.lock().iter().map(by_serial).collect();
    guarded(core, "a waker", || wakers.values().for_each(|waker| waker.wake_by_ref()));
}

pub(super) fn tell_watchers(task: &TaskRef) {
    if task.flags().any(Flags::WATCHED) {
        let (core, address) = (&task.scope.core, task.ptr().addr());
        let watches = core.hold_watches.lock();
        let wakers: Vec<_> =
            watches.range((address, 0)..=(address, usize::MAX)).map(|(_, w)| w.clone()).collect();
        drop(watches);
        guarded(core, "a waker", || wakers.iter().for_each(|waker| waker.wake_by_ref()));
    }
}

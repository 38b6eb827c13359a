//! Hearing that a pause has held a task, so that a lock can pass on to another waiter.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Waker;

use crate::platform::Mutex;
use crate::runtime::task::{Flags, Header, TaskId, TaskRef};

use super::Groups;

/// While it lives, its waker is woken when its task is paused or is cancelled in a crowd, and whenever
/// a pause keeps a poll of that task from starting.
///
/// Make it before waking the task: the wake then leads to a poll or to this waker, even if the
/// task is held already.
pub(crate) struct HoldWatch {
    task: TaskRef,
    serial: usize,
}

/// A task, and the serial of one of its watches.
type Key = (TaskId, usize);

#[derive(Default)]
pub(super) struct HoldWatches(Mutex<BTreeMap<Key, (TaskRef, Arc<Waker>)>>);

impl HoldWatch {
    pub(crate) fn new(task: TaskRef, waker: Waker) -> Self {
        static SERIALS: AtomicUsize = AtomicUsize::new(0);
        let watch = Self { task, serial: SERIALS.fetch_add(1, Ordering::Relaxed) };
        let entry = (watch.task.clone(), Arc::new(waker));
        watch.all().0.lock().insert((watch.task.id(), watch.serial), entry);
        watch.task.set(Flags::WATCHED);
        watch
    }

    fn all(&self) -> &HoldWatches {
        &self.task.scope().core().groups.watches
    }
}

impl Drop for HoldWatch {
    fn drop(&mut self) {
        let entry = self.all().0.lock().remove(&(self.task.id(), self.serial));
        drop(entry);
    }
}

impl HoldWatches {
    pub(super) fn tasks(&self) -> Vec<TaskRef> {
        self.0.lock().values().map(|(task, _)| task.clone()).collect()
    }
}

impl Groups {
    /// The wakers to wake after a change that may concern any task. They are in the order of their making,
    /// since a deterministic run must not depend on addresses.
    pub(crate) fn all_watchers(&self) -> Vec<Arc<Waker>> {
        let watches = self.watches.0.lock();
        let by_serial = watches.iter().map(|(&(_, serial), (_, waker))| (serial, waker.clone()));
        BTreeMap::from_iter(by_serial).into_values().collect()
    }

    /// The wakers to wake after `task` has been held.
    pub(crate) fn watchers_of(&self, task: &Header) -> Vec<Arc<Waker>> {
        if !task.flags().any(Flags::WATCHED) {
            return Vec::new();
        }
        let watches = self.watches.0.lock();
        let own = watches.range((task.id(), 0)..=(task.id(), usize::MAX));
        own.map(|(_, (_, waker))| waker.clone()).collect()
    }
}

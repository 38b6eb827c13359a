//! The deadlines that are still to be met or missed.
//!
//! A task is judged once, by whichever removes it: its own end, or the first tick after its
//! deadline. Both do so under the lock, so a report misses no task that has ended.

use std::collections::BTreeMap;

use crate::error::MissedDeadline;
use crate::platform::{Instant, Mutex};
use crate::runtime::Core;
use crate::runtime::backlog::Backlog;
use crate::runtime::group::is_cancelled;
use crate::runtime::task::{TaskId, TaskRef};

#[derive(Default)]
pub(crate) struct Deadlines {
    open: Mutex<BTreeMap<(Instant, TaskId), TaskRef>>,
    missed: Backlog<MissedDeadline>,
}

impl Deadlines {
    /// Precedes the first poll of a task with a deadline.
    #[cold]
    pub(crate) fn open(&self, task: TaskRef) {
        if let Some(key) = key_of(&task) {
            self.open.lock().insert(key, task);
        }
    }

    /// Follows the end of a task with a deadline.
    #[cold]
    pub(crate) fn close(&self, core: &Core, task: &TaskRef) {
        let (Some(key), now) = (key_of(task), core.wall.shown()) else { return };
        let mut open = self.open.lock();
        if open.remove(&key).is_some() {
            self.judge(task, key.0, now);
        }
    }

    /// Names the tasks that are still alive past their deadlines.
    pub(crate) fn close_overdue(&self, core: &Core) {
        let mut open = self.open.lock();
        let Some(&(first, _)) = open.keys().next() else { return };
        let now = core.wall.shown();
        if first < now {
            let still_open = open.split_off(&(now, TaskId::NONE));
            let overdue = std::mem::replace(&mut *open, still_open);
            overdue.iter().for_each(|(&(deadline, _), task)| self.judge(task, deadline, now));
            // Letting go of a task can free it, which must not happen under the lock.
            drop(open);
        }
    }

    /// Moves the missed deadlines to `list`, and returns how many more there were.
    pub(crate) fn take_missed(&self, list: &mut Vec<MissedDeadline>) -> usize {
        let unlisted = self.missed.take_into(list);
        // Equal deadlines are found in the order of their tasks' addresses, which no run repeats.
        list.sort_by(|a, b| (b.late, &a.task).cmp(&(a.late, &b.task)));
        unlisted
    }

    fn judge(&self, task: &TaskRef, deadline: Instant, now: Instant) {
        if now > deadline && !is_cancelled(task) {
            self.missed.push(MissedDeadline { task: task.label(), late: now - deadline });
        }
    }
}

fn key_of(task: &TaskRef) -> Option<(Instant, TaskId)> {
    Some((task.timing().deadline?, task.id()))
}

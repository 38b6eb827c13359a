//! The deadlines that are still to be met or missed.
//!
//! A task is judged once, by whichever removes it: its own end, or the first tick after its
//! deadline. Both do so under the lock, so a report misses no task that has ended.

use std::collections::BTreeMap;

use crate::context::{Core, Flags, TaskRef};
use crate::error::MissedDeadline;
use crate::platform::{Instant, Mutex};

/// By deadline and address.
#[derive(Default)]
pub(super) struct Deadlines(Mutex<BTreeMap<(Instant, usize), TaskRef>>);

impl Core {
    /// Precedes the first poll of a task with a deadline.
    #[cold]
    pub(crate) fn open_deadline(&self, task: TaskRef) {
        if let Some(key) = key_of(&task) {
            self.forecast.deadlines.0.lock().insert(key, task);
        }
    }

    /// Follows the end of a task with a deadline.
    #[cold]
    pub(crate) fn close_deadline(&self, task: &TaskRef) {
        let (Some(key), now) = (key_of(task), self.wall.shown()) else { return };
        let mut open = self.forecast.deadlines.0.lock();
        if open.remove(&key).is_some() {
            self.judge(task, key.0, now);
        }
    }

    /// Names the tasks that are still alive past their deadlines.
    pub(crate) fn close_overdue_deadlines(&self) {
        let mut open = self.forecast.deadlines.0.lock();
        let Some(&(first, _)) = open.keys().next() else { return };
        let now = self.wall.shown();
        if first < now {
            let still_open = open.split_off(&(now, 0));
            let overdue = std::mem::replace(&mut *open, still_open);
            overdue.iter().for_each(|(&(deadline, _), task)| self.judge(task, deadline, now));
            // Letting go of a task can free it, which must not happen under the lock.
            drop(open);
        }
    }

    fn judge(&self, task: &TaskRef, deadline: Instant, now: Instant) {
        if now > deadline && !task.flags().any(Flags::ABORTED) {
            self.missed_deadlines.push(MissedDeadline { task: task.label(), late: now - deadline });
        }
    }
}

fn key_of(task: &TaskRef) -> Option<(Instant, usize)> {
    Some((task.timing().deadline?, task.ptr().addr()))
}

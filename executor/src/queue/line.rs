//! The tasks of an ordered queue, from their spawn to their end.
//!
//! Each is spawned parked, and the end of one starts the next. No task drives the whole line, so there
//! is nothing that a panic or a cancellation could take down.

use std::collections::VecDeque;

use futures::channel::oneshot;

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::group::Ended;
use crate::runtime::task::{Follower, TaskId, TaskRef};
use crate::runtime::threads;

pub(super) enum Entry {
    Task(TaskRef),
    /// It is dropped when everything before it has ended.
    Join {
        _marker: oneshot::Sender<()>,
    },
}

impl Entry {
    fn task(&self) -> Option<&TaskRef> {
        if let Self::Task(task) = self { Some(task) } else { None }
    }

    fn has_ended(&self) -> bool {
        self.task().is_some_and(is_over)
    }
}

fn is_over(task: &TaskRef) -> bool {
    task.has_ended() && !task.follower().is_some_and(Follower::has_items)
}

/// `L` is what a spawner needs to add to the last entry, rather than behind it.
pub(super) struct Line<L>(Mutex<LineState<L>>);

struct LineState<L> {
    /// The task that has been started. Only if there is one does anything wait.
    running: Option<TaskRef>,
    waiting: VecDeque<Entry>,
    last: Option<L>,
    ended_early: Ended,
}

impl<L> Line<L> {
    /// A line that runs dry keeps room for no more entries than this.
    const KEPT_ROOM: usize = 1024;

    pub(super) fn new() -> Self {
        let (waiting, ended_early) = Default::default();
        Self(Mutex::new(LineState { running: None, waiting, last: None, ended_early }))
    }

    /// Calls `add` under the line's lock, with what was pushed along with its last entry.
    #[inline]
    pub(super) fn with_last<R>(&self, add: impl FnOnce(Option<&L>) -> R) -> R {
        add(self.0.lock().last.as_ref())
    }

    pub(super) fn push(&self, entry: Entry, last: Option<L>) {
        let mut state = self.0.lock();
        state.waiting.push_back(entry);
        let _before = std::mem::replace(&mut state.last, last);
        if state.running.is_none() { Self::advance(state) } else { drop(state) }
    }

    /// Starts the next task that has not ended. A task that ends after this look takes the lock
    /// afterwards, and finds itself running.
    fn advance(mut state: MutexGuard<'_, LineState<L>>) {
        let (ended, mut passed, mut last) = (state.running.take(), Vec::new(), None);
        while let Some(entry) = state.waiting.pop_front() {
            match entry {
                Entry::Task(task) if !is_over(&task) => {
                    state.running = Some(task);
                    break;
                }
                other => passed.push(other),
            }
        }
        let next = state.running.clone();
        if next.is_none() {
            last = state.last.take();
            state.waiting.shrink_to(Self::KEPT_ROOM);
        }
        drop(state);
        next.inspect(|next| _ = threads::unpark(next));
        drop((ended, passed, last));
    }
}

impl<L: Send + 'static> Follower for Line<L> {
    fn task_ended(&self, task: TaskId) {
        let mut state = self.0.lock();
        if let Some(running) = state.running.as_ref().filter(|running| running.id() == task) {
            // A runner's end is told again when its last item has been dropped.
            if is_over(running) {
                Self::advance(state);
            }
            return;
        }
        // It was cancelled while it waited. Such tasks are let go once they are half of the line.
        let len = state.waiting.len();
        if state.ended_early.is_half_of(len) {
            let ended: VecDeque<_>;
            (ended, state.waiting) =
                std::mem::take(&mut state.waiting).into_iter().partition(Entry::has_ended);
            // Letting go of a task can free it, which must not happen under the lock.
            drop(state);
            drop(ended);
        }
    }

    fn tasks_before(&self, task: TaskId) -> Vec<TaskRef> {
        let state = self.0.lock();
        let tasks = || state.running.iter().chain(state.waiting.iter().filter_map(Entry::task));
        let count = tasks().position(|own| own.id() == task).unwrap_or(0);
        tasks().take(count).cloned().collect()
    }
}

//! The tasks of an ordered queue, from their spawn to their end.
//!
//! Each is spawned parked, and the end of one starts the next. No task drives the line, so there is
//! nothing that a panic or a cancellation could take down.
//!
//! Spawners add to the line's tail, and its head takes the whole tail over when it runs out. So the
//! two ends share a lock only now and then. The head's lock is taken first.

use std::collections::VecDeque;

use crossbeam_utils::CachePadded;
use futures::channel::oneshot;

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::group::{Ended, ParkedTasks};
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
        match self {
            Self::Task(task) => Some(task),
            Self::Join { .. } => None,
        }
    }

    fn has_ended(&self) -> bool {
        self.task().is_some_and(|task| task.has_ended())
    }
}

#[derive(Default)]
pub(super) struct Line {
    head: CachePadded<Mutex<Head>>,
    tail: CachePadded<Mutex<Tail>>,
}

#[derive(Default)]
struct Head {
    /// The task that has been started. It stays allocated until the line has heard of its end.
    running: TaskId,
    waiting: VecDeque<Entry>,
    ended_early: Ended,
}

#[derive(Default)]
struct Tail {
    waiting: VecDeque<Entry>,
    /// A task is running, or a thread is about to look for the next. If not, nothing waits.
    is_moving: bool,
}

impl Line {
    /// A buffer with room for more entries than this is not kept when the line runs dry.
    const KEPT_ROOM: usize = 1024;

    #[inline]
    pub(super) fn push(&self, entry: Entry) {
        let mut tail = self.tail.lock();
        tail.waiting.push_back(entry);
        if !std::mem::replace(&mut tail.is_moving, true) {
            drop(tail);
            self.advance(self.head.lock());
        }
    }

    /// Starts the next task that has not ended. A task that ends after this look takes the lock
    /// afterwards, and finds itself running.
    fn advance(&self, mut head: MutexGuard<'_, Head>) {
        let mut passed = Vec::new();
        let next = loop {
            match head.waiting.pop_front() {
                Some(Entry::Task(task)) if !task.has_ended() => break Some(task),
                Some(other) => passed.push(other),
                None if self.take_tail(&mut head) => {}
                None => break None,
            }
        };
        head.running = next.as_ref().map_or(TaskId::NONE, |task| task.id());
        head.waiting.front().and_then(Entry::task).inspect(|task| task.prefetch());
        drop(head);
        next.inspect(|next| _ = threads::unpark(next));
        drop(passed);
    }

    /// Returns `false` if there is none, and the line has stopped.
    fn take_tail(&self, head: &mut Head) -> bool {
        let mut tail = self.tail.lock();
        std::mem::swap(&mut head.waiting, &mut tail.waiting);
        tail.is_moving = !head.waiting.is_empty();
        if !tail.is_moving {
            head.waiting.shrink_to(Self::KEPT_ROOM);
            tail.waiting.shrink_to(Self::KEPT_ROOM);
        }
        tail.is_moving
    }

    /// Lets go of the tasks that were cancelled while they waited, once they are half of the line.
    #[cold]
    fn note_early_end(&self, mut head: MutexGuard<'_, Head>) {
        let mut tail = self.tail.lock();
        let len = head.waiting.len() + tail.waiting.len();
        if head.ended_early.is_half_of(len) {
            let all = std::mem::take(&mut head.waiting)
                .into_iter()
                .chain(std::mem::take(&mut tail.waiting));
            let ended: VecDeque<_>;
            (ended, head.waiting) = all.partition(Entry::has_ended);
            // Letting go of a task can free it, which must not happen under a lock.
            drop((tail, head));
            drop(ended);
        }
    }
}

impl Follower for Line {
    fn task_ended(&self, task: TaskId) {
        let head = self.head.lock();
        if head.running == task { self.advance(head) } else { self.note_early_end(head) }
    }
}

impl ParkedTasks for Line {
    fn list(&self, tasks: &mut Vec<TaskRef>) {
        let (head, tail) = (self.head.lock(), self.tail.lock());
        let waiting = head.waiting.iter().chain(&tail.waiting).filter_map(Entry::task);
        tasks.extend(waiting.filter(|task| task.key().is_none()).cloned());
    }
}

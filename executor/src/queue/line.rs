//! The tasks of an ordered queue, from their spawn to their end.
//!
//! Each is spawned parked, and the end of one starts the next. No task drives the line, so there is
//! nothing that a panic or a cancellation could take down.
//!
//! Spawners add to the line's tail, and its head takes the whole tail over when it runs out. So the
//! two ends share a lock only now and then. The head's lock is taken first.
//!
//! Ended tasks travel the other way, and spawners free them. Freeing them where they ran would make two
//! threads fight over the allocator and over the counts that all the line's tasks share.

use std::collections::VecDeque;

use crossbeam_utils::CachePadded;
use futures::channel::oneshot;

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::group::{Ended, ParkedTasks};
use crate::runtime::task::{Claim, Follower, TaskId, TaskRef};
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
    running: Option<TaskRef>,
    waiting: VecDeque<Entry>,
    ended: Vec<TaskRef>,
    ended_early: Ended,
}

#[derive(Default)]
struct Tail {
    waiting: VecDeque<Entry>,
    /// A task is running, or a thread is about to look for the next. If not, nothing waits.
    is_moving: bool,
    ended: Vec<TaskRef>,
}

impl Line {
    /// A buffer with room for more entries than this is not kept when the line runs dry.
    const KEPT_ROOM: usize = 1024;
    /// So many ended tasks are handed back to the spawners at a time.
    const HANDED_BACK: usize = 64;

    #[inline]
    pub(super) fn push(&self, entry: Entry) {
        let mut tail = self.tail.lock();
        tail.waiting.push_back(entry);
        let (was_moving, ended) = (std::mem::replace(&mut tail.is_moving, true), tail.ended.pop());
        tail.ended.last().inspect(|task| task.prefetch());
        drop(tail);
        drop(ended);
        if !was_moving {
            self.advance(self.head.lock(), threads::start_parked);
        }
    }

    /// Has `start` start the next task that has not ended. A task that ends after this look takes the
    /// lock afterwards, and finds itself running.
    fn advance(&self, mut head: MutexGuard<'_, Head>, start: impl FnOnce(Claim)) {
        // These are dropped last, since that wakes joiners and frees tasks.
        let (mut passed, mut to_free) = (Vec::new(), Vec::new());
        let ended = head.running.take();
        head.ended.extend(ended);
        head.running = loop {
            match head.waiting.pop_front() {
                Some(Entry::Task(task)) if !task.has_ended() => break Some(task),
                Some(other) => passed.push(other),
                None if self.take_tail(&mut head, &mut to_free) => {}
                None => break None,
            }
        };
        if head.ended.len() >= Self::HANDED_BACK {
            // What the spawners have left of the last lot comes back, to be freed here.
            std::mem::swap(&mut head.ended, &mut self.tail.lock().ended);
            to_free.append(&mut head.ended);
        }
        head.waiting.get(1).and_then(Entry::task).inspect(|task| task.prefetch());
        let next = head.running.as_ref().and_then(TaskRef::unpark);
        drop(head);
        if let Some(claim) = next {
            start(claim);
        }
        drop(passed);
    }

    /// Returns `false` if there is none. Then the line stops, and gives up all that it holds.
    fn take_tail(&self, head: &mut Head, to_free: &mut Vec<TaskRef>) -> bool {
        let mut tail = self.tail.lock();
        std::mem::swap(&mut head.waiting, &mut tail.waiting);
        tail.is_moving = !head.waiting.is_empty();
        if !tail.is_moving {
            to_free.extend(head.ended.drain(..).chain(tail.ended.drain(..)));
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

    fn follow(&self, ended: TaskId, start: impl FnOnce(Claim)) {
        let head = self.head.lock();
        if head.running.as_ref().is_some_and(|running| running.id() == ended) {
            self.advance(head, start);
        } else {
            self.note_early_end(head);
        }
    }
}

impl Follower for Line {
    fn task_ended(&self, task: TaskId) {
        self.follow(task, threads::start_parked);
    }

    fn pass_on(&self, ended: TaskId, next: &mut Option<Claim>) {
        self.follow(ended, |claim| *next = Some(claim));
    }
}

impl ParkedTasks for Line {
    fn list(&self, tasks: &mut Vec<TaskRef>) {
        let (head, tail) = (self.head.lock(), self.tail.lock());
        let waiting = head.waiting.iter().chain(&tail.waiting).filter_map(Entry::task);
        tasks.extend(waiting.filter(|task| task.key().is_none()).cloned());
    }
}

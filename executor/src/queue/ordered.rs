//! Tasks that run one after another.
//!
//! Each is spawned parked, and the end of one starts the next. No task drives the queue, so
//! there is nothing that a panic or a cancellation could take down.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use futures::FutureExt;
use futures::channel::oneshot;

use crate::platform::{Mutex, MutexGuard};
use crate::priority::Priority;
use crate::runtime::task::{Annex, Details, Follower, TaskId, TaskRef};
use crate::runtime::threads;
use crate::runtime::{Current, current};
use crate::task::{Handle, JoinHandle, Spec};

/// Runs tasks one after another, in the order in which they were spawned, on any worker.
///
/// Each starts when the one before has ended, whether that returned, panicked or was cancelled. A
/// task that is paused keeps its turn. Clones share the queue, and dropping them all loses no task.
///
/// ```
/// use framebeat::prelude::*;
/// use std::sync::mpsc;
///
/// let (lines, heard) = mpsc::channel();
/// Executor::new().block_on(async {
///     let dialogue = OrderedQueue::new();
///     for (line, pause) in [("Halt!", 3), ("Who goes there?", 1)] {
///         let lines = lines.clone();
///         dialogue.spawn(async move {
///             time::sleep(Duration::from_millis(pause)).await;
///             lines.send(line).unwrap();
///         });
///     }
///     dialogue.join().await;
/// });
/// assert_eq!(Vec::from_iter(heard.try_iter()), ["Halt!", "Who goes there?"]);
/// ```
#[derive(Clone)]
pub struct OrderedQueue {
    executor: Handle,
    ring: Option<Priority>,
    line: Arc<Line>,
}

#[derive(Default)]
struct Line(Mutex<LineState>);

#[derive(Default)]
struct LineState {
    /// The task whose turn it is. Only if there is one does anything wait.
    running: Option<TaskRef>,
    waiting: VecDeque<Entry>,
}

enum Entry {
    Task(TaskRef),
    /// It is dropped when everything before it has ended.
    Join {
        _marker: oneshot::Sender<()>,
    },
}

impl OrderedQueue {
    /// An empty queue on the current executor.
    ///
    /// # Panics
    ///
    /// With no current executor.
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "it needs an executor, which `default` hides")]
    pub fn new() -> Self {
        Self {
            executor: current("OrderedQueue::new", Handle::of),
            ring: None,
            line: Arc::default(),
        }
    }

    /// The same queue, with its tasks in ring `priority` rather than their spawner's.
    #[must_use = "it returns a new handle, and leaves this one as it is"]
    pub fn priority(&self, priority: Priority) -> Self {
        Self { ring: Some(priority), ..self.clone() }
    }

    /// Adds a task to the end of the queue. Like any task, it joins its spawner's group.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let spec = Spec { ring: self.ring, ..Spec::here() };
        let annex = Annex::new(
            spec.site,
            Details { follower: Some(self.line.clone()), ..Details::default() },
        );
        let (handle, task) =
            Current::of(&self.executor.scope, |current| spec.spawn_parked(current, annex, future));
        self.line.push(Entry::Task(task));
        handle
    }

    /// Waits until every task that was spawned before this call has ended.
    pub fn join(&self) -> impl Future<Output = ()> + Send + use<> {
        let (marker, reached) = oneshot::channel();
        self.line.push(Entry::Join { _marker: marker });
        reached.map(drop)
    }
}

impl Line {
    fn push(&self, entry: Entry) {
        let mut state = self.0.lock();
        state.waiting.push_back(entry);
        if state.running.is_none() {
            advance(state);
        }
    }
}

impl Follower for Line {
    fn task_ended(&self, task: TaskId) {
        // It may have been one that was cancelled while it waited.
        let state = self.0.lock();
        if state.running.as_ref().is_some_and(|running| running.id() == task) {
            advance(state);
        }
    }
}

fn has_ended(task: &TaskRef) -> bool {
    task.has_ended()
}

/// Gives the turn to the next task that has not ended. A task that ends after this look takes the
/// lock afterwards, and finds itself running.
fn advance(mut state: MutexGuard<'_, LineState>) {
    let ended = state.running.take();
    let mut passed = Vec::new();
    while let Some(entry) = state.waiting.pop_front() {
        match entry {
            Entry::Task(task) if !has_ended(&task) => {
                state.running = Some(task);
                break;
            }
            other => passed.push(other),
        }
    }
    let next = state.running.clone();
    drop(state);
    next.inspect(|next| _ = threads::unpark(next));
    drop((ended, passed));
}

impl fmt::Debug for OrderedQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderedQueue").field("priority", &self.ring).finish_non_exhaustive()
    }
}

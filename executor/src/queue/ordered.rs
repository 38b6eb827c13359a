//! Tasks that run one after another.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use futures::FutureExt;
use futures::channel::oneshot;

use crate::priority::Priority;
use crate::runtime::observe::{Awaited, noted};
use crate::runtime::task::Traits;
use crate::runtime::{Current, current};
use crate::task::{Handle, JoinHandle, Spec, inherited_group};

use super::line::{Entry, Line};
use super::runner::Row;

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
    line: Arc<Line<(Likeness, Arc<Row>)>>,
}

/// All that two items must have in common to share a task.
#[derive(Clone, Copy, PartialEq)]
struct Likeness {
    site: usize,
    ring: Option<Priority>,
    /// The address of a group, which the task that they share keeps allocated.
    group: Option<usize>,
    ignores_pauses: bool,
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
        let executor = current("OrderedQueue::new", Handle::of);
        Self { executor, ring: None, line: Arc::new(Line::new()) }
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
        let site = Location::caller();
        Current::of(&self.executor.scope, |current| {
            // Recordings depend on each item being a task.
            if current.core().settings.is_seeded() {
                let spec =
                    Spec { ring: self.ring, follower: Some(self.line.clone()), ..Spec::at(site) };
                let (handle, task) = spec.spawn_parked(current, future, |_| {});
                self.line.push(Entry::Task(task), None);
                return handle;
            }
            let group = inherited_group(current);
            let likeness = Likeness {
                site: std::ptr::from_ref(site).addr(),
                ring: self.ring.or(current.task.map(|task| task.ring())),
                group: group.as_ref().map(|group| Arc::as_ptr(group).addr()),
                ignores_pauses: current
                    .task
                    .is_some_and(|task| task.traits().any(Traits::WHILE_PAUSED)),
            };
            let added = self.line.with_last(|last| match last {
                Some((alike, row)) if *alike == likeness => row.try_add(future),
                _ => Err((future, 0)),
            });
            JoinHandle::of_item(added.unwrap_or_else(|(future, before)| {
                let (executor, line) = (self.executor.clone(), self.line.clone());
                let (row, output) = Row::start(executor, site, line, before, future);
                let spec = Spec { ring: self.ring, group, is_ungrouped: true, ..Spec::at(site) };
                self.line.push(Entry::Task(row.spawn_runner(current, spec)), Some((likeness, row)));
                output
            }))
        })
    }

    /// Waits until every task that was spawned before this call has ended.
    #[track_caller]
    pub fn join(&self) -> impl Future<Output = ()> + Send + use<> {
        let (marker, reached) = oneshot::channel();
        self.line.push(Entry::Join { _marker: marker }, None);
        noted(Awaited::Queue, reached.map(drop))
    }
}

impl fmt::Debug for OrderedQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderedQueue").field("priority", &self.ring).finish_non_exhaustive()
    }
}

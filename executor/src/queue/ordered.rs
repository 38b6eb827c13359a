//! Tasks that run one after another.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::channel::oneshot;

use crate::priority::Priority;
use crate::runtime::task::{Annex, Details};
use crate::runtime::{Current, current};
use crate::task::{Handle, JoinHandle, Spec};

use super::line::{Entry, Line};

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
    /// The tasks from the first spawn site share this, which spares each an allocation.
    annex: OnceLock<(&'static Location<'static>, Annex)>,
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
        let (executor, line) = (current("OrderedQueue::new", Handle::of), Arc::default());
        executor.core().groups.add_keeper(&line);
        Self { executor, ring: None, line, annex: OnceLock::new() }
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
        let new_annex = || {
            Annex::new(
                spec.site,
                Details { follower: Some(self.line.clone()), ..Details::default() },
            )
        };
        let (site, shared) = self.annex.get_or_init(|| (spec.site, new_annex()));
        let annex = if std::ptr::eq(*site, spec.site) { shared.clone() } else { new_annex() };
        Current::of(&self.executor.scope, |current| {
            spec.spawn_parked(current, annex, future, |task| self.line.push(Entry::Task(task)))
        })
    }

    /// Waits until every task that was spawned before this call has ended.
    pub fn join(&self) -> impl Future<Output = ()> + Send + use<> {
        let (marker, reached) = oneshot::channel();
        self.line.push(Entry::Join { _marker: marker });
        reached.map(drop)
    }
}

impl fmt::Debug for OrderedQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderedQueue").field("priority", &self.ring).finish_non_exhaustive()
    }
}

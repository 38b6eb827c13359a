//! The ways to spawn.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::platform::Instant;
use crate::priority::Priority;
use crate::runtime::group::Scope;
use crate::runtime::task::Traits;
use crate::runtime::{Current, current};

use super::{JoinHandle, Spec};

/// Starts a task that any worker may run. It is not polled before this returns.
///
/// The task inherits its ring, its group and [`while_paused`](TaskBuilder::while_paused) from the
/// task that spawns it. After shutdown it is cancelled at once.
///
/// # Panics
///
/// With no current executor: outside a task, and without [`Handle::enter`](crate::Handle::enter).
///
/// ```
/// use framebeat::prelude::*;
///
/// let sum = Executor::new().block_on(async {
///     let (left, right) = (spawn(async { 20 }), spawn(async { 22 }));
///     left.await.unwrap() + right.await.unwrap()
/// });
/// assert_eq!(sum, 42);
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    // Made in the closure, so that the compiler sees that it asks for nothing.
    let site = Location::caller();
    current("spawn", |current| Spec::at(site).spawn(current, future))
}

/// Starts a task that stays on this thread, and so need not be `Send`.
///
/// # Panics
///
/// With no current executor, inside a `Send` task, and on any thread but the frame thread or a
/// module's.
///
/// ```
/// use framebeat::prelude::*;
/// use std::rc::Rc;
///
/// Executor::new().block_on(async {
///     let name = Rc::new("door");
///     assert_eq!(spawn_local(async move { name.len() }).await.unwrap(), 4);
/// });
/// ```
#[inline]
#[track_caller]
pub fn spawn_local<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    new_task().spawn_local(future)
}

/// Runs a closure that blocks on a thread set aside for that, so that it holds up no worker.
///
/// Once it has started, neither an abort nor a pause stops it. In a browser, which has no threads,
/// the closure is dropped and the task fails as if it had panicked.
///
/// # Panics
///
/// With no current executor, or if the system refuses the first such thread.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let save = spawn_blocking(|| std::fs::read("no-such-save.bin")).await.unwrap();
///     assert!(save.is_err());
/// });
/// ```
#[track_caller]
pub fn spawn_blocking<F, T>(work: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    new_task().spawn_blocking(work)
}

/// Describes a task for the current executor.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let path = new_task().name("find path").priority(Priority::Low).spawn(async { [1, 2, 3] });
///     assert_eq!(path.await.unwrap().len(), 3);
/// });
/// ```
#[inline]
#[track_caller]
pub fn new_task() -> TaskBuilder {
    TaskBuilder::on(None)
}

/// The settings of a task that is yet to be spawned. It comes from [`new_task`].
#[must_use = "no task exists until one of the `spawn` methods is called"]
pub struct TaskBuilder {
    /// A scope that is not a group; `None` means the current executor.
    executor: Option<Arc<Scope>>,
    pub(crate) spec: Spec,
}

impl TaskBuilder {
    #[inline]
    #[track_caller]
    pub(crate) fn on(executor: Option<Arc<Scope>>) -> Self {
        Self { executor, spec: Spec::here() }
    }

    /// Names the task in errors and reports. Without a name it goes by its spawn site.
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.spec.name = Some(name.into());
        self
    }

    /// Sets the ring. The default is the spawning task's, or else `Normal`.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.spec.ring = Some(priority);
        self
    }

    /// Exempts the task, and those that it spawns, from every pause and time scale. Use it for a
    /// pause menu.
    pub fn while_paused(mut self) -> Self {
        self.spec.traits = self.spec.traits | Traits::WHILE_PAUSED;
        self
    }

    /// Keeps the task from starting before `instant`. It can be cancelled while it waits.
    pub fn start_at(mut self, instant: Instant) -> Self {
        self.spec.timing.get_or_insert_default().start_at = Some(instant);
        self
    }

    /// A first guess at how long one poll takes. The executor then learns the real figure, for all
    /// tasks with this name or, if it has none, from this spawn site.
    pub fn expected(mut self, poll: Duration) -> Self {
        self.spec.timing.get_or_insert_default().expected = Some(poll);
        self
    }

    /// When the task should be done. In its ring it goes before tasks without a deadline, and
    /// before those with more slack: time to the deadline, less the length of a poll.
    ///
    /// A late task runs on. Unless it has been aborted, the first report after `instant` names it in
    /// [`missed_deadlines`](crate::FrameReport::missed_deadlines).
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use std::time::Instant;
    ///
    /// let mut exec = Executor::new();
    /// let slow = async { std::thread::sleep(Duration::from_millis(1)) };
    /// exec.new_task().name("decode").deadline(Instant::now()).spawn(slow);
    /// let report = exec.tick(&mut (), Duration::from_millis(16));
    /// assert_eq!(report.missed_deadlines[0].task, "decode");
    /// ```
    pub fn deadline(mut self, instant: Instant) -> Self {
        self.spec.timing.get_or_insert_default().deadline = Some(instant);
        self.spec.traits = self.spec.traits | Traits::DEADLINE;
        self
    }

    /// Queues the task among those with deadlines, by one that it sets with `move_deadline`. Its first
    /// poll goes before them all, and it is never reported as late.
    pub(crate) fn moving_deadline(mut self) -> Self {
        debug_assert!(self.spec.name.is_some(), "only a task with details has a place for the key");
        self.spec.traits = self.spec.traits | Traits::DEADLINE;
        self
    }

    #[inline]
    #[track_caller]
    fn launch<R>(self, what: &str, body: impl FnOnce(Spec, Current<'_>) -> R) -> R {
        // A group knows its executor, and is the only scope that a task in it needs.
        match self.executor.or_else(|| self.spec.group.clone()) {
            Some(scope) => Current::of(&scope, |current| body(self.spec, current)),
            None => current(what, |current| body(self.spec, current)),
        }
    }

    /// As [`spawn`].
    #[inline]
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.launch("spawn", |spec, current| spec.spawn(current, future))
    }

    /// As [`spawn_local`].
    #[inline]
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(self, future: F) -> JoinHandle<F::Output> {
        self.launch("spawn_local", |spec, current| spec.try_spawn_local(current, future)).expect(
            "`spawn_local` was called in a `Send` task, on a worker or on a foreign thread; \
             call it on the frame thread or a module's, or use `spawn` or `Module::spawn`",
        )
    }

    /// As [`spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, T>(self, work: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.launch("spawn_blocking", |spec, current| spec.spawn_blocking(current, work))
    }
}

impl fmt::Debug for TaskBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("name", &self.spec.name)
            .field("priority", &self.spec.ring)
            .finish_non_exhaustive()
    }
}

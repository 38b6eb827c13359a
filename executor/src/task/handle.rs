//! Reaching an executor from any thread.

use std::fmt;
use std::sync::Arc;

use futures::task::{FutureObj, Spawn, SpawnError};

use crate::runtime::admission::Headroom;
use crate::runtime::group::Scope;
use crate::runtime::{Core, Current, Entered, current, try_current};

use super::{JoinHandle, Spec, TaskBuilder};

/// An executor, from any thread. It does not keep the executor running.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let handle = exec.handle();
/// let task = std::thread::spawn(move || handle.spawn(async { 7 })).join().unwrap();
/// assert_eq!(exec.block_on(task).unwrap(), 7);
/// ```
#[derive(Clone)]
pub struct Handle {
    /// Not a group.
    pub(crate) scope: Arc<Scope>,
}

impl Handle {
    /// The executor that is polling the caller, or else the one entered last.
    ///
    /// # Panics
    ///
    /// If there is neither.
    #[track_caller]
    pub fn current() -> Self {
        current("Handle::current", Self::of)
    }

    /// As [`Handle::current`], but `None` if there is no executor.
    pub fn try_current() -> Option<Self> {
        try_current(Self::of)
    }

    pub(crate) fn of(current: Current<'_>) -> Self {
        Self { scope: current.scope.clone() }
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        self.scope.core()
    }

    /// Makes this the executor of free functions and constructors, outside tasks, on this thread.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let exec = Executor::new();
    /// let _entered = exec.handle().enter();
    /// let level = Group::new();
    /// level.spawn(async { next_frame().await });
    /// ```
    pub fn enter(&self) -> EnterGuard {
        EnterGuard { _entry: Entered::new(self.scope.clone()) }
    }

    /// As [`spawn`](crate::spawn), on this executor.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let spec = Spec::here();
        Current::of(&self.scope, |current| spec.spawn(current, future))
    }

    /// As [`spawn_blocking`](crate::spawn_blocking), on this executor.
    #[track_caller]
    pub fn spawn_blocking<F, T>(&self, work: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.new_task().spawn_blocking(work)
    }

    /// The [`Headroom`] after the latest frame.
    pub fn headroom(&self) -> Headroom {
        self.core().forecast.headroom()
    }

    /// As [`new_task`](crate::new_task), on this executor.
    #[track_caller]
    pub fn new_task(&self) -> TaskBuilder {
        TaskBuilder::on(Some(self.scope.clone()))
    }
}

/// Spawns a detached task, as [`Handle::spawn`] does. It fails once the executor takes no more
/// tasks, which is after the grace period of a shutdown.
///
/// ```
/// use framebeat::prelude::*;
/// use futures::task::{Spawn, SpawnExt};
///
/// fn library(spawner: &impl Spawn) -> futures::future::RemoteHandle<u32> {
///     spawner.spawn_with_handle(async { 7 }).expect("the executor runs")
/// }
///
/// let mut exec = Executor::new();
/// assert_eq!(exec.block_on(library(&exec.handle())), 7);
/// ```
impl Spawn for Handle {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status()?;
        self.spawn(future);
        Ok(())
    }

    fn status(&self) -> Result<(), SpawnError> {
        if self.core().gate.is_closed() { Err(SpawnError::shutdown()) } else { Ok(()) }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

/// Keeps an executor entered. It comes from [`Handle::enter`].
#[must_use = "the executor is left again when the guard is dropped"]
pub struct EnterGuard {
    _entry: Entered,
}

impl fmt::Debug for EnterGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}

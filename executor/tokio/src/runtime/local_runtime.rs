//! A runtime that stays on its thread.

use std::io;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use crate::context;
use crate::task::{JoinHandle, LocalSet, Tenancy};

use super::{Builder, EnterGuard, Handle, Runtime, RuntimeMetrics};

/// The settings that only a [`LocalRuntime`] has. There are none yet.
#[derive(Debug, Default)]
pub struct LocalOptions(PhantomData<*mut ()>);

/// A current-thread runtime that is bound to the thread that built it, so that
/// [`spawn_local`](crate::task::spawn_local) needs no [`LocalSet`].
///
/// ```
/// # use framebeat_tokio as tokio;
/// let runtime = tokio::runtime::LocalRuntime::new()?;
/// let shared = std::rc::Rc::new(7);
/// assert_eq!(runtime.block_on(runtime.spawn_local(async move { *shared }))?, 7);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct LocalRuntime {
    // In the order in which they must be dropped.
    local: Locals,
    runtime: Runtime,
}

#[derive(Debug)]
struct Locals {
    set: LocalSet,
    handle: Handle,
    _tenancy: Tenancy,
}

impl Drop for Locals {
    fn drop(&mut self) {
        let _entered = context::is_alive().then(|| self.handle.enter());
        self.set.close();
    }
}

impl LocalRuntime {
    /// One with timers and I/O.
    ///
    /// # Errors
    ///
    /// As for [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_current_thread().enable_all().build_local(LocalOptions::default())
    }

    pub(super) fn around(runtime: Runtime) -> Self {
        let (set, handle) = (LocalSet::new(), runtime.handle().clone());
        Self { local: Locals { _tenancy: set.serve(handle.id()), set, handle }, runtime }
    }

    /// A way to reach this runtime from any thread.
    pub fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    /// As [`spawn_local`](crate::task::spawn_local), on this runtime.
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.local.set.spawn_local(future)
    }

    /// As [`Runtime::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, work: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.runtime.spawn_blocking(work)
    }

    /// As [`Runtime::block_on`].
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.local.set.block_on(&self.runtime, future)
    }

    /// As [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.runtime.enter()
    }

    /// As [`Runtime::shutdown_timeout`].
    pub fn shutdown_timeout(self, limit: Duration) {
        drop(self.local);
        self.runtime.shutdown_timeout(limit);
    }

    /// As [`Runtime::shutdown_background`].
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    /// Its counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        self.runtime.metrics()
    }
}

impl UnwindSafe for LocalRuntime {}
impl RefUnwindSafe for LocalRuntime {}

//! The value that owns a runtime.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;
use std::{fmt, io, thread};

use crate::context::{self, MODE, Mode};
use crate::task::JoinHandle;

use super::current_thread::CurrentThread;
use super::{Builder, EnterGuard, Handle, RuntimeMetrics};

/// Runs tasks, timers and I/O.
///
/// Dropping it drops its tasks, and waits for the polls and blocking closures that have started.
/// In async code that wait is refused with a panic: use
/// [`shutdown_background`](Self::shutdown_background) there.
///
/// ```
/// # use framebeat_tokio as tokio;
/// let runtime = tokio::runtime::Runtime::new()?;
/// assert_eq!(runtime.block_on(async { tokio::spawn(async { 6 * 7 }).await })?, 42);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Runtime {
    handle: Handle,
    current_thread: Option<Box<CurrentThread>>,
}

impl Runtime {
    /// A multi-thread runtime with timers and I/O.
    ///
    /// # Errors
    ///
    /// As for [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
    }

    pub(super) fn from_parts(handle: Handle, current_thread: Option<CurrentThread>) -> Self {
        Self { handle, current_thread: current_thread.map(Box::new) }
    }

    /// A way to reach this runtime from any thread.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// As [`spawn`](crate::spawn), on this runtime.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle.spawn(future)
    }

    /// As [`spawn_blocking`](crate::task::spawn_blocking), on this runtime.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, work: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(work)
    }

    /// Polls `future` on this thread until it is ready. A current-thread runtime runs its tasks
    /// here meanwhile; of several threads that call this at once, one does.
    ///
    /// # Panics
    ///
    /// If `future` does, and in async code outside [`block_in_place`](crate::task::block_in_place).
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.handle.block_on_with(self.current_thread.as_deref(), future)
    }

    /// As [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Shuts down, and waits at most `limit` for polls and blocking closures. The rest of the
    /// shutdown goes on in the background.
    ///
    /// # Panics
    ///
    /// In async code, unless `limit` is zero.
    pub fn shutdown_timeout(mut self, limit: Duration) {
        self.shut_down(limit);
    }

    /// Shuts down without waiting, so async code may call it.
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    /// Its counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }

    fn shut_down(&mut self, limit: Duration) {
        if self.handle.is_shut_down() {
            return;
        }
        self.current_thread = None;
        self.handle.give_up();
        // The shutdown waits for the reactor and the blocking threads, so those cannot wait for it.
        let is_own_thread =
            context::is_current(&self.handle) && real_tokio::task::try_id().is_some();
        if limit.is_zero() || is_own_thread {
            return;
        }
        if MODE.get() == Mode::Sync {
            self.handle.0.threads.join(limit);
        } else if !thread::panicking() {
            panic!(
                "Cannot drop a runtime in async code, which must not wait for its threads; \
                 use `shutdown_background`, or drop it in `spawn_blocking`"
            );
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shut_down(Duration::MAX);
    }
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("handle", &self.handle).finish_non_exhaustive()
    }
}

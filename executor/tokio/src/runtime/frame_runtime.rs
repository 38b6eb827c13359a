//! A runtime whose frames the program runs.

use std::fmt;
use std::time::Duration;

use framebeat::Executor;

use crate::context::{self, MODE, Mode};

use super::Handle;

/// tokio's API around an [`Executor`] that the program drives, with its world and its frames on the
/// program's own thread. It comes from
/// [`Builder::build_with_executor`](super::Builder::build_with_executor). tokio has no such type.
///
/// Dropping it shuts the executor down with no grace, and then the reactor.
///
/// ```
/// # use framebeat_tokio as tokio;
/// use framebeat::{Executor, next_frame};
///
/// let executor = Executor::<u32>::builder().frame_rate(240.0);
/// let mut runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build_with_executor(executor)?;
/// let mut score = 0;
/// runtime.drive(|executor| {
///     let world = executor.world();
///     executor.run(&mut score, async move {
///         let points = tokio::spawn(async { 10 }).await.unwrap();
///         next_frame().await;
///         world.with(|score| *score += points);
///     })
/// });
/// assert_eq!(score, 10);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct FrameRuntime<W: 'static = ()> {
    handle: Handle,
    /// Absent only during the drop.
    executor: Option<Executor<W>>,
}

impl<W: 'static> FrameRuntime<W> {
    pub(super) fn new(handle: Handle, executor: Executor<W>) -> Self {
        Self { handle, executor: Some(executor) }
    }

    /// A way to reach this runtime from any thread.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Lends the executor to `body`, with this runtime [entered](Handle::enter) so that the tasks
    /// on this thread can use tokio's API. Call `run`, `tick`, `pump` or `shutdown` there.
    pub fn drive<R>(&mut self, body: impl FnOnce(&mut Executor<W>) -> R) -> R {
        let _entered = self.handle.enter();
        body(self.executor.as_mut().expect("it has not been dropped"))
    }
}

impl<W: 'static> Drop for FrameRuntime<W> {
    fn drop(&mut self) {
        let Some(executor) = self.executor.take() else { return };
        self.handle.give_up();
        let entered = context::is_alive().then(|| self.handle.enter());
        drop(executor);
        drop(entered);
        // As with a bare executor, a thread that is stuck must not keep the program from ending.
        let limit =
            if MODE.get() == Mode::Sync { Duration::from_millis(250) } else { Duration::ZERO };
        let (driver, threads) = (self.handle.0.driver.clone(), &self.handle.0.threads);
        // A reactor with no thread fails its sockets before it waits for blocking work only in a plain drop.
        let is_dropped_elsewhere = self.handle.0.reactor_threads == 0
            && threads.spawn("framebeat-reactor", move || driver.shut_down(None)).is_ok();
        if !is_dropped_elsewhere {
            self.handle.0.driver.shut_down(Some(limit));
        }
        threads.join(limit);
    }
}

impl<W: 'static> fmt::Debug for FrameRuntime<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameRuntime").field("handle", &self.handle).finish_non_exhaustive()
    }
}

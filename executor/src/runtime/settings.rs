//! The settings that threads other than the frame thread need.

use std::sync::Arc;
use std::time::Duration;

use crate::platform::discard;

use super::IoDriver;

/// What a panic in a task does to the executor. Either way it becomes the task's `JoinError`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PanicPolicy {
    /// Report it in the next [`FrameReport`](crate::FrameReport), and go on.
    #[default]
    Continue,
    /// Report it, and fail the executor with [`Error::TaskPanicked`](crate::Error::TaskPanicked).
    Fail,
}

/// What a thread that the executor starts is for.
/// [`Builder::on_thread_start`](crate::Builder::on_thread_start) is told of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ThreadKind {
    /// It runs `Send` tasks and parallel loops, so a frame may have to wait for it.
    Worker,
    /// It owns the state of one [`Module`](crate::Module), and has that module's name.
    Module,
    /// It runs the closures of [`spawn_blocking`](crate::spawn_blocking).
    Blocking,
    /// It wakes the tasks that wait for [wall time](crate::time). It does little, but should be prompt.
    Timer,
    /// It is a [watchdog](crate::Handle::watchdog), which must be able to run while other threads are busy.
    Watchdog,
}

/// The builder fills these in and checks them, and nothing changes them afterwards.
pub(crate) struct Settings {
    pub(crate) chain_limit: usize,
    pub(crate) slice: Duration,
    /// How long an idle thread looks for work before it parks.
    pub(crate) spin: Duration,
    /// If not, a thread spins for work only during a frame's phases.
    pub(crate) spins_between_frames: bool,
    pub(crate) max_spinners: usize,
    /// How many workers wake up ahead of a frame that is expected to need them.
    pub(crate) ready_workers: usize,
    pub(crate) max_blocking_threads: usize,
    /// The seed of a deterministic run.
    pub(crate) seed: Option<u64>,
    pub(crate) exact_time: bool,
    pub(crate) on_panic: PanicPolicy,
    pub(crate) on_wake: Option<Box<dyn Fn() + Send + Sync>>,
    pub(crate) on_thread_start: Option<Box<dyn Fn(ThreadKind) + Send + Sync>>,
    /// The workers take it over when the executor is built.
    pub(crate) io_driver: Option<Arc<dyn IoDriver>>,
}

impl Settings {
    /// Recordings depend on the order of polls in a seeded run, so such a run takes none of the
    /// short cuts that would change that order.
    #[inline]
    pub(crate) fn is_seeded(&self) -> bool {
        self.seed.is_some()
    }

    #[track_caller]
    pub(crate) fn require_exact_time(&self, what: &str) {
        assert!(
            self.exact_time,
            "`{what}` was used on an executor that keeps no fixed clock; \
             build it with `exact_time(true)`"
        );
    }
}

impl Drop for Settings {
    /// The last task's memory can be what frees the executor, and async-task aborts on a panic there.
    fn drop(&mut self) {
        discard(self.on_wake.take());
        discard(self.on_thread_start.take());
    }
}

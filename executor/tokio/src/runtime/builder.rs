//! A runtime's settings.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, io, thread};

use super::threads::ThreadSettings;
use super::{FrameRuntime, LocalOptions, LocalRuntime, Runtime, start};

/// The settings of a [`Runtime`].
///
/// ```
/// # use framebeat_tokio as tokio;
/// let runtime = tokio::runtime::Builder::new_multi_thread()
///     .worker_threads(2)
///     .thread_name("game")
///     .enable_all()
///     .build()?;
/// let name = runtime.spawn(async { std::thread::current().name().map(str::to_owned) });
/// assert_eq!(runtime.block_on(name)?.as_deref(), Some("game"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Builder {
    pub(super) is_multi_thread: bool,
    pub(super) name: Option<String>,
    workers: Option<usize>,
    reactor_threads: Option<usize>,
    pub(super) threads: ThreadSettings,
    pub(super) drivers: Drivers,
    pub(super) io_events: Option<usize>,
    pub(super) busy_io_events: Option<usize>,
    pub(super) event_interval: u32,
    pub(super) start_paused: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Drivers {
    pub(super) time: bool,
    pub(super) io: bool,
    /// Also those that only a library has turned on in tokio.
    pub(super) all: bool,
}

impl Builder {
    /// For a runtime whose tasks run only inside [`Runtime::block_on`], on the caller's thread.
    pub fn new_current_thread() -> Self {
        Self {
            is_multi_thread: false,
            name: None,
            workers: None,
            reactor_threads: None,
            threads: ThreadSettings::default(),
            drivers: Drivers::default(),
            io_events: None,
            busy_io_events: None,
            event_interval: 61,
            start_paused: false,
        }
    }

    /// For a runtime whose tasks run on worker threads.
    pub fn new_multi_thread() -> Self {
        Self { is_multi_thread: true, ..Self::new_current_thread() }
    }

    /// Turns on timers and I/O.
    pub fn enable_all(&mut self) -> &mut Self {
        self.drivers = Drivers { time: true, io: true, all: true };
        self
    }

    /// Turns on sockets, processes and signals.
    pub fn enable_io(&mut self) -> &mut Self {
        self.drivers.io = true;
        self
    }

    /// Turns on [timers](crate::time).
    pub fn enable_time(&mut self) -> &mut Self {
        self.drivers.time = true;
        self
    }

    /// How many workers a multi-thread runtime has, up to 1024. The default is the value of
    /// `TOKIO_WORKER_THREADS`, or else the number of cores.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn worker_threads(&mut self, count: usize) -> &mut Self {
        self.workers = Some(above_zero("worker_threads", count));
        self
    }

    /// How many threads serve I/O and run the tasks that libraries spawn on real tokio, such as a
    /// web server's connections. tokio has no such setting. The default is the value of
    /// `FRAMEBEAT_REACTOR_THREADS`, or else 1, or 0 where this crate is patched in for tokio.
    ///
    /// With 0, the workers poll for I/O themselves, as tokio's do, so no event needs a second thread.
    /// Tasks that are spawned on real tokio then run on whichever worker is polling, one at a time,
    /// and must not block or call `block_in_place`.
    ///
    /// A runtime whose time can be paused has at most one, and a [`FrameRuntime`] without workers at
    /// least one.
    ///
    /// ```
    /// # use framebeat_tokio as tokio;
    /// let runtime = tokio::runtime::Builder::new_multi_thread().reactor_threads(0).enable_all().build()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn reactor_threads(&mut self, count: usize) -> &mut Self {
        self.reactor_threads = Some(count);
        self
    }

    /// The most threads for [`spawn_blocking`](crate::task::spawn_blocking) and file operations.
    /// [`block_in_place`](crate::task::block_in_place) may use as many again. The default is 512.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn max_blocking_threads(&mut self, count: usize) -> &mut Self {
        self.threads.max_blocking = above_zero("max_blocking_threads", count);
        self
    }

    /// How long a blocking thread stays without work. The default is 10 s.
    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.threads.keep_alive = duration;
        self
    }

    /// The runtime's own [name](super::Handle::name).
    ///
    /// # Panics
    ///
    /// If it is blank.
    #[track_caller]
    pub fn name(&mut self, name: impl Into<String>) -> &mut Self {
        let name = name.into();
        assert!(!name.trim().is_empty(), "a runtime's name must not be blank");
        self.name = Some(name);
        self
    }

    /// One name for the runtime's threads. By default each is named for its job.
    pub fn thread_name(&mut self, name: impl Into<String>) -> &mut Self {
        let name = name.into();
        self.thread_name_fn(move || name.clone())
    }

    /// Names each new thread with `name`.
    pub fn thread_name_fn<F: Fn() -> String + Send + Sync + 'static>(
        &mut self,
        name: F,
    ) -> &mut Self {
        self.threads.name = Some(Arc::new(name));
        self
    }

    /// The size of the threads' stacks, in bytes.
    pub fn thread_stack_size(&mut self, bytes: usize) -> &mut Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Calls `hook` first on each new thread that may run the program's code. That includes the
    /// frame thread and the reactor.
    pub fn on_thread_start<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.threads.on_start = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` last on each of the threads of [`on_thread_start`](Self::on_thread_start).
    pub fn on_thread_stop<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.threads.on_stop = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` on a worker that has run out of tasks. It may spawn more.
    pub fn on_thread_park<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.threads.on_park = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` on an idle worker, before it goes back to its tasks.
    pub fn on_thread_unpark<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.threads.on_unpark = Some(Arc::new(hook));
        self
    }

    /// Has no effect, since a worker checks for tasks from other threads before every poll.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn global_queue_interval(&mut self, polls: u32) -> &mut Self {
        above_zero("global_queue_interval", polls as usize);
        self
    }

    /// How many tasks a current-thread runtime polls before it returns to the future of `block_on`
    /// and to the tasks that yielded. The default is 61. I/O and timers do not wait for it.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn event_interval(&mut self, polls: u32) -> &mut Self {
        above_zero("event_interval", polls as usize);
        self.event_interval = polls;
        self
    }

    /// How many I/O events the reactor takes from the system at once.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn max_io_events_per_tick(&mut self, events: usize) -> &mut Self {
        self.io_events = Some(above_zero("max_io_events_per_tick", events));
        self
    }

    /// The same for when tasks are waiting to run.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn max_io_events_per_busy_tick(&mut self, events: usize) -> &mut Self {
        self.busy_io_events = Some(above_zero("max_io_events_per_busy_tick", events));
        self
    }

    /// Whether the clock starts [paused](crate::time::pause). For current-thread runtimes only.
    #[cfg(feature = "test-util")]
    pub fn start_paused(&mut self, paused: bool) -> &mut Self {
        self.start_paused = paused;
        self
    }

    /// Starts the runtime.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or the reactor, or a count of threads is out of range.
    pub fn build(&mut self) -> io::Result<Runtime> {
        start::runtime(self, None)
    }

    /// Starts a runtime that stays on this thread, and whose tasks need not be `Send`.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    ///
    /// # Panics
    ///
    /// If this builder is for a multi-thread runtime.
    #[track_caller]
    pub fn build_local(&mut self, _options: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(!self.is_multi_thread, "`build_local` needs `Builder::new_current_thread`");
        start::runtime(self, Some(thread::current().id())).map(LocalRuntime::around)
    }

    /// Starts a runtime whose frames run on this thread. tokio has no such call.
    ///
    /// `executor` sets the count of workers, which may be 0, and everything about frames. This
    /// builder sets the drivers, and the threads' names, stacks and hooks.
    ///
    /// This builder's [`on_thread_start`](Self::on_thread_start) runs on the workers' threads and on
    /// tokio's own, which serve the reactor and `spawn_blocking`. The
    /// [executor's](framebeat::Builder::on_thread_start) runs after it on the workers' threads, and
    /// alone on the threads that the executor starts.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or the reactor, or a setting of `executor` is not valid.
    pub fn build_with_executor<W: 'static>(
        &mut self,
        executor: framebeat::Builder<W>,
    ) -> io::Result<FrameRuntime<W>> {
        start::frame_runtime(self, executor)
    }

    pub(super) fn workers(&self) -> io::Result<usize> {
        if let Some(count) = if self.is_multi_thread { self.workers } else { Some(1) } {
            return Ok(count);
        }
        let count = variable::<NonZeroUsize>("TOKIO_WORKER_THREADS", "a count above zero")?;
        Ok(count.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from))
    }

    pub(super) fn reactor_thread_count(&self) -> io::Result<usize> {
        if let Some(count) = self.reactor_threads {
            return Ok(count);
        }
        // Beside real tokio, libraries' tasks need a thread on which they may block.
        let is_patch = env!("CARGO_PKG_NAME") == "tokio";
        Ok(variable("FRAMEBEAT_REACTOR_THREADS", "a count")?.unwrap_or(usize::from(!is_patch)))
    }
}

/// The value of an environment variable, which must be `kind` if it is set.
fn variable<T: FromStr>(name: &str, kind: &str) -> io::Result<Option<T>> {
    let Some(value) = env::var_os(name) else { return Ok(None) };
    let parsed = value.to_str().and_then(|value| value.parse().ok());
    parsed.map(Some).ok_or_else(|| {
        let cause = format!("{name} is {value:?}, which is not {kind}");
        io::Error::new(io::ErrorKind::InvalidInput, cause)
    })
}

#[track_caller]
fn above_zero(setting: &str, value: usize) -> usize {
    assert!(value > 0, "{setting} must be non-zero");
    value
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("is_multi_thread", &self.is_multi_thread)
            .field("name", &self.name)
            .field("worker_threads", &self.workers)
            .field("drivers", &self.drivers)
            .finish_non_exhaustive()
    }
}

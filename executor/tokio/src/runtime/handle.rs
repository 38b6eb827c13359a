//! Reaching a runtime from any thread.

use std::future::poll_fn;
use std::num::NonZeroU64;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;
use std::{fmt, io};

use real_tokio::runtime::Handle as Reactor;

use crate::budget;
use crate::context::{self, Entered, MODE, Mode};
use crate::task::{self, JoinHandle};
use crate::time::Clock;

use super::crew::Crew;
use super::current_thread::{CurrentThread, Main};
use super::driver::Driver;
use super::frame_thread::{Order, Orders};
use super::metrics::Counters;
use super::threads::Threads;
use super::{RuntimeFlavor, RuntimeMetrics};

pub(crate) struct Shared {
    pub(super) id: Id,
    pub(super) name: Option<String>,
    pub(super) is_multi_thread: bool,
    pub(crate) has_timers: bool,
    /// The thread of a `LocalRuntime`.
    pub(crate) local_thread: Option<ThreadId>,
    pub(super) is_shut_down: AtomicBool,
    pub(super) executor: framebeat::Handle,
    /// Set after the rest, because the reactor's threads need the rest.
    pub(super) reactor: OnceLock<Reactor>,
    /// With none, the workers poll the reactor.
    pub(super) reactor_threads: usize,
    pub(super) driver: Arc<Driver>,
    /// Present if the reactor has no thread. See `reactor::shell`.
    pub(super) shell: OnceLock<Reactor>,
    /// Present if time can be paused.
    pub(crate) clock: Option<Arc<Clock>>,
    /// Absent if the program owns the frame thread.
    pub(super) orders: Option<Orders>,
    pub(super) threads: Arc<Threads>,
    pub(super) crew: Crew,
    pub(crate) counters: Counters,
}

/// A runtime, from any thread. It does not keep the runtime running.
///
/// ```
/// # use framebeat_tokio as tokio;
/// let runtime = tokio::runtime::Runtime::new()?;
/// let handle = runtime.handle().clone();
/// let task = std::thread::spawn(move || handle.spawn(async { 7 })).join().unwrap();
/// assert_eq!(runtime.block_on(task)?, 7);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

impl Handle {
    /// The runtime that is running the caller, or else the one entered last.
    ///
    /// # Panics
    ///
    /// If there is neither.
    #[track_caller]
    pub fn current() -> Self {
        match Self::try_current() {
            Ok(handle) => handle,
            Err(error) => panic!("{error}"),
        }
    }

    /// As [`current`](Self::current), with an error in place of the panic.
    ///
    /// # Errors
    ///
    /// If there is no current runtime, or the thread is ending.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        let current = context::with_current(Self::clone);
        let is_thread_ending = current.is_err();
        current.ok().flatten().ok_or(TryCurrentError { is_thread_ending })
    }

    /// Makes this the current runtime of this thread: for this crate, for libraries built on real
    /// tokio, and for framebeat's free functions.
    pub fn enter(&self) -> EnterGuard<'_> {
        if Reactor::try_current().is_err() {
            budget::prepare(self.reactor());
        }
        EnterGuard { _reactor: self.reactor().enter(), _entered: Entered::new(self) }
    }

    /// As [`spawn`](crate::spawn), on this runtime.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        task::spawn_on(self.clone(), None, future)
    }

    /// As [`spawn_blocking`](crate::task::spawn_blocking), on this runtime.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, work: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        task::spawn_blocking_on(self.clone(), work)
    }

    /// Polls `future` on this thread until it is ready. It runs no tasks, so those of a
    /// current-thread runtime need a [`Runtime::block_on`](super::Runtime::block_on) elsewhere.
    ///
    /// # Panics
    ///
    /// If `future` does, and in async code outside [`block_in_place`](task::block_in_place).
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.block_on_with(None, future)
    }

    /// The code behind this is compiled once, and a large future is not copied down the stack.
    #[track_caller]
    pub(super) fn block_on_with<F: Future>(
        &self,
        scheduler: Option<&CurrentThread>,
        future: F,
    ) -> F::Output {
        let _entered = self.enter();
        let (mut future, mut output) = (Box::pin(future), None);
        let main = poll_fn(|cx| future.as_mut().poll(cx).map(|ready| output = Some(ready)));
        self.drive(scheduler, pin!(main));
        output.expect("`drive` returns when the future is ready")
    }

    #[track_caller]
    fn drive(&self, scheduler: Option<&CurrentThread>, main: Main<'_>) {
        if MODE.get() != Mode::Sync {
            // Everywhere but on a frame thread, this panics with the message that programs know.
            budget::in_reactor(self.reactor(), || {});
            panic!("Cannot start a runtime from within a runtime: use `.await` in a task");
        }
        budget::prepare(self.reactor());
        let mode = if scheduler.is_some() { Mode::Confined } else { Mode::Shared };
        let _mode = context::set(&MODE, mode);
        match scheduler {
            Some(scheduler) => scheduler.block_on(self, main),
            None => self.as_async_code(main),
        }
    }

    /// Blocks on `future` as real tokio's async code, which its `block_in_place` can step out of.
    #[track_caller]
    pub(super) fn as_async_code<F: Future>(&self, future: F) -> F::Output {
        let Some(shell) = self.0.shell.get() else { return self.reactor().block_on(future) };
        shell.block_on(async {
            let _entered = self.reactor().enter();
            future.await
        })
    }

    /// Which kind of runtime it is.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        if self.0.is_multi_thread {
            RuntimeFlavor::MultiThread
        } else {
            RuntimeFlavor::CurrentThread
        }
    }

    /// What tells it from the process's other runtimes.
    #[inline]
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// The [name](super::Builder::name) that it was given.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Its counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.clone())
    }

    /// The executor that runs its tasks. tokio has no such call.
    #[inline]
    pub fn executor(&self) -> &framebeat::Handle {
        &self.0.executor
    }

    /// The real tokio runtime behind it, for a library that asks for a handle of tokio's. What is
    /// spawned there runs on the reactor. tokio has no such call.
    pub fn reactor(&self) -> &real_tokio::runtime::Handle {
        self.0.reactor.wait()
    }

    /// Starts frames at `rate` a second, or changes their rate, so that tasks can await
    /// [`next_frame`](framebeat::next_frame) and game time. tokio has no such call.
    ///
    /// The frames run on a thread of the runtime's, which helps the workers with tasks.
    ///
    /// # Errors
    ///
    /// If `rate` is not from 0.001 to 1,000,000; in a current-thread runtime, whose tasks must not
    /// run on a second thread; and in a [`FrameRuntime`](super::FrameRuntime), whose frames are the
    /// program's to run.
    pub fn start_frames(&self, rate: f64) -> io::Result<()> {
        let Some(orders) = self.0.orders.as_ref().filter(|_| self.0.is_multi_thread) else {
            let cause = "`start_frames` needs a multi-thread `Runtime`, such as that of \
                         `#[tokio::test(flavor = \"multi_thread\")]`; \
                         to run frames on your own thread, use `FrameRuntime::drive`";
            return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
        };
        if !(0.001..=1_000_000.0).contains(&rate) {
            let cause = format!("{rate} is not from 0.001 to 1000000 frames per second");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        orders.give(Order::RunFrames(rate));
        Ok(())
    }

    /// Stops the frames of [`start_frames`](Self::start_frames) soon. Tasks that wait for one go on
    /// waiting. tokio has no such call.
    pub fn stop_frames(&self) {
        self.0.orders.iter().for_each(|orders| orders.give(Order::Rest));
    }

    #[inline]
    pub(crate) fn is_shut_down(&self) -> bool {
        self.0.is_shut_down.load(Ordering::Acquire)
    }

    /// Starts the shutdown. From now on no task is polled.
    pub(super) fn give_up(&self) {
        self.0.is_shut_down.store(true, Ordering::Release);
        self.0.crew.disband();
        self.0.orders.iter().for_each(|orders| orders.give(Order::ShutDown));
    }

    /// Sleeps that outlive their runtime are woken, and then panic rather than hang.
    pub(super) fn wake_sleepers(&self) {
        self.0.clock.iter().for_each(|clock| clock.wake_all());
    }
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("id", &self.id())
            .field("flavor", &self.runtime_flavor())
            .finish_non_exhaustive()
    }
}

/// Keeps a runtime current. It comes from [`Handle::enter`].
///
/// Dropping one while a younger one is alive on the thread panics.
#[derive(Debug)]
#[must_use = "the runtime is left again when the guard is dropped"]
pub struct EnterGuard<'a> {
    _entered: Entered,
    _reactor: real_tokio::runtime::EnterGuard<'a>,
}

/// Why [`Handle::try_current`] found no runtime.
#[derive(Debug)]
pub struct TryCurrentError {
    is_thread_ending: bool,
}

impl TryCurrentError {
    /// Whether no runtime is current.
    pub fn is_missing_context(&self) -> bool {
        !self.is_thread_ending
    }

    /// Whether the thread is ending, and can no longer tell.
    pub fn is_thread_local_destroyed(&self) -> bool {
        self.is_thread_ending
    }
}

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_thread_ending {
            "the runtime was asked for by a thread that is ending"
        } else {
            // Programs match on tokio's message.
            "there is no reactor running, must be called from the context of a Tokio 1.x runtime \
             (one of framebeat-tokio's: use its `block_on` or `Handle::enter`)"
        })
    }
}

impl std::error::Error for TryCurrentError {}

/// Names a runtime or a [`LocalSet`](task::LocalSet). No two in a process share one.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Id(NonZeroU64);

impl Id {
    pub(crate) fn next() -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(ISSUED.fetch_add(1, Ordering::Relaxed)))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

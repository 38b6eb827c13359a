//! The executor: building it, driving its frames and shutting it down.

mod builder;
mod deterministic;
mod engine;
mod frames;
mod hosted;
mod main_task;
mod manual_clock;
mod pacer;
mod report;
#[cfg(feature = "durable")]
mod resume;
mod rounds;
mod shutdown;
mod teardown;
mod worker;

use std::fmt;
use std::time::Duration;

use crate::affinity::PinError;
use crate::error::Error;
use crate::module::{Local, remove_state};
use crate::platform::{CAN_SLEEP, Instant};
use crate::task::{Handle, JoinHandle, TaskBuilder};

pub use builder::Builder;
pub(crate) use builder::{check_fixed_step, check_frame_rate};
use engine::Engine;
pub use manual_clock::set_manual_clock;
pub use report::{FrameReport, Overrun, Overruns, ShutdownReport, Unrun};
pub use worker::{Shift, Worker};

/// Runs tasks, frame by frame, on a world of type `W`.
///
/// The thread that builds it is its *frame thread*, which runs the tasks that are not `Send` and
/// helps with the rest. Drive it with [`run`](Self::run), or with [`tick`](Self::tick) from a loop
/// of your own. Dropping it shuts it down with no grace.
///
/// That joins its threads, and so waits for the destructors of their thread-locals. On Windows it
/// must not happen in such a destructor: [shut down](Self::shutdown) one that a thread-local holds.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::<u32>::builder().frame_rate(240.0).build()?;
/// let score = exec.world();
/// let mut points = 0;
/// exec.run(&mut points, async move {
///     for _ in 0..3 {
///         next_frame().await;
///         score.with(|score| *score += 10);
///     }
/// });
/// assert_eq!(points, 30);
/// # Ok::<(), framebeat::Error>(())
/// ```
///
/// It stays on its thread; use a [`Handle`] from others.
///
/// ```compile_fail,E0277
/// let exec = framebeat::Executor::new();
/// std::thread::spawn(move || drop(exec));
/// ```
///
/// ```compile_fail,E0277
/// let exec = framebeat::Executor::new();
/// std::thread::scope(|threads| drop(threads.spawn(|| exec.handle())));
/// ```
pub struct Executor<W: 'static = ()> {
    engine: Engine,
    world: Local<W>,
}

impl Executor<()> {
    /// An executor with no world and the default settings.
    ///
    /// # Panics
    ///
    /// If the system refuses a thread. [`Builder::build`] returns that as an error.
    #[track_caller]
    pub fn new() -> Self {
        Self::builder().build().expect("the executor could not be built")
    }

    /// Runs tasks until `future` is ready, and returns its output. No frames pass, so a wait for a
    /// frame or for game time does not end.
    ///
    /// # Panics
    ///
    /// If `future` does, inside a task, after shutdown, and in a browser if it would have to wait.
    #[track_caller]
    pub fn block_on<F: IntoFuture>(&mut self, future: F) -> F::Output {
        self.drive("block_on", &mut (), |engine| engine.block_on(future.into_future()))
            .expect("`block_on` was called after shutdown; build a new executor")
    }
}

impl Default for Executor<()> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W: 'static> Executor<W> {
    /// The settings of a new executor.
    pub fn builder() -> Builder<W> {
        Builder::default()
    }

    fn from_engine(engine: Engine) -> Self {
        Self { world: Local::world(engine.handle.clone()), engine }
    }

    #[track_caller]
    fn drive<R>(&mut self, what: &str, world: &mut W, body: impl FnOnce(&mut Engine) -> R) -> R {
        engine::refuse_in_task(what);
        self.world.lend(world, || self.engine.enter(body))
    }

    /// Runs one frame of length `dt`, for a host that has a loop of its own.
    ///
    /// It catches up on new tasks, runs the five [phases](crate::Phase), and then gives yielded and
    /// background tasks that need this thread their [budget](Builder::spare_budget). After shutdown
    /// it does nothing.
    ///
    /// # Panics
    ///
    /// Inside a task, and between [`begin_frame`](Self::begin_frame) and its `end_frame`.
    #[track_caller]
    pub fn tick(&mut self, world: &mut W, dt: Duration) -> FrameReport {
        self.engine.refuse_in_frame("tick");
        self.drive("tick", world, |engine| engine.tick(dt, None))
    }

    /// Runs frames at the [frame rate](Builder::frame_rate) until `main` ends, and returns its
    /// output. Returns `None` if the executor is shut down or fails first.
    ///
    /// `main` may borrow, need not be `Send`, and is exempt from pauses. Other tasks stay alive
    /// when it ends: call [`shutdown`](Self::shutdown) to let them clean up. Between frames this thread helps with background work, and sleeps.
    ///
    /// # Panics
    ///
    /// If `main` does, where [`tick`](Self::tick) does, and in a browser.
    #[track_caller]
    pub fn run<F: IntoFuture>(&mut self, world: &mut W, main: F) -> Option<F::Output> {
        if !CAN_SLEEP {
            panic!(
                "`run` sleeps between frames, and this platform has no threads that can; \
                 call `tick` from `requestAnimationFrame`"
            );
        }
        self.engine.refuse_in_frame("run");
        self.drive("run", world, |engine| engine.run(main.into_future()))
    }

    /// Runs frames without sleeping until their lengths add up to exactly `total`, for tests. All
    /// but the last are one frame period long, or `max_delta` if that is less.
    ///
    /// The report is the sum of theirs.
    ///
    /// # Panics
    ///
    /// Where [`tick`](Self::tick) does.
    #[track_caller]
    pub fn advance(&mut self, world: &mut W, total: Duration) -> FrameReport {
        self.engine.refuse_in_frame("advance");
        self.drive("advance", world, |engine| engine.advance(total))
    }

    /// Runs the ready tasks that need this thread, without a frame, for event loops.
    ///
    /// It polls as often as there are such tasks, and goes on within the
    /// [budget](Builder::spare_budget) while more become ready.
    ///
    /// # Panics
    ///
    /// Inside a task.
    #[track_caller]
    pub fn pump(&mut self, world: &mut W) {
        self.drive("pump", world, Engine::pump);
    }

    /// When [`pump`](Self::pump) is next known to have work: now if a task that needs this thread is
    /// ready, else at the earliest wall timer. Wakes that cannot be foreseen reach the host through
    /// [`on_wake`](Builder::on_wake).
    pub fn next_wake(&self) -> Option<Instant> {
        self.engine.next_wake()
    }

    /// Shuts down, giving the tasks that listen up to `grace` to clean up.
    ///
    /// It lifts all pauses, tells those that [listen](Handle::shutdown_requested), and keeps
    /// ticking while any does. Then it drops every task. Until `grace` is over, it runs the module
    /// calls and blocking closures that have been handed over, and those that destructors start. The
    /// report names whatever it drops unrun.
    ///
    /// It waits for all destructors, however many. But a single poll or destructor that has not ended
    /// after `grace`, and has lasted a quarter of a second, is left behind and named in the report. A
    /// second call returns the same report.
    ///
    /// # Panics
    ///
    /// Inside a task.
    #[track_caller]
    pub fn shutdown(&mut self, world: &mut W, grace: Duration) -> ShutdownReport {
        engine::refuse_in_task("shutdown");
        self.world.lend(world, || self.engine.shut_down(grace))
    }

    /// Changes the [frame rate](Builder::frame_rate) for later calls. [`Handle::set_frame_rate`] does
    /// that during `run`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] if it is not from 0.001 to 1,000,000.
    pub fn set_frame_rate(&mut self, hz: f64) -> Result<(), Error> {
        self.engine.handle.set_frame_rate(hz)
    }

    /// The world, for tasks on this thread. They can use it while a call here has been lent it.
    pub fn world(&self) -> Local<W> {
        self.world
    }

    /// Makes `state` a module on this thread, for what the system allows on the main thread only.
    /// It is dropped at shutdown, in its turn among the modules.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let title = exec.main_module("window", String::new());
    /// let window = title.remote();
    /// let rename = exec.spawn(async move { window.call(|title| title.push_str("Paused")).await });
    /// exec.block_on(rename).unwrap().unwrap();
    /// assert_eq!(title.with(|title| title.clone()), "Paused");
    /// ```
    pub fn main_module<S: 'static>(&self, name: impl Into<String>, state: S) -> Local<S> {
        Local::on_frame_thread(&self.engine.handle, name.into(), state)
    }

    /// A way to reach this executor from any thread.
    pub fn handle(&self) -> Handle {
        self.engine.handle.clone()
    }

    /// For each worker, the core that it is pinned to, or why it is not. It is empty without
    /// [`Builder::pin_workers`].
    ///
    /// ```
    /// let exec = framebeat::Executor::<()>::builder().workers(2).pin_workers(true).build()?;
    /// assert_eq!(exec.worker_pins().len(), 2);
    /// for refusal in exec.worker_pins().iter().filter_map(|pin| pin.as_ref().err()) {
    ///     eprintln!("a worker runs unpinned: {refusal}");
    /// }
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn worker_pins(&self) -> &[Result<usize, PinError>] {
        &self.engine.worker_pins
    }

    /// As [`spawn`](crate::spawn), on this executor.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.engine.handle.spawn(future)
    }

    /// As [`spawn_local`](crate::spawn_local), on this executor.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.new_task().spawn_local(future)
    }

    /// As [`new_task`](crate::new_task), on this executor.
    #[track_caller]
    pub fn new_task(&self) -> TaskBuilder {
        self.engine.handle.new_task()
    }
}

impl<W: 'static> Drop for Executor<W> {
    fn drop(&mut self) {
        self.engine.shut_down(Duration::ZERO);
        remove_state(self.world.id);
    }
}

impl<W: 'static> fmt::Debug for Executor<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor")
            .field("state", &self.engine.handle.state())
            .field("workers", &self.engine.handle.workers())
            .finish_non_exhaustive()
    }
}

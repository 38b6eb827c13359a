//! An executor's settings, and their checks.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;
use crate::platform::{CAN_SLEEP, cores};
use crate::runtime::{IoDriver, PanicPolicy, Settings, ThreadKind};

use super::engine::{Engine, FrameHook, Timing};
use super::{Executor, FrameReport, Worker};

const MAX_THREADS: usize = 1024;
const FRAME_RATES: std::ops::RangeInclusive<f64> = 0.001..=1_000_000.0;
/// About what it costs to put a thread to sleep and wake it again.
const DEFAULT_SPIN: Duration = Duration::from_micros(50);

/// The settings of an [`Executor`]. It comes from [`Executor::builder`].
///
/// ```
/// use framebeat::prelude::*;
///
/// let exec = Executor::<()>::builder()
///     .workers(2)
///     .frame_rate(144.0)
///     .fixed_step(Duration::from_millis(10))
///     .build()?;
/// assert_eq!(exec.handle().workers(), 2);
/// # Ok::<(), framebeat::Error>(())
/// ```
#[must_use = "no executor exists until `build` is called"]
pub struct Builder<W = ()> {
    workers: usize,
    pin_workers: bool,
    profile: bool,
    has_chosen_spin: bool,
    timing: Timing,
    settings: Settings,
    on_frame: Option<FrameHook>,
    world: PhantomData<fn(&mut W)>,
}

impl<W> Default for Builder<W> {
    fn default() -> Self {
        let cores = cores();
        Self {
            workers: (cores - 1).min(MAX_THREADS),
            pin_workers: false,
            profile: false,
            has_chosen_spin: false,
            timing: Timing {
                frame_rate: 60.0,
                fixed_step: Duration::from_secs(1) / 60,
                max_delta: Duration::from_millis(250),
                spare_budget: Duration::from_millis(1),
                shutdown_grace: Duration::from_secs(1),
                profile_window: 600,
            },
            settings: Settings {
                chain_limit: 100_000,
                slice: Duration::from_micros(500),
                // On one core a spinning thread only keeps out the one that it waits for.
                spin: if cores > 1 { DEFAULT_SPIN } else { Duration::ZERO },
                spins_between_frames: true,
                max_spinners: cores.div_ceil(2),
                ready_workers: cores - 1,
                max_blocking_threads: 512,
                seed: None,
                exact_time: false,
                on_panic: PanicPolicy::default(),
                on_wake: None,
                on_thread_start: None,
                io_driver: None,
            },
            on_frame: None,
            world: PhantomData,
        }
    }
}

impl<W: 'static> Builder<W> {
    /// How many threads run `Send` tasks beside the frame thread: 0 to 1024. The default is one
    /// less than the number of cores.
    pub fn workers(mut self, count: usize) -> Self {
        self.workers = count;
        self
    }

    /// Whether each worker is pinned to a core of its own, among the process's
    /// [`allowed_cores`](crate::affinity::allowed_cores). The first of those is given out last, to
    /// leave it to the frame thread. The default is `false`.
    ///
    /// A worker that cannot be pinned runs unpinned; [`Executor::worker_pins`] tells which and why.
    pub fn pin_workers(mut self, pin: bool) -> Self {
        self.pin_workers = pin;
        self
    }

    /// Frames per second under `run` and `advance`: 0.001 to 1,000,000. The default is 60. Phases
    /// that take longer than one such period are reported as slow, also under `tick`.
    pub fn frame_rate(mut self, hz: f64) -> Self {
        self.timing.frame_rate = hz;
        self
    }

    /// The game time between two runs of [`Phase::Fixed`](crate::Phase::Fixed), above zero. The
    /// default is a sixtieth of a second.
    pub fn fixed_step(mut self, step: Duration) -> Self {
        self.timing.fixed_step = step;
        self
    }

    /// Whether game time follows the rules that make a game play the same at any frame rate. Turn it on
    /// in a new program. The default is `false`, because it changes when waits end.
    ///
    /// - Waits and tweens in a row carry their remainder, so a sequence ends when its lengths add up.
    /// - A [`tween`](crate::tween) shows its first value at once, and a stall does not swallow it.
    /// - Tasks can live on the [fixed clock](crate::TaskBuilder::on_fixed_clock).
    /// - In [`Phase::Fixed`](crate::Phase::Fixed), [`elapsed`](crate::Frame::elapsed) counts steps, and a
    ///   time scale changes how many steps run and not their length.
    /// - Noise in the `dt` of a vsynced host moves no fixed step from one frame to another.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::builder().exact_time(true).frame_rate(30.0).build()?;
    /// let volley = exec.spawn(async {
    ///     for _ in 0..100 {
    ///         wait(Duration::from_millis(40)).await;
    ///     }
    /// });
    /// exec.advance(&mut (), Duration::from_secs(4));
    /// assert!(volley.is_finished());
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn exact_time(mut self, on: bool) -> Self {
        self.settings.exact_time = on;
        self
    }

    /// The most game time that one frame adds, above zero. The rest is reported as
    /// [`dropped_time`](FrameReport::dropped_time). The default is 250 ms.
    pub fn max_delta(mut self, limit: Duration) -> Self {
        self.timing.max_delta = limit;
        self
    }

    /// How many steps one phase allows to long chains of wakes, before it stops waiting for them
    /// and reports [`Overrun::ChainCut`](crate::Overrun::ChainCut). Only steps that are more than
    /// eight wakes away from a waiter count. The default is 100,000.
    ///
    /// It also bounds a [fast-forward](crate::GroupHandle::fast_forward): to this many moments, and
    /// to sixteen times as many steps.
    pub fn chain_limit(mut self, steps: usize) -> Self {
        self.settings.chain_limit = steps.min(usize::MAX / 2);
        self
    }

    /// How long a tick goes on after its phases, for yielded and background tasks that need the
    /// frame thread. They get at least one poll. The default is 1 ms.
    pub fn spare_budget(mut self, budget: Duration) -> Self {
        self.timing.spare_budget = budget;
        self
    }

    /// How long a poll runs on from its first [`checkpoint`](crate::checkpoint) before one yields.
    /// The default is 500 µs.
    pub fn slice(mut self, length: Duration) -> Self {
        self.settings.slice = length;
        self
    }

    /// How long an idle thread looks for work before it sleeps. Less saves power, and more saves
    /// wake-ups. The default is 50 µs, about what a wake-up costs, or zero on a single core.
    pub fn idle_spin(mut self, length: Duration) -> Self {
        self.settings.spin = length.min(Duration::from_secs(1));
        (self.has_chosen_spin, self.settings.spins_between_frames) = (true, true);
        self
    }

    /// Has idle threads spin only during a frame's phases, unless [`idle_spin`](Self::idle_spin) is set.
    #[doc(hidden)]
    pub fn spin_only_in_frames(mut self) -> Self {
        self.settings.spins_between_frames = self.has_chosen_spin;
        self
    }

    /// Has the workers poll `driver`. It is for workers that run in [shifts](Worker::start_shift).
    #[doc(hidden)]
    pub fn io_driver(mut self, driver: Arc<dyn IoDriver>) -> Self {
        self.settings.io_driver = Some(driver);
        self
    }

    /// Whether workers wake up just before a frame needs them, when recent frames did. The default
    /// is `true`. It lets loops of a few microseconds gain from [`parallel`](crate::parallel), and
    /// costs each worker a spin of about 150 µs a frame, and up to 500 µs more on Windows; turn it
    /// off to save battery.
    ///
    /// On Linux it may call `sched_setaffinity`, so turn it off under a system-call filter that
    /// kills for that, such as systemd's `SystemCallFilter=~@resources`.
    pub fn keep_workers_ready(mut self, keep: bool) -> Self {
        self.settings.ready_workers = if keep { cores() - 1 } else { 0 };
        self
    }

    /// The grace period of the shutdown that `run` does after
    /// [`request_shutdown`](crate::Handle::request_shutdown). The default is 1 s. When `main` ends by
    /// itself, `run` shuts nothing down.
    pub fn shutdown_grace(mut self, grace: Duration) -> Self {
        self.timing.shutdown_grace = grace;
        self
    }

    /// The most threads that [`spawn_blocking`](crate::spawn_blocking) keeps: 1 to 1024. Further
    /// closures wait in turn. The default is 512.
    pub fn max_blocking_threads(mut self, count: usize) -> Self {
        self.settings.max_blocking_threads = count;
        self
    }

    /// Whether the [profiler](crate::profile) is on from the start. The default is `false`.
    /// [`Handle::set_profiling`](crate::Handle::set_profiling) switches it later.
    pub fn profile(mut self, on: bool) -> Self {
        self.profile = on;
        self
    }

    /// How many of the latest frames the profiler keeps: 1 to 100,000. The default is 600. It keeps
    /// fewer if a thread needs more than 65,536 records for them.
    pub fn profile_window(mut self, frames: usize) -> Self {
        self.timing.profile_window = frames;
        self
    }

    /// Makes the run repeatable: the same seed and inputs give the same order of polls, in every
    /// process. Other seeds give other legal orders.
    ///
    /// All tasks and blocking closures then run on the frame thread, whatever
    /// [`workers`](Self::workers) says; dedicated modules keep their threads. Wall time is the sum
    /// of the frames' `dt`s, and budgets are counted: a poll as 10 µs of the
    /// [`spare_budget`](Self::spare_budget), a checkpoint as 1 µs of the [`slice`](Self::slice).
    /// See [`replay`](crate::replay) for recording a run.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::builder().deterministic(7).build()?;
    /// exec.block_on(time::sleep(Duration::from_secs(3600))); // It returns at once.
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn deterministic(mut self, seed: u64) -> Self {
        self.settings.seed = Some(seed);
        self
    }

    /// What a panic in a task does to the executor. The default is to report it and go on.
    pub fn on_panic(mut self, policy: PanicPolicy) -> Self {
        self.settings.on_panic = policy;
        self
    }

    /// Calls `hook` on the frame thread after each frame. Under `run` it is how reports are seen.
    pub fn on_frame(mut self, hook: impl FnMut(&FrameReport) + 'static) -> Self {
        self.on_frame = Some(Box::new(hook));
        self
    }

    /// Calls `hook` when the host has the frame thread and a task needs it, so that an event loop
    /// can sleep until it should [`pump`](Executor::pump).
    ///
    /// It is called at most once between two calls that drive the executor, on whichever thread
    /// woke the task. It should do no more than wake the host's loop.
    pub fn on_wake(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.on_wake = Some(Box::new(hook));
        self
    }

    /// Calls `hook` on each thread that the executor starts, before that thread does anything else.
    /// Use it to set the thread's priority or quality-of-service class, or to register it with a
    /// profiler. [`std::thread::current`] has the thread's name.
    ///
    /// It is not called on threads that the program started itself: the frame thread, and those that
    /// [run a `Worker`](Worker::run). Several threads may be in it at once, and some start only when
    /// they are first needed. A panic in it is [reported](Self::on_panic) like a task's, and the thread
    /// then goes on to its work.
    ///
    /// It must not wait for the executor or for its other threads, because `build`, `module` and
    /// `shutdown` may be waiting for it. No executor is current in it.
    ///
    /// ```
    /// use framebeat::{Executor, ThreadKind};
    ///
    /// let exec = Executor::<()>::builder()
    ///     .on_thread_start(|kind| {
    ///         if kind == ThreadKind::Worker {
    ///             println!("{:?} is a worker", std::thread::current().name());
    ///         }
    ///     })
    ///     .build()?;
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn on_thread_start(mut self, hook: impl Fn(ThreadKind) + Send + Sync + 'static) -> Self {
        self.settings.on_thread_start = Some(Box::new(hook));
        self
    }

    /// Starts the workers, and makes this thread the frame thread.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] for a setting outside its range, and [`Error::Thread`] if the
    /// system refuses a thread.
    pub fn build(self) -> Result<Executor<W>, Error> {
        self.check()?;
        let (engine, workers) =
            Engine::new(self.worker_count(), self.settings, self.timing, self.on_frame);
        // Built first, so that an error stops the workers that did start.
        let mut executor = Executor::from_engine(engine);
        executor.handle().set_profiling(self.profile);
        executor.engine.start_workers(workers, self.pin_workers)?;
        Ok(executor)
    }

    /// As [`build`](Self::build), but hands the workers to the caller and starts no thread for
    /// them. It is for hosts that must make their own threads, or have some to lend.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] for a setting outside its range, and for
    /// [`pin_workers`](Self::pin_workers): pin the threads with [`affinity`](crate::affinity).
    pub fn build_without_threads(self) -> Result<(Executor<W>, Vec<Worker>), Error> {
        self.check()?;
        if self.pin_workers {
            let cause = "the workers have no threads to pin; use `affinity` on those that run them";
            return Err(Error::invalid("pin_workers", cause.to_owned()));
        }
        let (engine, parkers) =
            Engine::new(self.worker_count(), self.settings, self.timing, self.on_frame);
        let worker = |(seat, parker)| Worker::new(engine.core().clone(), seat, parker);
        let workers = (1..).zip(parkers).map(worker).collect();
        Ok((Executor::from_engine(engine), workers))
    }

    fn worker_count(&self) -> usize {
        if self.settings.is_seeded() { 0 } else { self.workers }
    }

    fn check(&self) -> Result<(), Error> {
        let require = |setting, is_valid: bool, rule: &str, value: &dyn fmt::Debug| {
            if is_valid {
                Ok(())
            } else {
                Err(Error::invalid(setting, format!("{value:?} is not {rule}")))
            }
        };
        let Timing { frame_rate, fixed_step, max_delta, .. } = self.timing;
        let (workers, blocking) = (self.workers, self.settings.max_blocking_threads);
        // WASI has no threads either, but its programs may name workers that they never start.
        require(
            "workers",
            CAN_SLEEP || workers == 0,
            "0, and this platform has no threads",
            &workers,
        )?;
        require("workers", workers <= MAX_THREADS, "from 0 to 1024", &workers)?;
        check_frame_rate(frame_rate)?;
        check_fixed_step(fixed_step)?;
        require("max_delta", !max_delta.is_zero(), "above zero", &max_delta)?;
        let window = self.timing.profile_window;
        require("profile_window", (1..=100_000).contains(&window), "from 1 to 100000", &window)?;
        let is_count = (1..=MAX_THREADS).contains(&blocking);
        require("max_blocking_threads", is_count, "from 1 to 1024", &blocking)
    }
}

pub(crate) fn check_fixed_step(step: Duration) -> Result<(), Error> {
    if step.is_zero() {
        return Err(Error::invalid("fixed_step", format!("{step:?} is not above zero")));
    }
    Ok(())
}

pub(crate) fn check_frame_rate(hz: f64) -> Result<(), Error> {
    if FRAME_RATES.contains(&hz) {
        return Ok(());
    }
    let cause = format!("{hz:?} is not from 0.001 to 1000000 frames per second");
    Err(Error::invalid("frame_rate", cause))
}

impl<W> fmt::Debug for Builder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("workers", &self.workers)
            .field("timing", &self.timing)
            .finish_non_exhaustive()
    }
}

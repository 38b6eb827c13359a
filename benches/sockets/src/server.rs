//! The runtimes that a server may run on, behind one face.

use std::ops::Range;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::harness::stats::Summary;
use crate::harness::{Rival, Target};

const TICK_RATE: u32 = 60;

pub const TOKIO: Rival = Rival::Peer("tokio");
/// At least 0.95 times tokio's rate, as a bound on the time that a request takes.
pub const TOKIOS_RATE: Target = Target::Within(TOKIO, 1.05);
pub const TOKIOS_COST: Target = Target::Within(TOKIO, 1.15);

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    CurrentThread,
    TwoThreads,
    /// On framebeat, one of the two is the frame thread, which runs tasks between frames.
    TwoWithFrames,
}

pub enum Server {
    Tokio(tokio::runtime::Runtime),
    Framebeat(framebeat_tokio::runtime::Runtime),
}

#[derive(Clone)]
pub enum Spawner {
    Tokio(tokio::runtime::Handle),
    Framebeat(framebeat_tokio::runtime::Handle),
    /// Its runtime runs frames, and those are the ticks.
    Frames(framebeat_tokio::runtime::Handle),
}

impl Server {
    pub fn tokio(flavour: Flavour) -> Self {
        let mut builder = match flavour {
            Flavour::CurrentThread => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        Self::Tokio(builder.worker_threads(2).enable_all().build().unwrap())
    }

    /// The workers poll for I/O.
    pub fn framebeat(flavour: Flavour) -> Self {
        Self::with_reactor_threads(flavour, 0)
    }

    /// A reactor thread polls for I/O.
    pub fn reactor(flavour: Flavour) -> Self {
        Self::with_reactor_threads(flavour, 1)
    }

    fn with_reactor_threads(flavour: Flavour, count: usize) -> Self {
        let mut builder = match flavour {
            Flavour::CurrentThread => framebeat_tokio::runtime::Builder::new_current_thread(),
            _ => framebeat_tokio::runtime::Builder::new_multi_thread(),
        };
        let workers = if flavour == Flavour::TwoWithFrames { 1 } else { 2 };
        builder.worker_threads(workers).reactor_threads(count).enable_all();
        Self::Framebeat(builder.build().unwrap())
    }

    pub fn spawner(&self) -> Spawner {
        match self {
            Self::Tokio(runtime) => Spawner::Tokio(runtime.handle().clone()),
            Self::Framebeat(runtime) => Spawner::Framebeat(runtime.handle().clone()),
        }
    }

    /// Starts frames on framebeat. tokio has none, and goes on ticking by an interval.
    pub fn spawner_with_frames(&self) -> Spawner {
        let Self::Framebeat(runtime) = self else { return self.spawner() };
        runtime.handle().start_frames(TICK_RATE.into()).unwrap();
        Spawner::Frames(runtime.handle().clone())
    }

    /// Runs the server's tasks while `clients` runs on a thread of its own.
    pub fn serve<R: Send>(&self, clients: impl FnOnce() -> R + Send) -> R {
        let (running, ended) = tokio::sync::oneshot::channel::<()>();
        std::thread::scope(|threads| {
            let clients = threads.spawn(move || {
                let _running = running;
                clients()
            });
            let _ = match self {
                Self::Tokio(runtime) => runtime.block_on(ended),
                Self::Framebeat(runtime) => runtime.block_on(ended),
            };
            clients.join().unwrap()
        })
    }
}

impl Spawner {
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        match self {
            Self::Tokio(handle) => drop(handle.spawn(task)),
            Self::Framebeat(handle) | Self::Frames(handle) => drop(handle.spawn(task)),
        }
    }

    /// Beside frames, the task and those that it spawns are in `Low`.
    pub fn spawn_background(&self, task: impl Future<Output = ()> + Send + 'static) {
        let Self::Frames(handle) = self else { return self.spawn(task) };
        let _entered = handle.enter();
        let low = framebeat::new_task().priority(framebeat::Priority::Low);
        framebeat_tokio::task::spawn_with(low, task);
    }

    /// Calls `work` [`TICK_RATE`] times a second.
    pub fn spawn_ticks(&self, work: impl Fn() + Send + 'static) -> Ticks {
        let (period, (note, starts)) = (Duration::from_secs(1) / TICK_RATE, mpsc::channel());
        let tick = move || {
            let _ = note.send(Instant::now());
            work();
        };
        match self {
            Self::Tokio(_) => self.spawn(async move {
                let mut ticks = tokio::time::interval(period);
                loop {
                    ticks.tick().await;
                    tick();
                }
            }),
            Self::Framebeat(_) => self.spawn(async move {
                let mut ticks = framebeat_tokio::time::interval(period);
                loop {
                    ticks.tick().await;
                    tick();
                }
            }),
            Self::Frames(_) => self.spawn(async move {
                loop {
                    framebeat::next_frame().await;
                    tick();
                }
            }),
        }
        Ticks(starts)
    }
}

/// When a server's ticks began.
pub struct Ticks(mpsc::Receiver<Instant>);

impl Ticks {
    /// By how many microseconds the ticks in `span` lag an even beat laid through the most punctual.
    pub fn errors(self, span: Range<Instant>) -> Summary {
        let starts = self.0.try_iter().filter(|start| span.contains(start));
        let lags = Vec::from_iter(starts.enumerate().map(|(index, start)| {
            (start - span.start).as_secs_f64() - index as f64 / f64::from(TICK_RATE)
        }));
        let least = lags.iter().copied().fold(f64::INFINITY, f64::min);
        Summary::of(lags.iter().map(|lag| (lag - least) * 1e6))
    }
}

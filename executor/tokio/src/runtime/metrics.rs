//! Counting what a runtime does.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use super::Handle;

/// A runtime's counters. They are read one at a time while it runs, so two may disagree.
///
/// ```
/// # use framebeat_tokio as tokio;
/// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
/// runtime.spawn(std::future::pending::<()>());
/// assert_eq!(runtime.metrics().num_alive_tasks(), 1);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RuntimeMetrics(pub(super) Handle);

impl RuntimeMetrics {
    /// How many workers there are: 1 in a current-thread runtime.
    pub fn num_workers(&self) -> usize {
        self.0.0.counters.workers()
    }

    /// How many tasks of [`spawn`](crate::spawn) and its like have yet to end. Blocking closures
    /// and local tasks do not count.
    pub fn num_alive_tasks(&self) -> usize {
        self.0.0.counters.alive.0.load(Relaxed)
    }

    /// How many tasks were spawned or woken outside the workers, and have yet to be taken by one.
    pub fn global_queue_depth(&self) -> usize {
        self.0.executor().incoming_tasks()
    }

    /// How long a worker has not been idle.
    ///
    /// # Panics
    ///
    /// If there is no such worker.
    #[track_caller]
    pub fn worker_total_busy_duration(&self, worker: usize) -> Duration {
        Duration::from_nanos(self.of(worker).busy_nanos.load(Relaxed))
    }

    /// How often a worker has gone idle.
    ///
    /// # Panics
    ///
    /// If there is no such worker.
    #[track_caller]
    pub fn worker_park_count(&self, worker: usize) -> u64 {
        self.worker_park_unpark_count(worker).div_ceil(2)
    }

    /// How often a worker has gone idle or gone back to work. It is odd while the worker is idle.
    ///
    /// # Panics
    ///
    /// If there is no such worker.
    #[track_caller]
    pub fn worker_park_unpark_count(&self, worker: usize) -> u64 {
        self.of(worker).changes.load(Relaxed)
    }

    #[track_caller]
    fn of(&self, worker: usize) -> &WorkerCounters {
        let workers = &self.0.0.counters.workers;
        assert!(worker < workers.len(), "there is no worker {worker} among {}", workers.len());
        &workers[worker].0
    }
}

/// On cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

#[derive(Default)]
struct WorkerCounters {
    busy_nanos: AtomicU64,
    changes: AtomicU64,
}

pub(crate) struct Counters {
    alive: Padded<AtomicUsize>,
    workers: Box<[Padded<WorkerCounters>]>,
}

impl Counters {
    pub(super) fn new(workers: usize) -> Self {
        Self {
            alive: Padded::default(),
            workers: (0..workers).map(|_| Padded::default()).collect(),
        }
    }

    pub(super) fn workers(&self) -> usize {
        self.workers.len()
    }

    pub(crate) fn task_starts(&self) {
        self.alive.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn task_ends(&self) {
        self.alive.0.fetch_sub(1, Relaxed);
    }

    pub(super) fn meter(&self, worker: usize) -> Meter<'_> {
        let counters = &self.workers[worker].0;
        Meter { counters, busy_since: Cell::new(Instant::now()), polls: Cell::new(0) }
    }
}

/// One thread's account of its time as a worker.
pub(super) struct Meter<'a> {
    counters: &'a WorkerCounters,
    busy_since: Cell<Instant>,
    polls: Cell<u32>,
}

impl Meter<'_> {
    /// A worker that never idles reads the clock once in this many polls.
    const POLLS_PER_READING: u32 = 64;

    pub(super) fn count_poll(&self) {
        self.polls.set((self.polls.get() + 1) % Self::POLLS_PER_READING);
        if self.polls.get() == 0 {
            self.publish();
        }
    }

    pub(super) fn park(&self) {
        self.publish();
        self.counters.changes.fetch_add(1, Relaxed);
    }

    pub(super) fn unpark(&self) {
        self.busy_since.set(Instant::now());
        self.counters.changes.fetch_add(1, Relaxed);
    }

    fn publish(&self) {
        let now = Instant::now();
        let busy = now - self.busy_since.replace(now);
        self.counters.busy_nanos.fetch_add(busy.as_nanos() as u64, Relaxed);
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.publish();
    }
}

//! Workers on threads that the host provides.
//!
//! A worker is a seat: a queue, a place among the sleepers and a parker. The [`Worker`] value is
//! the right to sit in it, so at most one thread sleeps there. A thread that gives the seat up
//! during a poll still ends that poll, and may push to the seat's queue, which has a lock.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::platform::{Parker, PreciseTimers, defer};
use crate::runtime::idle::Seat;
use crate::runtime::threads;
use crate::runtime::{Core, Role, ThreadContext, ThreadKind, running};
use crate::task::Handle;

/// A worker that has no thread. It comes from
/// [`Builder::build_without_threads`](crate::Builder::build_without_threads).
///
/// Any thread may [`run`](Self::run) it. While none does, other workers
/// take its work. It still counts as active, so if no worker has a thread, `tick` leaves yielded and
/// background `Send` tasks waiting. Shutdown waits a second or so for it to be dropped, and then
/// names it as stuck.
///
/// ```
/// use framebeat::prelude::*;
///
/// let (mut exec, workers) = Executor::<()>::builder().workers(2).build_without_threads()?;
/// std::thread::scope(|threads| {
///     for worker in workers {
///         threads.spawn(|| worker.run());
///     }
///     assert_eq!(exec.block_on(exec.spawn(async { 7 })).unwrap(), 7);
///     assert!(exec.shutdown(&mut (), Duration::ZERO).stuck.is_empty());
/// });
/// # Ok::<(), framebeat::Error>(())
/// ```
#[must_use = "a worker does nothing until a thread runs it"]
pub struct Worker {
    core: Arc<Core>,
    /// Among the seats, where the frame thread has the first.
    seat: usize,
    parker: Parker,
}

impl Worker {
    pub(super) fn new(core: Arc<Core>, seat: usize, parker: Parker) -> Self {
        Self { core, seat, parker }
    }

    /// Its place among the executor's workers, from 0.
    pub fn index(&self) -> usize {
        self.seat - 1
    }

    /// Works on this thread until the executor shuts down.
    pub fn run(self) {
        let shift = self.start_shift();
        shift.enter(|| threads::work(&shift.thread, shift.seat));
    }

    /// Binds the worker to this thread, for a loop of the caller's own.
    #[doc(hidden)]
    pub fn start_shift(self) -> Shift {
        let (core, seat) = (self.core.clone(), self.core.idle.seats()[self.seat].clone());
        let shift = Shift {
            thread: ThreadContext::new(core, Role::Worker(self.seat), seat, Parker::default()),
            seat: self.seat,
            worker: RefCell::new(None),
            stride: threads::Stride::default(),
            _precise: PreciseTimers::request(),
            _on_its_thread: PhantomData,
        };
        shift.resume(self);
        shift
    }

    /// A waker that ends a [`Shift::wait`] of this worker.
    #[doc(hidden)]
    pub fn waker(&self) -> Waker {
        struct Summons(Arc<Seat>);

        impl Wake for Summons {
            fn wake(self: Arc<Self>) {
                self.wake_by_ref();
            }

            fn wake_by_ref(self: &Arc<Self>) {
                self.0.summon(None);
            }
        }

        Arc::new(Summons(self.core.idle.seats()[self.seat].clone())).into()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.core.idle.seats()[self.seat].mark_exited();
        // A shutdown may be waiting for this.
        self.core.idle.frame_seat().unpark();
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("index", &self.index()).finish_non_exhaustive()
    }
}

/// One thread's spell as a [`Worker`]. Dropping it drops the worker, unless that was released.
///
/// To wait for news of your own as well as for work: [`run_next`](Self::run_next), check for the
/// news, then [`wait`](Self::wait). Whoever brings the news then uses [`Worker::waker`].
///
/// ```
/// use framebeat::prelude::*;
///
/// let (exec, mut workers) = Executor::<()>::builder().workers(1).build_without_threads()?;
/// let task = exec.spawn(async { std::thread::current().id() });
/// let shift = workers.remove(0).start_shift();
/// while shift.run_next() {}
/// assert!(task.is_finished());
/// let worker = shift.release().expect("the shift had its worker");
/// std::thread::spawn(|| worker.run());
/// # Ok::<(), framebeat::Error>(())
/// ```
pub struct Shift {
    /// It has the worker's parker for as long as `worker` is present.
    thread: ThreadContext,
    seat: usize,
    worker: RefCell<Option<Worker>>,
    stride: threads::Stride,
    _precise: PreciseTimers,
    _on_its_thread: PhantomData<*const ()>,
}

impl Shift {
    /// Runs the most urgent piece of work: a run of polls in one ring, a batch of steps or a share
    /// of a parallel call. Returns `false` if there is none, or the worker has been released.
    ///
    /// # Panics
    ///
    /// Inside a task that this shift is polling.
    #[track_caller]
    pub fn run_next(&self) -> bool {
        self.if_seated(|| threads::run_piece(&self.thread, self.seat, &self.stride))
            .unwrap_or(false)
    }

    /// Spins and sleeps until there is work, the [waker](Worker::waker) is used or the shift
    /// [is over](Self::is_over). Then it calls `on_waking`, and runs one piece of any work that it
    /// found. It may return early, and does nothing once the worker has been released.
    ///
    /// # Panics
    ///
    /// Inside a task that this shift is polling.
    #[track_caller]
    pub fn wait(&self, on_waking: impl FnOnce()) {
        self.if_seated(|| threads::await_work(&self.thread, self.seat, on_waking));
    }

    /// Polls the [I/O driver](crate::Builder::io_driver) now, unless another worker is doing so.
    ///
    /// # Panics
    ///
    /// Inside a task that this shift is polling.
    #[track_caller]
    pub fn poll_io(&self) {
        self.if_seated(|| threads::poll_io(&self.thread, self.seat));
    }

    #[track_caller]
    fn if_seated<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        assert!(
            !self.thread.poller.is_busy(),
            "a shift was driven from inside one of its own tasks; use `.await` there"
        );
        let outcome = self.has_worker().then(|| self.enter(body));
        if !self.has_worker() {
            self.enter(|| threads::settle(&self.thread));
        }
        outcome
    }

    fn has_worker(&self) -> bool {
        self.worker.borrow().is_some()
    }

    /// Whether any `Send` work is queued in the executor.
    pub fn has_work(&self) -> bool {
        threads::has_shared_work(&self.thread)
    }

    /// Whether the executor is shutting its workers down, or the worker has been released.
    pub fn is_over(&self) -> bool {
        !self.has_worker() || self.thread.seat.is_dismissed()
    }

    /// Calls `body` as the worker, so that the tasks it spawns and wakes join the worker's queue.
    ///
    /// Turns are cheaper in here, because the shift keeps some work to itself from one to the next.
    /// So `body` must not block between them, other than in [`wait`](Self::wait): a frame or a task
    /// that has yielded would wait for it.
    pub fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        let is_nested = running(|outer| outer.is_some_and(|outer| ptr::eq(outer, &self.thread)));
        let _leave = (!is_nested).then(|| defer(|| threads::settle(&self.thread)));
        self.thread.run(body)
    }

    /// Gives up the worker, so that another thread can have it. `None` if that has been done.
    ///
    /// A task may call this before it blocks. Its poll goes on here, and the worker's other tasks
    /// need not wait for it.
    pub fn release(&self) -> Option<Worker> {
        let worker = self.worker.take()?;
        if self.thread.poller.with_task(|task| task.is_none()) {
            threads::settle(&self.thread);
        }
        self.thread.seat.set_present(false);
        self.thread.parker.swap(&worker.parker);
        Some(worker)
    }

    /// Takes back the worker that [`release`](Self::release) gave up.
    ///
    /// # Panics
    ///
    /// If it is another worker.
    #[track_caller]
    pub fn resume(&self, worker: Worker) {
        assert!(
            Arc::ptr_eq(&worker.core.idle.seats()[worker.seat], &self.thread.seat),
            "a shift was resumed with another worker; use `Worker::start_shift` for that one"
        );
        self.thread.parker.swap(&worker.parker);
        self.thread.seat.set_present(true);
        self.worker.replace(Some(worker));
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        threads::settle(&self.thread);
        drop(self.release());
    }
}

impl fmt::Debug for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shift").field("worker", &self.worker).finish_non_exhaustive()
    }
}

impl Handle {
    /// Calls [`on_thread_start`](crate::Builder::on_thread_start), on a thread that has been started
    /// to run workers in [shifts](Worker::start_shift).
    #[doc(hidden)]
    pub fn announce_worker_thread(&self) {
        threads::announce_thread(self.core(), ThreadKind::Worker);
    }

    /// How many tasks have been spawned or woken by threads outside the executor, and have yet to
    /// be taken by one of its own. It grows while the workers cannot keep up.
    #[doc(hidden)]
    pub fn incoming_tasks(&self) -> usize {
        self.core().queues.arriving()
    }
}

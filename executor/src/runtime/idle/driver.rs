//! Taking turns at the host's I/O driver, which one worker at a time may poll.
//!
//! A worker that goes to sleep does so in the driver, if that is free. Otherwise it *waits*: it is
//! listed here, and parks as usual. The worker in the driver leaves it to run what it has woken, and
//! wakes nobody to take its place, because it is usually back within microseconds.
//!
//! # Why the driver is not forgotten
//!
//! That poll may be a long one, so one of the waiting workers is the *deputy*. It sleeps with a time
//! limit, and takes the driver if it then finds it free. While the driver is free and a worker
//! waits, there is a deputy, or some worker is still searching:
//!
//! - A worker starts to wait only while the driver is taken.
//! - The deputy resigns, so that an idle program has no wake-ups, only while the driver is taken.
//! - A worker that stops searching, or ends a look, calls [`Io::step_aside`]. That appoints a
//!   deputy and unparks it, if the driver is free and has none.
//!
//! All three happen under one lock.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

use crate::platform::{Mutex, defer, thread_slot};

/// A source of events that wakes tasks, and that workers poll in place of a thread of its own.
///
/// One worker at a time calls these, between polls. They must not drive or release that worker's
/// shift. A panic in them is reported like a task's.
pub trait IoDriver: Send + Sync {
    /// Wakes the tasks whose events have come, and goes on doing so until `until` is ready. It may
    /// block meanwhile, but must poll `until` first, and again whenever that wakes its waker.
    fn wait(&self, until: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>);

    /// Wakes the tasks whose events have come, without blocking.
    fn look(&self);
}

thread_slot! {
    /// The driver that this thread is in, and the worker that the thread is.
    static INSIDE: Cell<(*const Io, usize)> = Cell::new((ptr::null(), 0));
}

/// In place of a time, while a worker has the driver.
const TAKEN: u64 = u64::MAX;

pub(crate) struct Io {
    driver: Arc<dyn IoDriver>,
    /// When the last turn ended, or [`TAKEN`]. It is only a hint.
    free_since: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_taken: bool,
    /// The longest wait is first. That worker is the last to be roused, and so the best deputy.
    waiting: Vec<usize>,
    deputy: Option<usize>,
    /// Whether a turn has begun since a deputy last went to sleep.
    is_in_use: bool,
}

/// Where a worker is to sleep.
pub(crate) enum Bed<'a> {
    Driver(Turn<'a>),
    /// On its parker, for a limited time. Then it asks again.
    Deputy,
    Parker,
}

/// The right to poll the driver.
#[must_use = "the driver stays taken until `end` is called"]
pub(crate) struct Turn<'a> {
    io: &'a Io,
    worker: usize,
}

impl Io {
    pub(super) fn new(driver: Arc<dyn IoDriver>) -> Self {
        Self { driver, free_since: AtomicU64::new(0), state: Mutex::default() }
    }

    /// Since when nobody has polled the driver. `None` if a worker seems to be doing so.
    #[inline]
    pub(crate) fn free_since(&self) -> Option<u64> {
        Some(self.free_since.load(Relaxed)).filter(|&since| since != TAKEN)
    }

    /// Takes the driver for a look, if it is free.
    pub(crate) fn try_take(&self, worker: usize) -> Option<Turn<'_>> {
        self.take(&mut self.state.lock(), worker)
    }

    fn take(&self, state: &mut State, worker: usize) -> Option<Turn<'_>> {
        if std::mem::replace(&mut state.is_taken, true) {
            return None;
        }
        state.is_in_use = true;
        self.free_since.store(TAKEN, Relaxed);
        Some(Turn { io: self, worker })
    }

    /// Takes the driver if it is free. If not, the worker waits until [`Self::stop_waiting`].
    pub(crate) fn take_or_wait(&self, worker: usize) -> Bed<'_> {
        let mut state = self.state.lock();
        state.deputy.take_if(|deputy| *deputy == worker);
        if let Some(turn) = self.take(&mut state, worker) {
            return Bed::Driver(turn);
        }
        state.waiting.push(worker);
        if state.deputy.is_none() && std::mem::take(&mut state.is_in_use) {
            state.deputy = Some(worker);
            return Bed::Deputy;
        }
        Bed::Parker
    }

    /// A deputy stays one while it searches, since it looks at the driver meanwhile.
    pub(crate) fn stop_waiting(&self, worker: usize) {
        self.state.lock().waiting.retain(|&other| other != worker);
    }

    /// For a worker that may now be away for long. Returns a new deputy, which must be unparked.
    pub(super) fn step_aside(&self, worker: usize) -> Option<usize> {
        let mut state = self.state.lock();
        if state.deputy == Some(worker) {
            state.deputy = None;
        }
        if state.is_taken || state.deputy.is_some() {
            return None;
        }
        state.deputy = state.waiting.first().copied();
        state.deputy
    }

    /// A worker that would take the driver if it were unparked.
    pub(crate) fn first_waiting(&self) -> Option<usize> {
        self.state.lock().waiting.first().copied()
    }

    /// The worker that this thread is, if the thread is in this driver.
    pub(super) fn worker_inside(&self) -> Option<usize> {
        let (io, worker) = INSIDE.try_with(Cell::get).ok()?;
        ptr::eq(io, self).then_some(worker)
    }
}

impl Turn<'_> {
    pub(crate) fn poll(&self, body: impl FnOnce(&dyn IoDriver)) {
        let outer = INSIDE.with(|inside| inside.replace((self.io, self.worker)));
        let _restore = defer(|| INSIDE.with(|inside| inside.set(outer)));
        body(&*self.io.driver);
    }

    pub(crate) fn end(self, now: u64) {
        let mut state = self.io.state.lock();
        state.is_taken = false;
        self.io.free_since.store(now, Relaxed);
    }
}

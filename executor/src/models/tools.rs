//! What the models share.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use loom::sync::{Condvar, Mutex};

use crate::platform::{Thread, spawn_thread};
use crate::{Builder, Executor, Group};

/// Longer than any model runs, so that a shutdown never gives up on a thread.
pub(super) const ENDLESS_GRACE: Duration = Duration::from_secs(86_400);

/// Runs `model` in every interleaving with at most `preemptions`.
pub(super) fn check(preemptions: usize, model: impl Fn() + Copy + Send + Sync + 'static) {
    let mut loom = loom::model::Builder::new();
    loom.preemption_bound.get_or_insert(preemptions);
    loom.max_branches = 20_000;
    // The stack of loom's first thread is too small for an executor.
    loom.check(move || thread(model).join().unwrap());
}

/// Starts a thread that is not the executor's.
pub(super) fn thread(body: impl FnOnce() + Send + 'static) -> Thread {
    spawn_thread("model", body).unwrap()
}

/// Settings under which nothing depends on the clock.
pub(super) fn builder(workers: usize) -> Builder {
    let builder = Executor::builder().workers(workers).fixed_step(Duration::MAX);
    builder.spare_budget(Duration::ZERO).idle_spin(Duration::ZERO)
}

pub(super) fn executor(workers: usize) -> Executor {
    builder(workers).build().unwrap()
}

/// Runs `setup` in just one interleaving, which ends with the executor's threads asleep.
pub(super) fn settled<T>(setup: impl FnOnce() -> T) -> T {
    loom::stop_exploring();
    let made = setup();
    loom::thread::yield_now();
    loom::explore();
    made
}

pub(super) fn tick(exec: &mut Executor) {
    let report = exec.tick(&mut (), Duration::from_millis(16));
    assert!(report.panics.is_empty(), "{:?}", report.panics);
}

/// Ends a model that is not about shutdown, without multiplying its interleavings by shutdown's.
pub(super) fn finish(mut exec: Executor, others: impl IntoIterator<Item = Thread>) {
    loom::stop_exploring();
    others.into_iter().for_each(|other| other.join().unwrap());
    shut_down(&mut exec);
}

/// Also fails the model if an assertion inside a task has failed.
pub(super) fn shut_down(exec: &mut Executor) {
    let report = exec.shutdown(&mut (), ENDLESS_GRACE);
    assert!(report.panics.is_empty() && report.stuck.is_empty(), "{report:?}");
}

/// Three groups, each inside the last. Under loom, a cancel of the top one leaves the leaf to the
/// sweep, and with a task in the leaf they are a crowd.
pub(super) struct Level {
    pub(super) top: Group,
    pub(super) middle: Group,
    pub(super) leaf: Group,
}

impl Level {
    pub(super) fn new(exec: &Executor) -> Self {
        let _entered = exec.handle().enter();
        let top = Group::new();
        let middle = top.child();
        Self { leaf: middle.child(), middle, top }
    }
}

/// Opens once. One task can await that, and threads can block until then.
#[derive(Clone, Default)]
pub(super) struct Latch(Arc<(Mutex<LatchState>, Condvar)>);

#[derive(Default)]
struct LatchState {
    is_open: bool,
    waker: Option<Waker>,
}

impl Latch {
    pub(super) fn open(&self) {
        let (state, opened) = &*self.0;
        let mut state = state.lock().unwrap();
        state.is_open = true;
        let waker = state.waker.take();
        drop(state);
        opened.notify_all();
        waker.into_iter().for_each(Waker::wake);
    }

    pub(super) fn open_from_another_thread(&self) -> Thread {
        let latch = self.clone();
        thread(move || latch.open())
    }

    pub(super) fn opened(&self) -> impl Future<Output = ()> + Send + use<> {
        let latch = self.clone();
        poll_fn(move |cx| {
            let mut state = latch.0.0.lock().unwrap();
            if state.is_open {
                return Poll::Ready(());
            }
            state.waker = Some(cx.waker().clone());
            Poll::Pending
        })
    }

    /// A future that opens this latch when `first` has ended.
    pub(super) fn open_after<F: Future>(&self, first: F) -> impl Future<Output = ()> + use<F> {
        let latch = self.clone();
        async move {
            first.await;
            latch.open();
        }
    }

    /// A future that runs `inner` and never ends, and opens this latch when it is dropped.
    pub(super) fn open_on_drop<F: Future>(&self, inner: F) -> impl Future<Output = ()> + use<F> {
        let latch = self.clone();
        let guard = crate::platform::defer(move || latch.open());
        async move {
            let _guard = guard;
            inner.await;
            std::future::pending().await
        }
    }

    pub(super) fn block(&self) {
        let (state, opened) = &*self.0;
        let mut state = state.lock().unwrap();
        while !state.is_open {
            state = opened.wait(state).unwrap();
        }
    }
}

impl Wake for Latch {
    fn wake(self: Arc<Self>) {
        self.open();
    }
}

/// A count that orders nothing. Loom lets a read be stale unless the executor has ordered it.
#[derive(Clone, Default)]
pub(super) struct Tally(Arc<AtomicUsize>);

impl Tally {
    pub(super) fn add(&self) {
        self.0.store(self.get() + 1, Relaxed);
    }

    pub(super) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// The newest value, for when the ordering is in an atomic that loom cannot see.
    pub(super) fn newest(&self) -> usize {
        self.0.fetch_add(0, Relaxed)
    }

    /// A future that adds one when `first` has ended.
    pub(super) fn add_after<F: Future>(&self, first: F) -> impl Future<Output = ()> + use<F> {
        let tally = self.clone();
        async move {
            first.await;
            tally.add();
        }
    }

    /// A future that runs `inner`, and adds one when it is dropped, whether or not it was polled.
    pub(super) fn add_on_drop<F: Future>(&self, inner: F) -> impl Future<Output = ()> + use<F> {
        let tally = self.clone();
        let guard = crate::platform::defer(move || tally.add());
        async move {
            let _guard = guard;
            inner.await;
        }
    }
}

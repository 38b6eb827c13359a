//! Running the executor's one worker inside `block_on`.
//!
//! The future of `block_on` is no task. Its waker sets a flag and then uses the worker's waker. The
//! loop reads the flag after its last `run_next` and before it waits, as `Shift` asks,
//! so either it sees the flag or the wait ends at once. framebeat's `models::host` checks that.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use framebeat::__private::Shift;
use framebeat::Worker;
use real_tokio::sync::Mutex;
use real_tokio::task::coop::unconstrained;

use crate::budget;
use crate::context::{self, WORKER};
use crate::support::on_exit;

use super::metrics::Meter;
use super::threads::call;
use super::{Handle, reactor};

pub(super) type Main<'a> = Pin<&'a mut dyn Future<Output = ()>>;

pub(super) struct CurrentThread {
    /// Absent only while the holder of the lock is on shift.
    worker: Mutex<Option<Worker>>,
    worker_waker: Waker,
    event_interval: u32,
}

struct Doorbell {
    has_rung: AtomicBool,
    worker: Waker,
}

impl Wake for Doorbell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.has_rung.swap(true, Ordering::AcqRel) {
            self.worker.wake_by_ref();
        }
    }
}

impl CurrentThread {
    pub(super) fn new(worker: Worker, event_interval: u32) -> Self {
        Self { worker_waker: worker.waker(), worker: Mutex::new(Some(worker)), event_interval }
    }

    #[track_caller]
    pub(super) fn block_on(&self, handle: &Handle, mut future: Main<'_>) {
        // tokio is entered once for all polls, since a task may hold its `EnterGuard` across an await.
        handle.as_async_code(async {
            // Another thread may be running the tasks. Until it leaves, this one has only its future.
            let mut turn = pin!(unconstrained(self.worker.lock()));
            let race = poll_fn(|cx| match turn.as_mut().poll(cx) {
                Poll::Ready(seat) => Poll::Ready(Some(seat)),
                Poll::Pending => future.as_mut().poll(cx).map(|()| None),
            });
            let Some(mut seat) = race.await else { return };
            let shift = seat.take().expect("each shift puts the worker back").start_shift();
            let _put_back = on_exit(|| *seat = shift.release());
            let _marks = (context::set(&WORKER, Some(0)), context::collect_yields());
            self.drive(handle, &shift, future).await;
        });
    }

    /// Each poll of the result is one of `future`, which so gets tokio's own full budget.
    fn drive(&self, handle: &Handle, shift: &Shift, mut future: Main<'_>) -> impl Future {
        let worker = self.worker_waker.clone();
        let doorbell = Arc::new(Doorbell { has_rung: AtomicBool::new(false), worker });
        let waker = Waker::from(doorbell.clone());
        let meter = handle.0.counters.meter(0);
        poll_fn(move |cx| {
            shift.enter(|| {
                if future.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
                    return Poll::Ready(());
                }
                budget::unlimited(|| self.run_until_rung(handle, shift, &meter, &doorbell));
                cx.waker().wake_by_ref();
                Poll::Pending
            })
        })
    }

    fn run_until_rung(&self, handle: &Handle, shift: &Shift, meter: &Meter<'_>, bell: &Doorbell) {
        loop {
            let is_busy = (0..self.event_interval).all(|_| shift.run_next());
            let has_rung = || bell.has_rung.load(Ordering::Acquire);
            meter.count_poll();
            // As in tokio, a task that has yielded goes after those whose I/O is ready. A busy worker
            // looks for those by itself.
            if handle.0.reactor_threads == 0 && !is_busy && context::has_yielded() {
                shift.poll_io();
            }
            if !(context::wake_yielded() || is_busy || has_rung()) {
                idle(handle, shift, &self.worker_waker, meter, has_rung);
            }
            if bell.has_rung.swap(false, Ordering::AcqRel) {
                return;
            }
        }
    }
}

fn idle(
    handle: &Handle,
    shift: &Shift,
    worker: &Waker,
    meter: &Meter<'_>,
    has_rung: impl Fn() -> bool,
) {
    let hooks = &handle.0.threads.settings;
    call(&hooks.on_park);
    let has_news = || context::wake_yielded() || has_rung() || shift.has_work();
    let jump = |clock: &Arc<crate::time::Clock>| {
        clock.jump_to_next_timer(worker, &|| {
            reactor::catch_up(handle, shift);
            has_news()
        })
    };
    if has_news() || handle.0.clock.as_ref().is_some_and(jump) {
        return call(&hooks.on_unpark);
    }
    meter.park();
    shift.wait(|| {
        meter.unpark();
        call(&hooks.on_unpark);
    });
}

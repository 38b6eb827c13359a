//! The threads that run a multi-thread runtime's workers.
//!
//! A worker is in a thread's shift or in `vacant`. `block_in_place` puts it there, and takes it
//! back afterwards unless another thread has been quicker. A thread without a worker is a spare: it
//! waits for a vacancy, and ends if none comes.
//!
//! All of it is under one lock. Whoever adds a vacancy makes sure that there are as many spares as
//! vacancies, counting threads that have yet to start, so no worker is left without a thread
//! unless the limit on threads is reached. Then the next thread to become a spare takes it.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::{Condvar, Mutex, PoisonError};

use framebeat::__private::Shift;
use framebeat::Worker;

use crate::budget;
use crate::context::{self, MODE, Mode, WORKER};
use crate::support::{contain, lock, on_exit};

use super::Handle;
use super::threads::call;

thread_local! {
    /// The shift that this thread is in, with its runtime and its worker's index.
    static ON_SHIFT: RefCell<Option<(Rc<Shift>, Handle, usize)>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub(super) struct Crew {
    roster: Mutex<Roster>,
    changed: Condvar,
}

#[derive(Default)]
struct Roster {
    vacant: Vec<Worker>,
    spares: usize,
    threads: usize,
    is_disbanded: bool,
}

impl Crew {
    pub(super) fn start(handle: &Handle, workers: Vec<Worker>) -> io::Result<()> {
        workers.into_iter().try_for_each(|worker| Self::advertise(handle, worker))
    }

    /// Ends the spares. Threads on shift end when the executor shuts down.
    pub(super) fn disband(&self) {
        let mut roster = lock(&self.roster);
        roster.is_disbanded = true;
        roster.vacant.clear();
        self.changed.notify_all();
    }

    fn advertise(handle: &Handle, worker: Worker) -> io::Result<()> {
        let shared = &handle.0;
        let limit = shared.threads.settings.max_blocking.saturating_add(shared.counters.workers());
        let mut roster = lock(&shared.crew.roster);
        if roster.is_disbanded {
            return Ok(());
        }
        roster.vacant.push(worker);
        if roster.spares >= roster.vacant.len() || roster.threads >= limit {
            shared.crew.changed.notify_one();
            return Ok(());
        }
        roster.spares += 1;
        roster.threads += 1;
        drop(roster);
        let own = handle.clone();
        let body = move || {
            own.0.threads.run(&own, || {
                own.0.executor.announce_worker_thread();
                serve(&own);
            });
        };
        shared.threads.spawn("framebeat-worker", body).inspect_err(|_| {
            let mut roster = lock(&shared.crew.roster);
            roster.spares -= 1;
            roster.threads -= 1;
        })
    }

    fn take_back(&self, index: usize) -> Option<Worker> {
        let vacant = &mut lock(&self.roster).vacant;
        let place = vacant.iter().position(|worker| worker.index() == index)?;
        Some(vacant.swap_remove(place))
    }
}

/// The life of a thread that starts as a spare.
fn serve(handle: &Handle) {
    let (crew, keep_alive) = (&handle.0.crew, handle.0.threads.settings.keep_alive);
    let mut roster = lock(&crew.roster);
    loop {
        let has_no_news = |roster: &mut Roster| roster.vacant.is_empty() && !roster.is_disbanded;
        let waited = crew.changed.wait_timeout_while(roster, keep_alive, has_no_news);
        (roster, _) = waited.unwrap_or_else(PoisonError::into_inner);
        roster.spares -= 1;
        let Some(worker) = roster.vacant.pop() else {
            roster.threads -= 1;
            // The shutdown may have come before any thread took a worker, and destructors need I/O.
            let must_poll = roster.is_disbanded && handle.0.reactor_threads == 0;
            drop(roster);
            if must_poll {
                contain(|| handle.0.driver.serve_to_the_end());
            }
            return;
        };
        drop(roster);
        let is_executor_over = work(handle, worker);
        if is_executor_over && handle.0.reactor_threads == 0 {
            contain(|| handle.0.driver.serve_to_the_end());
        }
        roster = lock(&crew.roster);
        roster.spares += 1;
    }
}

/// Returns `true` if the executor has stopped the worker, and `false` if another thread has it now.
fn work(handle: &Handle, worker: Worker) -> bool {
    let (index, hooks) = (worker.index(), &handle.0.threads.settings);
    let shift = Rc::new(worker.start_shift());
    ON_SHIFT.set(Some((shift.clone(), handle.clone(), index)));
    let _leave = on_exit(|| ON_SHIFT.set(None));
    let _marks = (context::set(&MODE, Mode::Shared), context::set(&WORKER, Some(index)));
    let meter = handle.0.counters.meter(index);
    let turns = || {
        while !shift.is_over() {
            shift.enter(|| {
                while !shift.is_over() && shift.run_next() {
                    meter.count_poll();
                }
            });
            if !shift.is_over() {
                contain(|| call(&hooks.on_park));
                meter.park();
                shift.wait(|| {
                    meter.unpark();
                    contain(|| call(&hooks.on_unpark));
                });
            }
        }
    };
    // Tasks that were spawned on the executor itself have nothing to renew a budget.
    handle.as_async_code(async { budget::unlimited(turns) });
    shift.release().is_some()
}

/// Has another thread run this thread's worker, if it has one, during `body`.
pub(crate) fn lend_worker<R>(body: impl FnOnce() -> R) -> R {
    let on_shift = ON_SHIFT.try_with(|on_shift| on_shift.borrow().clone()).ok().flatten();
    let Some((shift, handle, index)) = on_shift else { return body() };
    let Some(worker) = shift.release() else { return body() };
    let _take_back = on_exit(|| {
        handle.0.crew.take_back(index).into_iter().for_each(|worker| shift.resume(worker))
    });
    // With no thread to be had the worker waits, and the other workers take its tasks.
    let _ = Crew::advertise(&handle, worker);
    body()
}

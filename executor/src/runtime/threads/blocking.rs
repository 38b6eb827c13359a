//! The threads that run blocking closures. They start on demand, and end when they have idled.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::platform::{HAS_THREADS, Instant, Mutex, Parker};
use crate::runtime::idle::Seat;
use crate::runtime::task::{Claim, TaskRef};
use crate::runtime::{Core, Role, ThreadContext};

use super::dispatch::poll_queued;
use super::start::start_thread;
use super::unrun::cancel_in_place;

const IDLE_LIFE: Duration = Duration::from_secs(10);

/// It is all under one lock, so a closure is never queued unseen while a thread goes idle.
#[derive(Default)]
pub(crate) struct BlockingPool(Mutex<Pool>);

#[derive(Default)]
struct Pool {
    queue: VecDeque<Claim>,
    threads: Vec<Arc<Seat>>,
    idle: Vec<Arc<Seat>>,
    is_closed: bool,
}

impl BlockingPool {
    /// # Panics
    ///
    /// If the system refuses a thread and there is no other to run the closure.
    pub(super) fn submit(&self, core: &Arc<Core>, claim: Claim) {
        let mut pool = self.0.lock();
        if pool.is_closed || !HAS_THREADS {
            drop(pool);
            return cancel_in_place(claim);
        }
        if let Some(idle) = pool.idle.pop() {
            idle.unpark();
        } else if pool.threads.len() < core.settings.max_blocking_threads {
            let parker = Parker::default();
            let seat = Seat::new("framebeat-blocking".into(), parker.unparker());
            match start_thread(core, Role::Blocking, (&seat, parker), serve) {
                Ok(()) => pool.threads.push(seat),
                Err(error) if pool.threads.is_empty() => {
                    drop(pool);
                    cancel_in_place(claim);
                    panic!("`spawn_blocking` has no thread to run on: {error}");
                }
                Err(_) => {}
            }
        }
        pool.queue.push_back(claim);
    }

    pub(crate) fn seats(&self) -> Vec<Arc<Seat>> {
        self.0.lock().threads.clone()
    }

    pub(super) fn visit(&self, mut visit: impl FnMut(&TaskRef)) {
        self.0.lock().queue.iter().for_each(|claim| visit(claim));
    }

    /// Cancels the closures that have not started, and returns the threads, which end when they can.
    /// A second call returns none.
    pub(crate) fn close(&self) -> Vec<Arc<Seat>> {
        let mut pool = self.0.lock();
        if std::mem::replace(&mut pool.is_closed, true) {
            return Vec::new();
        }
        let (queue, threads) = (std::mem::take(&mut pool.queue), pool.threads.clone());
        drop(pool);
        threads.iter().for_each(|seat| seat.unpark());
        queue.into_iter().for_each(cancel_in_place);
        threads
    }
}

fn serve(thread: &ThreadContext) {
    let is_other = |seat: &Arc<Seat>| !Arc::ptr_eq(seat, &thread.seat);
    let mut has_idled = false;
    loop {
        let mut pool = thread.core.blocking.0.lock();
        pool.idle.retain(is_other);
        if let Some(claim) = pool.queue.pop_front() {
            drop(pool);
            let woken = poll_queued(thread, claim);
            debug_assert!(woken.is_none(), "a closure is never pending");
            thread.recorder.rest();
            has_idled = false;
        } else if pool.is_closed || has_idled {
            return pool.threads.retain(is_other);
        } else {
            pool.idle.push(thread.seat.clone());
            drop(pool);
            has_idled = !thread.parker.park_until(Instant::now() + IDLE_LIFE);
        }
    }
}

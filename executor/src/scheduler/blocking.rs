//! The threads that run blocking closures. They start on demand, and end when they have idled.

use std::sync::Arc;
use std::time::Duration;

use crate::context::{Core, Role, Runnable, Seat, ThreadContext};
use crate::platform::{HAS_THREADS, Instant, Parker};

use super::poll::poll_queued;
use super::route::cancel_in_place;
use super::worker::start_thread;

const IDLE_LIFE: Duration = Duration::from_secs(10);

/// # Panics
///
/// If the system refuses a thread and there is no other to run the closure.
pub(super) fn submit(core: &Arc<Core>, runnable: Runnable) {
    let mut pool = core.blocking.lock();
    if pool.closed || !HAS_THREADS {
        drop(pool);
        return cancel_in_place(runnable);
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
                cancel_in_place(runnable);
                panic!("`spawn_blocking` has no thread to run on: {error}");
            }
            Err(_) => {}
        }
    }
    pool.queue.push_back(runnable);
}

fn serve(thread: &ThreadContext) {
    let is_other = |seat: &Arc<Seat>| !Arc::ptr_eq(seat, &thread.seat);
    let mut has_idled = false;
    loop {
        let mut pool = thread.core.blocking.lock();
        pool.idle.retain(is_other);
        if let Some(runnable) = pool.queue.pop_front() {
            drop(pool);
            // A closure never returns `Pending`, so there is nothing to queue again.
            poll_queued(thread, runnable);
            thread.recorder.rest();
            has_idled = false;
        } else if pool.closed || has_idled {
            return pool.threads.retain(is_other);
        } else {
            pool.idle.push(thread.seat.clone());
            drop(pool);
            has_idled = !thread.parker.park_until(Instant::now() + IDLE_LIFE);
        }
    }
}

/// Cancels the closures that have not started, and returns the threads, which end when they can.
pub(crate) fn close_blocking_pool(core: &Core) -> Vec<Arc<Seat>> {
    let mut pool = core.blocking.lock();
    pool.closed = true;
    let (queue, threads) = (std::mem::take(&mut pool.queue), pool.threads.clone());
    drop(pool);
    threads.iter().for_each(|seat| seat.unpark());
    queue.into_iter().for_each(cancel_in_place);
    threads
}

//! Deciding whether a task that has been spawned or woken is a step, and sending it to its queue.

use std::sync::Arc;

use crate::runtime::admission::update_latest_start;
use crate::runtime::observe::note_wake;
use crate::runtime::queue::{self, Ready};
use crate::runtime::task::{Claim, Place, TaskRef, Traits};
use crate::runtime::{Core, Lane, ThreadContext, running, thread_of};

pub(crate) fn wake(task: &TaskRef) {
    if let Some(claim) = task.claim() {
        running(|thread| route_wake(thread, claim));
    }
}

/// `running` is the context whose loop this thread is in, which may be another executor's.
#[inline]
pub(crate) fn route_wake(running: Option<&ThreadContext>, claim: Claim) {
    #[inline(never)]
    fn from_outside(core: *const Core, claim: Claim) {
        thread_of(core, |thread| route(thread, claim, false));
    }

    let core = Arc::as_ptr(claim.scope().core());
    match running {
        Some(thread) if Arc::as_ptr(&thread.core) == core => route(running, claim, false),
        _ => from_outside(core, claim),
    }
}

/// Queues a new task. `thread` is this thread's context in the task's executor.
pub(crate) fn submit(thread: Option<&ThreadContext>, claim: Claim) {
    route(thread, claim, true);
}

/// Queues a task that was spawned parked, and returns `false` if that has been done already.
pub(crate) fn unpark(task: &TaskRef) -> bool {
    let submit = |claim| thread_of(&**task.scope().core(), |thread| submit(thread, claim));
    task.unpark().map(submit).is_some()
}

#[inline(always)]
fn route(thread: Option<&ThreadContext>, claim: Claim, is_spawn: bool) {
    note_wake(thread.map_or_else(|| claim.scope().core(), |thread| &thread.core), &claim);
    let is_shared = claim.traits().place() == Place::Pool;
    let step = thread.filter(|_| claim.takes_steps()).and_then(|thread| {
        let step = if thread.stepper.is_in_step() {
            thread.stepper.follow_up()?
        } else if is_spawn && is_shared && is_host_side(thread) {
            // The next tick catches up on it. That finds local tasks in the mailbox instead.
            thread.stepper.start_chain()
        } else {
            return None;
        };
        thread.stepper.count_shared(is_shared);
        Some(step)
    });
    let ready = Ready::new(claim, step);
    enqueue(thread, ready.lane(), ready);
}

/// Whether this is the frame thread in its own right, and is not standing in for a worker.
pub(super) fn is_host_side(thread: &ThreadContext) -> bool {
    thread.is_frame_thread()
        && thread
            .poller
            .with_task(|task| task.is_none_or(|task| task.traits().place() != Place::Pool))
}

#[inline(always)]
pub(super) fn enqueue(thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    let pushed = match thread {
        Some(thread) => queue::push_plain(thread, lane, ready),
        None => Err(ready),
    };
    if let Err(ready) = pushed {
        enqueue_elsewhere(thread, lane, ready);
    }
}

#[inline(never)]
fn enqueue_elsewhere(thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    // Once it is pushed the task can end, and with it what it keeps alive.
    let owned;
    let core = match thread {
        Some(thread) => &thread.core,
        None => {
            owned = ready.task().scope().core().clone();
            &owned
        }
    };
    let traits = ready.task().traits();
    if traits.place() == Place::Blocking {
        return core.blocking.submit(core, ready.into_parts().0);
    }
    if traits.any(Traits::DEADLINE) {
        update_latest_start(core, ready.task());
    }
    queue::push(core, thread, lane, ready);
}

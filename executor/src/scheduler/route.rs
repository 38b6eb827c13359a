//! Choosing the queue and lane for a task that has been spawned or woken.

use std::sync::Arc;

use crate::context::{
    Core, Locked, Place, Ready, Runnable, TaskRef, ThreadContext, Traits, Work, running, thread_of,
};
use crate::platform::atomic::{Ordering, fence};
use crate::protocol::Lane;

use super::blocking;
use super::observe::note_wake;
use super::protect::latest_start;
use super::signal::{announce, rouse};

/// Steps this close to a waiter are never cut, and are not counted: one task may well spawn a
/// million others, and it takes a cycle to go on for ever.
const FREE_GENERATIONS: u8 = 8;

pub(super) fn wake(task: &TaskRef) {
    if let Some(runnable) = task.claim() {
        running(|thread| route_wake(thread, runnable));
    }
}

#[inline]
pub(super) fn route_wake(running: Option<&ThreadContext>, runnable: Runnable) {
    #[inline(never)]
    fn from_outside(core: *const Core, runnable: Runnable) {
        thread_of(core, |thread| route(thread, runnable, false));
    }

    let core = Arc::as_ptr(&runnable.header().scope.core);
    match running {
        Some(thread) if Arc::as_ptr(&thread.core) == core => route(running, runnable, false),
        _ => from_outside(core, runnable),
    }
}

/// Queues a task. `thread` is this thread's context in the task's executor.
#[inline(always)]
fn route(thread: Option<&ThreadContext>, runnable: Runnable, is_spawn: bool) {
    let task = runnable.header();
    note_wake(thread.map_or_else(|| &task.scope.core, |thread| &thread.core), &runnable);
    let generation = thread.and_then(|thread| {
        let generation = match thread.step.get() {
            _ if !task.takes_steps() => return None,
            Some(parent) => next_generation(&thread.core, parent)?,
            // The next tick catches up on it. It finds local tasks in the mailbox instead.
            None if is_spawn && task.traits.place() == Place::Pool && is_host_side(thread) => 0,
            None => return None,
        };
        thread.credit.spend(&thread.core.phase.steps);
        if task.traits.place() == Place::Pool {
            thread.shared_steps.set(thread.shared_steps.get().wrapping_add(1));
        }
        Some(generation)
    });
    let lane = if generation.is_some() { Lane::step(task.ring) } else { Lane::free(task.ring) };
    enqueue(thread, lane, Ready::new(runnable, generation.unwrap_or(0)));
}

/// Queues a new task.
pub(crate) fn submit(thread: Option<&ThreadContext>, runnable: Runnable) {
    route(thread, runnable, true);
}

/// Queues a task that was spawned parked, and returns `false` if that has been done already.
pub(crate) fn unpark(task: &TaskRef) -> bool {
    let submit = |runnable| thread_of(&*task.scope.core, |thread| submit(thread, runnable));
    task.unpark().map(submit).is_some()
}

/// Whether this is the frame thread in its own right, not standing in for a worker.
pub(super) fn is_host_side(thread: &ThreadContext) -> bool {
    thread.is_frame_thread()
        && thread.with_task(|task| task.is_none_or(|task| task.traits.place() != Place::Pool))
}

/// The generation of a step that one of generation `parent` causes, or `None` if the chain is cut.
#[inline]
pub(super) fn next_generation(core: &Core, parent: u8) -> Option<u8> {
    if parent < FREE_GENERATIONS {
        return Some(parent + 1);
    }
    let (chained, limit) = (&core.phase.chained, core.settings.chain_limit);
    let is_allowed =
        chained.load(Ordering::Relaxed) <= limit && chained.fetch_add(1, Ordering::Relaxed) < limit;
    is_allowed.then_some(parent)
}

#[inline(always)]
pub(super) fn enqueue(thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    if let Some(thread) = thread
        && let Some(queue) = thread.queue()
        && ready.runnable.header().traits.is_plain()
    {
        queue.lock().push(lane, Work::Task(ready));
        announce(&thread.core, lane);
    } else {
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
            owned = ready.runnable.header().scope.core.clone();
            &owned
        }
    };
    let traits = ready.runnable.header().traits;
    match traits.place() {
        Place::Pool if traits.any(Traits::DEADLINE) => {
            if push_unless_closed(core, core.deadline_queue().lock(), lane, ready) {
                announce(core, lane);
            }
        }
        Place::Pool => push_common(core, lane, ready.runnable),
        Place::FrameThread => push_to_frame_thread(core, thread, lane, ready),
        Place::Module => push_to_module(core, thread, lane, ready),
        Place::Blocking => blocking::submit(core, ready.runnable),
    }
}

/// Returns `false` if the queue is closed, and the task has been cancelled instead.
#[inline]
fn push_unless_closed(core: &Core, mut queue: Locked<'_>, lane: Lane, ready: Ready) -> bool {
    let task = ready.runnable.header();
    if queue.is_closed() {
        drop(queue);
        cancel_in_place(ready.runnable);
        return false;
    }
    if task.traits.any(Traits::DEADLINE) {
        queue.push_with_deadline(lane, latest_start(core, task), ready);
    } else {
        queue.push(lane, Work::Task(ready));
    }
    true
}

fn push_common(core: &Core, lane: Lane, runnable: Runnable) {
    match core.common[lane.index()].push(runnable) {
        Ok(()) => {
            fence(Ordering::SeqCst);
            announce(core, lane);
        }
        Err(closed) => cancel_in_place(closed.into_inner()),
    }
}

fn push_to_frame_thread(core: &Core, thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    let mut queue = core.frame_mailbox.queue.lock();
    if ready.runnable.header().traits.any(Traits::CALL) {
        keep_calls_in_order(&mut queue, thread, lane, &ready);
    }
    if push_unless_closed(core, queue, lane, ready) {
        rouse(core, core.sleepers.choose_for_mailbox());
    }
}

/// A call that is a step must not overtake earlier calls in its ring, so it makes them steps too.
fn keep_calls_in_order(
    queue: &mut Locked<'_>,
    thread: Option<&ThreadContext>,
    lane: Lane,
    call: &Ready,
) {
    let free = Lane::free(call.runnable.header().ring);
    if queue.mark_calls(free, lane == free)
        && let Some(thread) = thread.filter(|_| lane.is_step())
    {
        promote(thread, queue, free, |earlier| {
            earlier.generation = call.generation;
            earlier.runnable.header().traits.any(Traits::CALL)
        });
    }
}

/// Turns the chosen tasks of a free lane into steps.
pub(super) fn promote(
    thread: &ThreadContext,
    queue: &mut Locked<'_>,
    lane: Lane,
    choose: impl Fn(&mut Ready) -> bool,
) {
    queue.promote(lane, |ready| {
        choose(ready).then(|| thread.credit.spend(&thread.core.phase.steps)).is_some()
    });
}

fn push_to_module(core: &Core, thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    let mailbox = ready.runnable.header().module_mailbox();
    let mailbox = mailbox.expect("a module's task names its mailbox").clone();
    if push_unless_closed(core, mailbox.queue.lock(), lane, ready)
        && !thread.is_some_and(|thread| Arc::ptr_eq(&thread.seat, &mailbox.seat))
    {
        mailbox.seat.unpark();
    }
}

/// Ends a task that no queue will take, on this thread. See `Mailbox` for why that is sound.
pub(crate) fn cancel_in_place(runnable: Runnable) {
    runnable.cancel();
}

//! Putting work into the queue where it belongs, and waking a thread for it.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::platform::atomic::{Ordering, fence};
use crate::priority::Priority;
use crate::runtime::task::{Batch, Flags, Place, Traits};
use crate::runtime::{Core, Lane, Lanes, ThreadContext, idle, seam};

use super::fetch::import_to_frame_thread;
use super::run_queue::Locked;
use super::{Queues, Ready, Work, announce};

/// Pushes a plain task to this thread's own queue. Any other task comes back, and so does any task
/// on a thread that has no such queue.
#[inline(always)]
pub(crate) fn push_plain(thread: &ThreadContext, lane: Lane, ready: Ready) -> Result<(), Ready> {
    match thread.picker.queue() {
        Some(queue) if ready.task().traits().is_plain() => {
            queue.lock().push(lane, Work::Task(ready));
            announce(&thread.core, lane);
            Ok(())
        }
        _ => Err(ready),
    }
}

/// Queues any task but a blocking closure. `thread` is this thread's context in `core`.
pub(crate) fn push(core: &Core, thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    let ready = match thread {
        Some(thread) => push_plain(thread, lane, ready).err(),
        None => Some(ready),
    };
    let Some(ready) = ready else { return };
    let traits = ready.task().traits();
    match traits.place() {
        Place::Pool if traits.any(Traits::DEADLINE) => {
            if push_unless_closed(core.queues.with_deadline.lock(), lane, ready) {
                announce(core, lane);
            }
        }
        Place::Pool => push_common(core, lane, ready),
        Place::FrameThread => push_to_frame_thread(core, thread, lane, ready),
        Place::Module => push_to_module(thread, lane, ready),
        Place::Blocking => unreachable!("a blocking closure goes to the blocking pool"),
    }
}

/// Returns a task without a deadline to the head of its lane: in the queue of the thread at `index`
/// or, if the task is bound to the frame thread, in that thread's mailbox.
pub(crate) fn push_front(core: &Core, index: usize, lane: Lane, ready: Ready) {
    if ready.task().traits().place() == Place::Pool {
        core.queues.of_threads[index].lock().push_front(lane, Work::Task(ready));
        announce(core, lane);
    } else {
        core.queues.frame_mailbox.queue.lock().push_front(lane, Work::Task(ready));
    }
}

/// Queues [`Work::Sweep`] behind the background work that is waiting.
pub(crate) fn push_sweep(core: &Core, thread: Option<&ThreadContext>) {
    let (index, lane) = (thread.and_then(ThreadContext::index), Lane::free(Priority::Low));
    core.queues.of_threads[index.unwrap_or(Core::FRAME_THREAD)].lock().push(lane, Work::Sweep);
    announce(core, lane);
}

/// Returns `false` if the queue is closed, and the task has been cancelled instead.
#[inline]
fn push_unless_closed(mut queue: Locked<'_>, lane: Lane, ready: Ready) -> bool {
    if queue.is_closed() {
        drop(queue);
        seam::cancel_in_place(ready.into_parts().0);
        return false;
    }
    if ready.task().traits().any(Traits::DEADLINE) {
        queue.push_with_deadline(lane, ready.task().latest_start(), Work::Task(ready));
    } else {
        queue.push(lane, Work::Task(ready));
    }
    true
}

fn push_common(core: &Core, lane: Lane, ready: Ready) {
    debug_assert!(!lane.is_step(), "only a thread with a queue of its own causes steps");
    match core.queues.common[lane.index()].push(ready.into_parts().0) {
        Ok(()) => {
            fence(Ordering::SeqCst);
            announce(core, lane);
        }
        Err(closed) => seam::cancel_in_place(closed.into_inner()),
    }
}

fn push_to_frame_thread(core: &Core, thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    let mut queue = core.queues.frame_mailbox.queue.lock();
    if ready.task().traits().any(Traits::CALL) {
        keep_calls_in_order(&mut queue, thread, &ready);
    }
    if push_unless_closed(queue, lane, ready) {
        idle::rouse_for_mailbox(core);
    }
}

/// A call that is a step must not overtake earlier calls in its ring, so it makes them steps too.
fn keep_calls_in_order(queue: &mut Locked<'_>, thread: Option<&ThreadContext>, call: &Ready) {
    let free = Lane::free(call.task().ring());
    if queue.mark_calls(free, call.step().is_none())
        && let (Some(thread), Some(step)) = (thread, call.step())
    {
        queue.promote(free, |earlier| {
            earlier.task().traits().any(Traits::CALL).then(|| thread.stepper.beside(step))
        });
    }
}

fn push_to_module(thread: Option<&ThreadContext>, lane: Lane, ready: Ready) {
    let mailbox = ready.task().module_mailbox().expect("a module's task names its mailbox").clone();
    if push_unless_closed(mailbox.queue.lock(), lane, ready)
        && !thread.is_some_and(|thread| Arc::ptr_eq(&thread.seat, mailbox.seat()))
    {
        mailbox.seat().unpark();
    }
}

/// The frame thread queues a phase's batches with these, and then announces their lane.
impl Queues {
    /// Moves `batches` to the queue of the thread at `index` or, with none, to the frame thread's
    /// mailbox. The cost does not depend on how many they are.
    pub(crate) fn append(&self, index: Option<usize>, lane: Lane, batches: &mut VecDeque<Work>) {
        let queue = index.map_or(&self.frame_mailbox.queue, |index| &self.of_threads[index]);
        queue.lock().append(lane, batches);
    }

    /// Queues a sorted batch of tasks with deadlines, by the latest start of its first.
    pub(crate) fn push_sorted(&self, is_local: bool, lane: Lane, first: u64, batch: Arc<Batch>) {
        let queue = if is_local { &self.frame_mailbox.queue } else { &self.with_deadline };
        queue.lock().push_with_deadline(lane, first, Work::Batch(batch));
    }
}

/// Moves the tasks that are owed a step from free lanes, which the frame thread must not run and
/// the workers may be too busy for, to step lanes.
#[cold]
pub(crate) fn promote_owed(frame_thread: &ThreadContext) {
    let core = &frame_thread.core;
    for lane in Lanes::FREE_FRAME {
        if import_to_frame_thread(core, lane) {
            announce(core, lane);
        }
    }
    let pay = |ready: &Ready| {
        ready.task().flags().any(Flags::OWED).then(|| frame_thread.stepper.start_chain())
    };
    let shared = core.queues.shared().map(|queue| (queue, true));
    for (queue, is_shared) in shared.chain([(&core.queues.frame_mailbox.queue, false)]) {
        let mut locked = queue.lock();
        for lane in locked.occupied() & Lanes::FREE_FRAME {
            locked.promote(lane, pay);
        }
        let steps = locked.occupied() & Lanes::STEPS;
        drop(locked);
        steps.filter(|_| is_shared).for_each(|lane| announce(core, lane));
    }
}

//! Deciding whether a long poll should give up its thread.

use std::time::Duration;

use crate::context::{Flags, Marks, Slice, TaskRef, ThreadContext};
use crate::platform::{Instant, later};
use crate::protocol::{Lane, Lanes};

use super::admission::is_restricted;
use super::signal::{glance, withdraw_hint};

/// Reading the clock costs about 30 ns. Checkpoints that come faster than this share one read.
const READ_INTERVAL: Duration = Duration::from_micros(2);
/// The most checkpoints that share a read, which bounds the overrun when a loop slows down.
const MAX_STRIDE: u8 = 32;

#[inline]
pub(crate) fn should_yield(thread: &ThreadContext, task: &TaskRef) -> bool {
    let to_skip = thread.checkpoints_to_skip.get();
    if to_skip > 0 && thread.is_marked(Marks::SLICED) {
        thread.checkpoints_to_skip.set(to_skip - 1);
        return false;
    }
    look_around(thread, task)
}

#[cold]
fn look_around(thread: &ThreadContext, task: &TaskRef) -> bool {
    let is_step = thread.step.get().is_some();
    let lane = if is_step { Lane::step(task.ring) } else { Lane::free(task.ring) };
    is_slice_over(thread) || is_urgent_work_waiting(thread, lane) || is_called_away(thread, task)
}

/// In a deterministic run a checkpoint counts as a microsecond.
fn is_counted_slice_over(thread: &ThreadContext) -> bool {
    let passed = 1 + if thread.is_marked(Marks::SLICED) { thread.checkpoints.get() } else { 0 };
    thread.mark(Marks::SLICED);
    thread.checkpoints.set(passed);
    u128::from(passed) >= thread.core.settings.slice.as_micros()
}

fn is_slice_over(thread: &ThreadContext) -> bool {
    if thread.dice.is_some() {
        return is_counted_slice_over(thread);
    }
    let now = Instant::now();
    let slice = match thread.slice.get().filter(|_| thread.is_marked(Marks::SLICED)) {
        Some(slice) => {
            let is_fast = now - slice.last_read < READ_INTERVAL;
            let stride = if is_fast { (slice.stride * 2).min(MAX_STRIDE) } else { 1 };
            Slice { last_read: now, stride, ..slice }
        }
        // A slice starts at the poll's first checkpoint, so that other polls read no clock.
        None => {
            let end = later(now, thread.core.settings.slice);
            let end = thread.needed_at.get().map_or(end, |needed_at| end.min(needed_at));
            Slice { end, last_read: now, stride: 1 }
        }
    };
    thread.mark(Marks::SLICED);
    thread.slice.set(Some(slice));
    thread.checkpoints_to_skip.set(slice.stride - 1);
    now >= slice.end
}

pub(super) fn is_urgent_work_waiting(thread: &ThreadContext, lane: Lane) -> bool {
    let above = lane.above();
    let (core, reach) = (&thread.core, thread.picker.reach.get());
    let mail = thread.mailbox().map_or(Lanes::NONE, |mailbox| mailbox.queue.glance());
    if !(mail & reach.local & above).is_empty() {
        return true;
    }
    let hinted = core.notices.hints.get() & reach.shared & above;
    if hinted.is_empty() {
        return false;
    }
    let queued = glance(core);
    hinted.without(queued).for_each(|lane| withdraw_hint(core, lane));
    !(hinted & queued).is_empty()
}

/// Whether the task has been aborted or paused, or a phase waits for its next poll.
fn is_called_away(thread: &ThreadContext, task: &TaskRef) -> bool {
    task.flags().any(Flags::ABORTED | Flags::OWED)
        || (task.traits.can_pause() && is_restricted(task, thread, Flags::ATTENTION))
}

//! How long a thread may stay with work that is no step, and when a long poll should give it up.

use std::cell::Cell;
use std::time::Duration;

use crate::platform::{Instant, later, nanos};
use crate::runtime::group::{Restriction, restriction};
use crate::runtime::queue::is_urgent_work_waiting;
use crate::runtime::task::{Flags, Marks, TaskRef};
use crate::runtime::{Lane, ThreadContext};

/// Reading the clock costs about 30 ns. Checkpoints that come faster than this share one read.
const READ_INTERVAL: Duration = Duration::from_micros(2);
/// The most checkpoints that share a read, which bounds the overrun when a loop slows down.
const MAX_STRIDE: u8 = 32;

/// The progress of a poll that calls `checkpoint`.
#[derive(Clone, Copy)]
struct Slice {
    end: Instant,
    last_read: Instant,
    /// The clock is read at every `stride`th checkpoint.
    stride: u8,
}

/// One thread's part in admission.
#[derive(Default)]
pub(crate) struct Allowance {
    /// When the thread must be done with work that is not a step.
    needed_at: Cell<Option<Instant>>,
    /// For the frame thread between two paced frames: the whole length of that gap, in nanoseconds.
    pub(super) gap: Cell<u64>,
    /// For a worker that has turned away from a lane: the forecast's edition, and when it expires.
    pub(super) abstains_until: Cell<(u64, u64)>,
    /// How many oversized slices the frame thread has passed by, modulo 256.
    pub(super) passed_by: Cell<u8>,
    /// These three belong to the current poll if that is marked as sliced.
    slice: Cell<Option<Slice>>,
    checkpoints_to_skip: Cell<u8>,
    checkpoints: Cell<u64>,
}

impl Allowance {
    pub(crate) fn needed_at(&self) -> Option<Instant> {
        self.needed_at.get()
    }

    pub(crate) fn set_needed_at(&self, moment: Option<Instant>) {
        self.needed_at.set(moment);
    }

    /// The frame thread is between two paced frames until `end`.
    pub(crate) fn begin_gap(&self, now: Instant, end: Instant) {
        self.needed_at.set(Some(end));
        self.gap.set(nanos(end.saturating_duration_since(now)));
    }
}

#[inline]
pub(crate) fn should_yield(thread: &ThreadContext, task: &TaskRef) -> bool {
    let to_skip = thread.allowance.checkpoints_to_skip.get();
    if to_skip > 0 && thread.poller.is_marked(Marks::SLICED) {
        thread.allowance.checkpoints_to_skip.set(to_skip - 1);
        return false;
    }
    look_around(thread, task)
}

#[cold]
fn look_around(thread: &ThreadContext, task: &TaskRef) -> bool {
    let is_step = thread.stepper.is_in_step();
    let lane = if is_step { Lane::step(task.ring()) } else { Lane::free(task.ring()) };
    let goes_on = thread.poller.is_marked(Marks::SLICED);
    thread.poller.mark(Marks::SLICED);
    let is_over = if thread.picker.is_seeded() { is_counted_slice_over } else { is_slice_over };
    is_over(thread, goes_on) || is_urgent_work_waiting(thread, lane) || is_called_away(thread, task)
}

/// In a deterministic run a checkpoint counts as a microsecond.
fn is_counted_slice_over(thread: &ThreadContext, goes_on: bool) -> bool {
    let passed = 1 + if goes_on { thread.allowance.checkpoints.get() } else { 0 };
    thread.allowance.checkpoints.set(passed);
    u128::from(passed) >= thread.core.settings.slice.as_micros()
}

fn is_slice_over(thread: &ThreadContext, goes_on: bool) -> bool {
    let (allowance, now) = (&thread.allowance, thread.core.wall.read());
    let slice = match allowance.slice.get().filter(|_| goes_on) {
        Some(slice) => {
            let is_fast = now - slice.last_read < READ_INTERVAL;
            let stride = if is_fast { (slice.stride * 2).min(MAX_STRIDE) } else { 1 };
            Slice { last_read: now, stride, ..slice }
        }
        // A slice starts at the poll's first checkpoint, so that other polls read no clock.
        None => {
            let end = later(now, thread.core.settings.slice);
            let end = allowance.needed_at().map_or(end, |needed_at| end.min(needed_at));
            Slice { end, last_read: now, stride: 1 }
        }
    };
    allowance.slice.set(Some(slice));
    allowance.checkpoints_to_skip.set(slice.stride - 1);
    now >= slice.end
}

/// Whether the task or its item has been cancelled or paused, or a phase waits for its next poll.
fn is_called_away(thread: &ThreadContext, task: &TaskRef) -> bool {
    let flags = task.flags();
    let is_restricted = match restriction(&thread.core, task, flags) {
        Some(Restriction::Paused | Restriction::PausedInCrowd) => !flags.any(Flags::EXEMPT),
        other => other.is_some(),
    };
    flags.any(Flags::OWED | Flags::ITEM_ABORTED) || is_restricted
}

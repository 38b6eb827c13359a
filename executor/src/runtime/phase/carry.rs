//! What one wait for game time passes on to the next, within one poll.
//!
//! A timer fires in the first frame at or past its moment. If the task's next wait counted from that
//! frame, each would lose up to a frame. So it counts from the moment instead.

use std::cell::Cell;

use crate::runtime::Current;
use crate::runtime::task::{Marks, TaskId};

/// How many waits may end in one poll without waiting. A loop of very short ones, or one on a clock that
/// has run to its end, would otherwise hold the thread for good.
const MOST_AT_ONCE: u32 = 1 << 20;

#[derive(Clone, Copy, Default)]
struct Record {
    task: TaskId,
    moment: Option<u64>,
    /// A wait has counted from the moment, so the next to end is not one of the same `join`.
    is_used: bool,
    ended_at_once: u32,
}

/// It holds only during a poll that is marked as [`Marks::TIMED`], so no step has to clear it.
#[derive(Default)]
pub(super) struct Carry(Cell<Record>);

fn update<R>(current: Current<'_>, change: impl FnOnce(&mut Record) -> R) -> Option<R> {
    let (thread, task) = (current.thread?, current.task?.id());
    let cell = &thread.timetable.carry().0;
    let mut record = cell.get();
    if !thread.poller.is_marked(Marks::TIMED) || record.task != task {
        thread.poller.mark(Marks::TIMED);
        record = Record { task, ..Record::default() };
    }
    let result = change(&mut record);
    cell.set(record);
    Some(result)
}

/// Notes the moment at which a wait was due to end, or `None` if that was before this frame.
pub(crate) fn carry_on_from(current: Current<'_>, moment: Option<u64>) {
    update(current, |record| {
        let is_fresh = std::mem::take(&mut record.is_used) || moment.is_none();
        record.moment = if is_fresh { moment } else { moment.max(record.moment) };
    });
}

/// The moment from which a wait that begins now counts, if another has ended in this poll.
#[inline]
pub(crate) fn carried_moment(current: Current<'_>) -> Option<u64> {
    current.thread.filter(|thread| thread.poller.is_marked(Marks::TIMED))?;
    update(current, |record| {
        record.is_used = true;
        record.moment
    })?
}

/// Whether one more wait may end in this poll without waiting. If not, the frame reports a cut.
pub(crate) fn may_end_at_once(current: Current<'_>) -> bool {
    let is_over_limit = update(current, |record| {
        record.ended_at_once = record.ended_at_once.saturating_add(1);
        record.ended_at_once > MOST_AT_ONCE
    }) == Some(true);
    if is_over_limit {
        current.core().roster.note_cut();
    }
    !is_over_limit
}

//! The short way to a thread's next task, while that is simply the next in the same lane.

use crate::context::{Ready, RunQueue, Runnable, ThreadContext, Work};
use crate::platform::atomic::Ordering;
use crate::protocol::{Lane, Lanes};

use super::{RELIEF_INTERVAL, SHARE_INTERVAL};

pub(crate) struct Streak<'a> {
    thread: &'a ThreadContext,
    lane: Lane,
    queue: &'a RunQueue,
    deadlines: &'a RunQueue,
    /// The other lanes in reach: more urgent, less urgent, and those of the mailbox.
    above: Lanes,
    below: Lanes,
    local: Lanes,
}

impl<'a> Streak<'a> {
    /// `None` if the lane's tasks must be judged one by one, or are not this thread's to run.
    #[inline]
    pub(crate) fn new(thread: &'a ThreadContext, lane: Lane) -> Option<Self> {
        let reach = thread.picker.reach.get();
        let is_open = reach.shared.without(Lanes::BACKGROUND).has(lane) && !thread.is_in_gap.get();
        Some(Self {
            thread,
            lane,
            queue: thread.queue().filter(|_| is_open)?,
            deadlines: thread.core.deadline_queue(),
            above: reach.shared & lane.above(),
            below: reach.shared & lane.below(),
            local: reach.local,
        })
    }

    /// The next task with its generation and self-wakes, or `None` if it takes a full pick to say.
    /// `yielded` joins the back of the lane, unless the streak is over.
    #[inline(always)]
    pub(crate) fn next(&self, yielded: &mut Option<Runnable>) -> Option<(Runnable, u8, u8)> {
        let own = self.queue.glance();
        if self.has_rival(own) {
            return None;
        }
        if !own.has(self.lane) {
            return Some((yielded.take()?, 0, 0));
        }
        let mut queue = self.queue.lock();
        if let Some(runnable) = yielded.take() {
            // One in and one out under one lock: nothing new for an idle thread to hear of. Only
            // a step lane can have a batch at its front, and a yield never goes there.
            queue.push(self.lane, Work::Task(Ready::yielded(runnable)));
        }
        queue.pop_plain(self.lane)
    }

    /// Whether anything but the lane's next task has a claim on the thread. It counts the pick.
    #[inline(always)]
    fn has_rival(&self, own: Lanes) -> bool {
        let (thread, core, lane) = (self.thread, &self.thread.core, self.lane);
        let queued = own | core.notices.hints.get();
        let mail = thread.mailbox().map_or(Lanes::NONE, |mailbox| mailbox.queue.glance());
        let first_in_line = core.board.glance() | self.deadlines.glance();
        let rivals = (queued & self.above) | (mail & self.local) | (first_in_line & lane.only());
        if !rivals.is_empty() || thread.seat.is_summoned() {
            return true;
        }
        let picker = &thread.picker;
        if !lane.is_step() {
            let picks = picker.picks.get().wrapping_add(1);
            if picks.is_multiple_of(RELIEF_INTERVAL) || !core.common[lane.index()].is_empty() {
                return true;
            }
            picker.picks.set(picks);
            picker.newcomers.set(None);
        } else if core.notices.in_phases.load(Ordering::Relaxed) {
            return false;
        }
        if (queued & self.below).is_empty() {
            return false;
        }
        picker.passed_over.replace(picker.passed_over.get() + 1) >= SHARE_INTERVAL
    }
}

//! The short way to a thread's next task, while a full pick would simply go on in the same lane.

use crate::runtime::step::Step;
use crate::runtime::task::Claim;
use crate::runtime::{Lane, Lanes, ThreadContext};

use super::pick::{first_in_line, shares_nothing};
use super::{Ready, RunQueue, Work};

pub(crate) struct Streak<'a> {
    thread: &'a ThreadContext,
    lane: Lane,
    queue: &'a RunQueue,
    /// The other lanes of `Send` work in reach: the more urgent ones, and the less urgent.
    above: Lanes,
    below: Lanes,
    /// A task that has just yielded, and is to join the back of the lane.
    yielded: Option<Claim>,
}

impl<'a> Streak<'a> {
    /// `None` if the lane's tasks must be judged one by one, or are not this thread's to run.
    #[inline]
    pub(crate) fn new(thread: &'a ThreadContext, lane: Lane) -> Option<Self> {
        let (picker, reach) = (&thread.picker, thread.picker.reach().shared);
        let is_open = reach.without(Lanes::BACKGROUND).has(lane) && !picker.is_in_gap();
        let queue = picker.queue().filter(|_| is_open)?;
        let yielded = match picker.carried.take() {
            Some((own, ready)) if own == lane && ready.has_yielded() => Some(ready.into_parts().0),
            None => None,
            other => {
                picker.carried.set(other);
                return None;
            }
        };
        let (above, below) = (reach & lane.above(), reach & lane.below());
        Some(Self { thread, lane, queue, above, below, yielded })
    }

    /// The task that was polled last has yielded.
    #[inline(always)]
    pub(crate) fn take_back(&mut self, yielded: Claim) {
        self.yielded = Some(yielded);
    }

    /// The parts of the next task. `None`, which ends the streak, if it takes a full pick to say or
    /// the thread may not go on.
    #[inline(always)]
    pub(crate) fn next(&mut self, may_go_on: bool) -> Option<(Claim, Option<Step>, u8)> {
        let own = self.queue.glance();
        if !may_go_on || self.has_rival(own) {
            let yielded = self.yielded.take()?;
            self.thread.picker.carry(self.lane, Ready::yielded(yielded));
            return None;
        }
        if !own.has(self.lane) {
            return Some((self.yielded.take()?, None, 0));
        }
        let mut queue = self.queue.lock();
        if let Some(claim) = self.yielded.take() {
            // One task goes in and one comes out, so an idle thread has nothing new to hear of.
            // Of the lanes that a streak serves only step lanes hold batches, and no yield goes there.
            queue.push(self.lane, Work::Task(Ready::yielded(claim)));
        }
        queue.pop_plain(self.lane)
    }

    /// Whether anything but the lane's next task may be due this pick, which it counts.
    #[inline(always)]
    fn has_rival(&self, own: Lanes) -> bool {
        let (picker, core, lane) = (&self.thread.picker, &self.thread.core, self.lane);
        let queued = own | core.queues.notices.hints.get();
        let rivals = (queued & self.above) | picker.mail() | (first_in_line(core) & lane.only());
        if !rivals.is_empty() || self.thread.seat.is_summoned() {
            return true;
        }
        if !lane.is_step() {
            if !core.queues.common[lane.index()].is_empty() || !picker.count_unless_relief_is_due()
            {
                return true;
            }
            picker.newcomers.set(None);
        }
        !shares_nothing(core, lane) && !(queued & self.below).is_empty() && picker.is_share_due()
    }
}

/// A check for more urgent work than `lane`, which is cheap enough to follow every step of a batch.
#[inline(always)]
pub(crate) fn urgency_check(thread: &ThreadContext, lane: Lane) -> impl Fn() -> bool {
    let (hints, reach) = (&thread.core.queues.notices.hints, thread.picker.reach());
    let shared = reach.shared & lane.above();
    let (mail, local) = match thread.picker.mailbox() {
        Some(mailbox) => (mailbox.queue.published(), reach.local & lane.above()),
        None => (hints, Lanes::NONE),
    };
    move || !((hints.get() & shared) | (mail.get() & local)).is_empty()
}

//! Waiting for a phase.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::context::{
    Beat, Current, Flags, FrameFacts, Goal, Marks, ThreadContext, current, running,
};
use crate::phase::Phase;
use crate::scheduler;

use super::Frame;
use super::info::TaskClock;

/// Waits for `Update` of the next frame, whichever phase this is. The wait starts at its first poll.
///
/// In a loop around `race` or `select!`, use [`every_frame`](crate::every_frame).
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let steps = exec.spawn(async { [next_frame().await.index(), next_frame().await.index()] });
/// exec.advance(&mut (), Duration::from_millis(100));
/// assert_eq!(exec.block_on(steps).unwrap(), [1, 2]);
/// ```
#[inline]
pub fn next_frame() -> NextPhase {
    NextPhase::new(Goal::NEXT_FRAME)
}

/// Waits until `phase` next begins, which may be in this frame.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let same_frame = exec.spawn(async {
///     next_phase(Phase::Input).await.index() == next_phase(Phase::Render).await.index()
/// });
/// exec.tick(&mut (), Duration::from_millis(16));
/// assert!(exec.block_on(same_frame).unwrap());
/// ```
#[inline]
pub fn next_phase(phase: Phase) -> NextPhase {
    NextPhase::new(Goal::next(phase))
}

/// The future of [`next_frame`] and [`next_phase`].
///
/// # Panics
///
/// If it is polled with no current executor.
#[derive(Debug)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct NextPhase {
    goal: Goal,
    /// The address of the task that counts this wait, or 0.
    task: usize,
    /// Tells whether a later poll comes with the waker that is listed.
    waker: u64,
}

impl NextPhase {
    #[inline]
    fn new(goal: Goal) -> Self {
        Self { goal, task: 0, waker: 0 }
    }

    /// Nearly every poll is of a task in its turn, which resumes from one wait and then begins
    /// another. This and [`Self::begin_in_turn`] do those two as [`Self::poll_on`] would.
    #[inline(always)]
    fn resume_in_turn(&mut self, thread: &ThreadContext) -> bool {
        thread.with_turn(self.task, |task| {
            let is_due = thread.timetable.meets(self.goal) && !task.flags().any(Flags::OWN_CLOCK);
            if is_due {
                task.end_wait();
                self.task = 0;
            }
            is_due
        })
    }

    #[inline(always)]
    fn begin_in_turn(&mut self, thread: &ThreadContext, waker: &Waker) -> bool {
        thread.with_turn(waker.data().addr(), |task| {
            let booking = thread.timetable.booking(self.goal);
            let begins = scheduler::is_task_waker(waker) && task.try_begin_only_wait(booking.stamp);
            if begins {
                // As the first wait of this beat, it overwrites nothing.
                thread.next_turn.set(Some(booking.slot));
                (self.goal, self.task, self.waker) =
                    (booking.goal, task.ptr().addr(), fingerprint(waker));
            }
            begins
        })
    }

    /// Returns whether it is ready. A `Poll` would go through memory on the short path too.
    #[inline(never)]
    fn poll_in_general(&mut self, waker: &Waker, frame: &mut FrameFacts) -> bool {
        let polled = current("next_frame` or `next_phase", |current| self.poll_on(current, waker));
        polled.map(|facts| *frame = facts).is_ready()
    }

    fn poll_on(&mut self, current: Current<'_>, waker: &Waker) -> Poll<FrameFacts> {
        let (goal, phase, target) = (self.goal, self.goal.phase(), self.goal.occurrence());
        if !goal.has_begun() {
            self.enlist(current, waker, |beat| goal.first_after(beat));
            return Poll::Pending;
        }
        let (begun, running) = current.with_beat(|beat| (beat.begun(phase), beat.phase));
        let is_now = begun == target && running == Some(phase);
        if is_now {
            scheduler::join_phase(current);
        } else if self.poll_out_of_phase(current, waker, begun).is_pending() {
            return Poll::Pending;
        }
        if let Some(task) = current.task.filter(|task| task.ptr().addr() == self.task) {
            task.end_wait();
        }
        self.task = 0;
        let clock = TaskClock::of(current);
        Poll::Ready(current.with_beat(|beat| clock.facts(beat, phase)))
    }

    #[inline(never)]
    fn poll_out_of_phase(&mut self, current: Current<'_>, waker: &Waker, begun: u64) -> Poll<()> {
        let (phase, target) = (self.goal.phase(), self.goal.occurrence());
        let is_listed = if begun < target {
            (self.task == task_address(current) && self.waker == fingerprint(waker))
                || self.enlist(current, waker, |_| target)
        } else {
            // A step that a pause kept back is taken in its phase, not at the moment of resuming.
            is_resuming(current) && self.enlist(current, waker, |beat| beat.begun(phase) + 1)
        };
        if is_listed { Poll::Pending } else { Poll::Ready(()) }
    }

    /// Returns `false` if the occurrence has already begun.
    #[inline(always)]
    fn enlist(
        &mut self,
        current: Current<'_>,
        waker: &Waker,
        target: impl Fn(&Beat) -> u64,
    ) -> bool {
        let task = task_address(current);
        let listed =
            scheduler::enlist(current, self.goal.phase(), target, waker, self.task != task);
        if let Some(target) = listed {
            (self.goal, self.task, self.waker) = (self.goal.at(target), task, fingerprint(waker));
        }
        listed.is_some()
    }
}

#[inline]
fn task_address(current: Current<'_>) -> usize {
    current.task.map_or(0, |task| task.ptr().addr())
}

/// Differs for two wakers that share either their data or their vtable. The listed waker is alive,
/// so its address is not reused.
#[inline]
fn fingerprint(waker: &Waker) -> u64 {
    let vtable = std::ptr::from_ref(waker.vtable()).addr() as u64;
    waker.data().addr() as u64 ^ vtable.rotate_left(32)
}

/// Whether this is a frame task's first poll since a pause held it.
pub(super) fn is_resuming(current: Current<'_>) -> bool {
    current.thread.is_some_and(|thread| thread.is_marked(Marks::RESUMED))
        && current.task.is_some_and(|task| task.takes_steps())
}

impl Future for NextPhase {
    type Output = Frame;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Frame> {
        running(
            #[inline(always)]
            |thread| {
                if let Some(thread) = thread {
                    if !self.goal.has_begun() {
                        if self.begin_in_turn(thread, cx.waker()) {
                            return Poll::Pending;
                        }
                    } else if self.resume_in_turn(thread) {
                        return Poll::Ready(Frame(thread.timetable.frame.get()));
                    }
                }
                let mut facts = FrameFacts::default();
                let is_ready = self.poll_in_general(cx.waker(), &mut facts);
                if is_ready { Poll::Ready(Frame(facts)) } else { Poll::Pending }
            },
        )
    }
}

impl Drop for NextPhase {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn give_up(counted_by: usize) {
            running(|thread| {
                thread?.with_task(|task| {
                    task.filter(|task| task.ptr().addr() == counted_by).map(|task| task.end_wait())
                })
            });
        }

        if self.task != 0 {
            give_up(self.task);
        }
    }
}

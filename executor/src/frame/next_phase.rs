//! Waiting for a phase.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::phase::Phase;
use crate::runtime::group::{Axis, is_paused};
use crate::runtime::phase::{self, Beat, FrameFacts, Goal, TaskClock, is_resuming};
use crate::runtime::task::{Flags, Marks, TaskId, TaskRef, is_task_waker};
use crate::runtime::{Core, Current, ThreadContext, current, running};

use super::Frame;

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
/// Under [`exact_time`](crate::Builder::exact_time), [`Phase::Fixed`] is the next fixed step of the
/// task's group: at a time scale of 4 it comes four times as often, and is as long as ever.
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

/// Waits for the next moment at which the current task's clock moves: a frame, or a fixed step.
pub(super) fn next_tick(axis: Axis) -> NextPhase {
    if axis == Axis::Fixed { next_phase(Phase::Fixed) } else { next_frame() }
}

/// Makes the waits with which the current task goes from one look at a condition to the next.
pub(crate) fn checks() -> impl Fn() -> NextPhase {
    let phase = phase_of(current("until", |current| TaskClock::of(current).axis()));
    move || next_check(phase)
}

/// Waits until `phase` next begins. It takes part in a fast-forward, but does not keep one going.
#[inline]
pub(super) fn next_check(phase: Phase) -> NextPhase {
    NextPhase::new(Goal::watching(phase))
}

/// The phase in which the timers on `axis` fire.
pub(crate) fn phase_of(axis: Axis) -> Phase {
    if axis == Axis::Fixed { Phase::Fixed } else { Phase::Update }
}

/// The future of [`next_frame`] and [`next_phase`].
///
/// If a task of another executor goes on with it, it begins anew there. One that keeps going back and
/// forth ends at its fourth move, with the frame as it stands and in whatever phase.
///
/// # Panics
///
/// If it is polled with no current executor.
#[derive(Debug)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct NextPhase {
    goal: Goal,
    /// The task that counts this wait, if any.
    task: TaskId,
    listing: Listing,
}

/// Where and with which waker a wait is listed, in one word, since every stepping task holds one.
///
/// The low 14 bits tell executors apart, and the next two count the wait's moves between executors.
/// The rest is a hash of the waker, which differs for two that share a vtable and point at different
/// memory. The listed waker is alive, so its address is not reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Listing(u64);

impl Listing {
    const MOVE: u64 = 1 << 14;
    const MOVES: u64 = 3 * Self::MOVE;

    #[inline(always)]
    fn new(core: &Core, waker: &Waker) -> Self {
        let vtable = std::ptr::from_ref(waker.vtable()).addr() as u64;
        let data = waker.data().addr() as u64;
        // The data of a task's own waker is an address, which needs no mixing.
        let digest =
            if is_task_waker(waker) { data } else { data ^ ((data >> 48) << 32) ^ (vtable << 20) };
        Self((digest << 16) | (u64::from(core.id.short()) % Self::MOVE))
    }

    /// The same wait, listed again.
    fn renewed(self, core: &Core, waker: &Waker) -> Self {
        Self(Self::new(core, waker).0 | self.0 & Self::MOVES)
    }

    fn may_be_on(self, core: &Core) -> bool {
        self.0 % Self::MOVE == u64::from(core.id.short()) % Self::MOVE
    }

    /// `None` if the wait has moved as often as it may.
    fn moved(self) -> Option<Self> {
        (self.0 & Self::MOVES != Self::MOVES).then_some(Self(self.0 + Self::MOVE))
    }
}

impl NextPhase {
    #[inline]
    fn new(goal: Goal) -> Self {
        Self { goal, task: TaskId::NONE, listing: Listing(0) }
    }

    /// Nearly every poll is of a task in its turn, which resumes from one wait and then begins another.
    /// This does those two as [`Self::poll_on`] would, and returns `None` for any other poll.
    #[inline(always)]
    fn poll_in_turn(&mut self, thread: &ThreadContext, waker: &Waker) -> Option<Poll<Frame>> {
        if self.goal.has_begun() {
            let facts = thread.end_wait_in_turn(self.task, self.goal)?;
            self.task = TaskId::NONE;
            return Some(Poll::Ready(Frame(facts.get())));
        }
        let task = is_task_waker(waker).then(|| TaskId::at(waker.data().addr()))?;
        self.goal = thread.begin_wait_in_turn(task, self.goal)?;
        (self.task, self.listing) = (task, Listing::new(&thread.core, waker));
        Some(Poll::Pending)
    }

    /// Returns whether it is ready. A `Poll` would go through memory on the short path too.
    #[inline(never)]
    fn poll_in_general(&mut self, waker: &Waker, frame: &mut FrameFacts) -> bool {
        let polled = current("next_frame` or `next_phase", |current| self.poll_on(current, waker));
        polled.map(|facts| *frame = facts).is_ready()
    }

    fn poll_on(&mut self, current: Current<'_>, waker: &Waker) -> Poll<FrameFacts> {
        let (phase, target) = (self.goal.phase(), self.goal.occurrence());
        if let Some(listed_in) = self.goal.listed_for_round() {
            return self.poll_for_round(current, waker, listed_in);
        }
        if !self.goal.has_begun() {
            return self.begin(current, waker);
        }
        let (begun, running) = current.with_beat(|beat| (beat.begun(phase), beat.phase));
        // Another executor's frames say nothing about this one's, so a wait that has moved begins anew.
        // No wait is for more than two occurrences ahead.
        if !self.listing.may_be_on(current.core()) || target > begun + 2 {
            // Two executors that share the wait could otherwise take it from each other for ever.
            let Some(listing) = self.listing.moved() else { return self.end(current) };
            (self.task, self.listing) = (TaskId::NONE, listing);
            return self.begin(current, waker);
        }
        // A save lets a paused task run, but gives it no frame.
        let is_exempt = |task: &TaskRef| task.flags().any(Flags::EXEMPT) && is_paused(task);
        if begun >= target && current.task.is_some_and(is_exempt) {
            self.enlist(current, waker, |beat| beat.begun(phase) + 1);
            return Poll::Pending;
        }
        let was_postponed =
            current.thread.is_some_and(|thread| thread.poller.is_marked(Marks::POSTPONED));
        if running == Some(phase) && (begun == target || (begun > target && was_postponed)) {
            phase::join_phase(current);
            if current.with_beat(|beat| {
                beat.round.is_none() && TaskClock::at(current, beat).sits_out(phase)
            }) {
                return self.begin(current, waker);
            }
        } else if self.poll_out_of_phase(current, waker, begun).is_pending() {
            return Poll::Pending;
        }
        self.end(current)
    }

    /// Lists the wait as if it were new.
    fn begin(&mut self, current: Current<'_>, waker: &Waker) -> Poll<FrameFacts> {
        let kind = self.goal.not_begun();
        if let Some(goal) = phase::join_round(current, &TaskClock::of(current), kind, waker) {
            self.stop_counting(current);
            (self.goal, self.listing) = (goal, self.listing.renewed(current.core(), waker));
        } else {
            self.enlist(current, waker, |beat| kind.first_after(beat));
        }
        Poll::Pending
    }

    #[cold]
    fn poll_for_round(
        &mut self,
        current: Current<'_>,
        waker: &Waker,
        listed_in: u64,
    ) -> Poll<FrameFacts> {
        let phase = self.goal.phase();
        let (number, has_come) = current
            .with_beat(|beat| (beat.number, TaskClock::at(current, beat).takes_round(beat, phase)));
        if number != listed_in && has_come {
            phase::join_phase(current);
            self.end(current)
        } else if number == listed_in && self.listing == self.listing.renewed(current.core(), waker)
        {
            Poll::Pending
        } else {
            self.begin(current, waker)
        }
    }

    fn stop_counting(&mut self, current: Current<'_>) {
        if let Some(task) = current.task.filter(|task| task.id() == self.task) {
            task.waits().end();
        }
        self.task = TaskId::NONE;
    }

    fn end(&mut self, current: Current<'_>) -> Poll<FrameFacts> {
        self.stop_counting(current);
        leave_turn_for_rounds(current, &TaskClock::of(current));
        Poll::Ready(TaskClock::facts_for(current, self.goal.phase()))
    }

    #[inline(never)]
    fn poll_out_of_phase(&mut self, current: Current<'_>, waker: &Waker, begun: u64) -> Poll<()> {
        let (phase, target) = (self.goal.phase(), self.goal.occurrence());
        let is_listed = if begun < target {
            (self.task == current.task_id()
                && self.listing == self.listing.renewed(current.core(), waker))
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
        let task = current.task_id();
        let listed = phase::enlist(current, self.goal.phase(), target, waker, self.task != task);
        if let Some(target) = listed {
            (self.goal, self.task) = (self.goal.at(target), task);
            self.listing = self.listing.renewed(current.core(), waker);
        }
        listed.is_some()
    }
}

/// Follows the end of a wait, so that the task's next phase wait finds any round that is coming.
#[inline]
pub(super) fn leave_turn_for_rounds(current: Current<'_>, clock: &TaskClock) {
    if let Some(thread) = current.thread
        && clock.has_rounds()
    {
        thread.timetable.leave_turn();
    }
}

impl Future for NextPhase {
    type Output = Frame;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Frame> {
        running(
            #[inline(always)]
            |thread| {
                if let Some(thread) = thread
                    && let Some(polled) = self.poll_in_turn(thread, cx.waker())
                {
                    return polled;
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
        fn give_up(counted_by: TaskId) {
            running(|thread| {
                thread?.poller.with_task(|task| {
                    task.filter(|task| task.id() == counted_by).map(|task| task.waits().end())
                })
            });
        }

        if self.task != TaskId::NONE {
            give_up(self.task);
        }
    }
}

//! Waiting for a phase.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::context::{Beat, Current, Marks, current, running};
use crate::phase::Phase;
use crate::scheduler;

use super::Frame;
use super::info::TaskClock;

/// Waits for `Update` of the next frame, whichever phase this is. The wait starts at its first poll.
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
    NextPhase::new(Phase::Update, true)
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
    NextPhase::new(phase, false)
}

/// The future of [`next_frame`] and [`next_phase`].
///
/// # Panics
///
/// If it is polled with no current executor.
#[derive(Debug)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct NextPhase {
    /// From the top: the occurrence that it waits for, or 0 before the first poll (60 bits);
    /// whether that must be in a later frame (1); the phase (3). Every task holds one of these, so
    /// its size is worth the packing.
    goal: u64,
    /// The address of the task that counts this wait, or 0.
    task: usize,
    /// Tells whether a later poll comes with the waker that is listed.
    waker: u64,
}

impl NextPhase {
    const LATER_FRAME: u64 = 1 << 3;
    const TARGET_SHIFT: u32 = 4;

    #[inline]
    fn new(phase: Phase, later_frame: bool) -> Self {
        let later_frame = if later_frame { Self::LATER_FRAME } else { 0 };
        Self { goal: phase as u64 | later_frame, task: 0, waker: 0 }
    }

    #[inline]
    fn phase(&self) -> Phase {
        match self.goal & 7 {
            0 => Phase::Input,
            1 => Phase::Fixed,
            2 => Phase::Update,
            3 => Phase::Late,
            _ => Phase::Render,
        }
    }

    #[inline(always)]
    fn poll_on(&mut self, current: Current<'_>, waker: &Waker) -> Poll<Frame> {
        let (phase, target) = (self.phase(), self.goal >> Self::TARGET_SHIFT);
        if target == 0 {
            let counted = if self.goal & Self::LATER_FRAME == 0 { phase } else { Phase::Input };
            self.enlist(current, waker, |beat| beat.begun(counted) + 1);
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
        Poll::Ready(current.with_beat(|beat| Frame::new(beat, phase, &clock)))
    }

    #[inline(never)]
    fn poll_out_of_phase(&mut self, current: Current<'_>, waker: &Waker, begun: u64) -> Poll<()> {
        let (phase, target) = (self.phase(), self.goal >> Self::TARGET_SHIFT);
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
        let listed = scheduler::enlist(current, self.phase(), target, waker, self.task != task);
        if let Some(target) = listed {
            self.goal = self.goal & 0xF | target << Self::TARGET_SHIFT;
            self.task = task;
            self.waker = fingerprint(waker);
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
        current("next_frame` or `next_phase", |current| self.poll_on(current, cx.waker()))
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

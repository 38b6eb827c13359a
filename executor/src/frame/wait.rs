//! Timers on game time.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use crate::context::{Axis, Clock, Current, Rate, Reading, current};
use crate::phase::Phase;
use crate::platform::nanos;
use crate::protocol::TimerKey;
use crate::scheduler;

use super::info::{TaskClock, timer_clock};
use super::next_phase::is_resuming;
use super::{NextPhase, next_frame, next_phase};

/// Waits for `duration` of game time, which pauses and scales with the task's group.
///
/// It starts at its first poll, costs nothing per frame, and resumes in `Update` of the first
/// frame at or past its moment. `wait(Duration::ZERO)` is [`next_frame`].
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let fuse = exec.spawn(wait(Duration::from_secs(3)));
/// exec.advance(&mut (), Duration::from_millis(2999));
/// assert!(!fuse.is_finished());
/// exec.advance(&mut (), Duration::from_millis(1));
/// assert!(fuse.is_finished());
/// ```
pub fn wait(duration: Duration) -> Wait {
    Wait(if duration.is_zero() {
        State::InPhase(next_frame())
    } else {
        State::For(Axis::Nanos, nanos(duration))
    })
}

/// Waits as `count` calls of [`next_frame`] would, but costs nothing per frame. Frames in which
/// the task is paused do not count, and `wait_frames(0)` is ready at once.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let resumed = exec.spawn(async {
///     wait_frames(3).await;
///     next_phase(Phase::Late).await.index()
/// });
/// exec.advance(&mut (), Duration::from_secs(1));
/// assert_eq!(exec.block_on(resumed).unwrap(), 3);
/// ```
pub fn wait_frames(count: u64) -> Wait {
    Wait(match count {
        0 => State::Over,
        1 => State::InPhase(next_frame()),
        _ => State::For(Axis::Frames, count),
    })
}

/// The future of [`wait`] and [`wait_frames`]. Dropping it frees its timer.
///
/// # Panics
///
/// If it is polled with no current executor.
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Wait(State);

enum State {
    For(Axis, u64),
    /// A moment on the task's clock, in nanoseconds.
    Until(u64),
    Armed(Axis, Arc<Clock>, TimerKey),
    InPhase(NextPhase),
    Over,
}

impl Wait {
    pub(super) fn until(moment: u64) -> Self {
        Self(State::Until(moment))
    }

    /// A timer that is set at once, for a moment on the task's clock that may have passed.
    #[cfg(feature = "durable")]
    pub(crate) fn timer(waker: &Waker, axis: Axis, moment: u64) -> Self {
        Self(current("wait", |current| arm(current, waker, axis, |_| moment)))
    }

    #[cfg(feature = "durable")]
    pub(crate) fn phase(phase: NextPhase) -> Self {
        Self(State::InPhase(phase))
    }

    fn poll_timer(&mut self, current: Current<'_>, waker: &Waker) -> Poll<()> {
        self.0 = match &self.0 {
            &State::For(axis, span) => arm(current, waker, axis, |now| now.saturating_add(span)),
            &State::Until(moment) => {
                let clock = TaskClock::of(current);
                if current
                    .with_beat(|beat| beat.has_reached_update() && clock.read(beat).nanos >= moment)
                {
                    State::Over
                } else {
                    arm(current, waker, Axis::Nanos, |_| moment)
                }
            }
            State::Armed(axis, clock, key) => {
                if keep_listed(current, waker, *axis, clock, *key) {
                    return Poll::Pending;
                }
                after_firing(current)
            }
            State::InPhase(_) | State::Over => return Poll::Ready(()),
        };
        if matches!(self.0, State::Armed(..)) { Poll::Pending } else { Poll::Ready(()) }
    }
}

fn arm(current: Current<'_>, waker: &Waker, axis: Axis, deadline: impl Fn(u64) -> u64) -> State {
    let clock = timer_clock(current);
    let root: Reading = current.with_beat(|beat| beat.clocks[clock.source as usize]);
    let order = current.thread.map_or(0, |t| t.timers_armed.replace(t.timers_armed.get() + 1));
    let deadline = |rate: &Rate| deadline(rate.at(root).on(axis));
    let key = clock.arm(axis, deadline, order, scheduler::waiter_for(current, waker));
    State::Armed(axis, clock.clone(), key)
}

/// Makes sure that the timer wakes this poll's waker. Returns `false` if it has fired.
fn keep_listed(
    current: Current<'_>,
    waker: &Waker,
    axis: Axis,
    clock: &Clock,
    key: TimerKey,
) -> bool {
    match clock.revisit(axis, key, |listed| scheduler::wakes_as(listed, current, waker)) {
        Some(false) => {
            // Wakers are cloned and dropped outside the clock's lock.
            let mut waiter = scheduler::waiter_for(current, waker);
            clock.revisit(axis, key, |listed| std::mem::swap(listed, &mut waiter)).is_some()
        }
        same => same.is_some(),
    }
}

fn after_firing(current: Current<'_>) -> State {
    if current.with_beat(|beat| beat.phase == Some(Phase::Update)) {
        scheduler::join_phase(current);
    } else if is_resuming(current) {
        return State::InPhase(next_phase(Phase::Update));
    }
    State::Over
}

impl Future for Wait {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(current("wait", |current| self.poll_timer(current, cx.waker())));
        if let State::InPhase(phase) = &mut self.0 {
            ready!(Pin::new(phase).poll(cx));
            self.0 = State::Over;
        }
        Poll::Ready(())
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if let State::Armed(axis, clock, key) = &self.0 {
            clock.cancel(*axis, *key);
        }
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait").finish_non_exhaustive()
    }
}

/// The current task's game time, in nanoseconds.
#[track_caller]
pub(super) fn game_now(what: &str) -> u64 {
    current(what, |current| {
        let clock = TaskClock::of(current);
        current.with_beat(|beat| clock.read(beat).nanos)
    })
}

/// The game time on the current task's clock, as [`Frame::elapsed`](crate::Frame::elapsed) would
/// give it, without waiting for a frame.
///
/// # Panics
///
/// With no current executor.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let _entered = exec.handle().enter();
/// let boss = Group::new();
/// boss.set_time_scale(0.5);
/// exec.advance(&mut (), Duration::from_secs(2));
/// assert_eq!(game_time(), Duration::from_secs(2));
/// let slowed = boss.spawn(async { game_time() });
/// assert_eq!(exec.block_on(slowed).unwrap(), Duration::from_secs(1));
/// ```
#[track_caller]
pub fn game_time() -> Duration {
    Duration::from_nanos(game_now("game_time"))
}

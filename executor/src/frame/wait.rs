//! Timers on game time.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use crate::phase::Phase;
use crate::platform::nanos;
use crate::runtime::group::{Axis, Clock, Waiter};
use crate::runtime::phase::{self, TaskClock, is_resuming};
use crate::runtime::{Current, TimerKey, current};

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
/// If it is polled with no current executor. A wait stays on the clock that it began on, even if a task
/// of another executor goes on with it, so it also panics if its own executor has shut down by then.
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Wait(State);

enum State {
    For(Axis, u64),
    /// A moment in nanoseconds: on the task's clock or, if that is another executor's, on this one.
    Until(u64, Arc<Clock>),
    Armed(Axis, Arc<Clock>, TimerKey),
    InPhase(NextPhase),
    Over,
}

impl Wait {
    pub(super) fn until(moment: u64, clock: Arc<Clock>) -> Self {
        Self(State::Until(moment, clock))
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
            State::Until(moment, clock) if !is_own(current, clock) => {
                if clock.now().nanos >= *moment {
                    self.0 = State::Over;
                    return Poll::Ready(());
                }
                let key = clock.arm(Axis::Nanos, *moment, 0, Waiter { task: None, relay: None });
                self.0 = State::Armed(Axis::Nanos, clock.clone(), key);
                return self.poll_timer(current, waker);
            }
            &State::Until(moment, _) => {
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
    let task_clock = TaskClock::of(current);
    let deadline = deadline(current.with_beat(|beat| task_clock.read(beat)).on(axis));
    let order = current.thread.map_or(0, |thread| thread.timetable.next_timer_order());
    let clock = TaskClock::for_timers(current);
    State::Armed(
        axis,
        clock.clone(),
        clock.arm(axis, deadline, order, phase::waiter_for(current, waker)),
    )
}

/// Makes sure that the timer wakes this poll's waker. Returns `false` if it has fired.
fn keep_listed(
    current: Current<'_>,
    waker: &Waker,
    axis: Axis,
    clock: &Arc<Clock>,
    key: TimerKey,
) -> bool {
    // Wakers are cloned and dropped outside the clock's lock.
    let replace_with = |mut waiter| {
        clock.revisit(axis, key, |listed| std::mem::swap(listed, &mut waiter)).is_some()
    };
    if is_own(current, clock) {
        return clock
            .revisit(axis, key, |listed| phase::wakes_as(listed, current, waker))
            .is_some_and(|is_same| is_same || replace_with(phase::waiter_for(current, waker)));
    }
    // The clock's executor must not step this task, and only wakes it.
    clock.admit_guest();
    let is_set = replace_with(Waiter { task: None, relay: Some(waker.clone()) });
    assert!(
        !(is_set && clock.agenda().is_closed()),
        "a wait for game time was begun on another executor, which has shut down; \
         begin it on the executor that awaits it"
    );
    is_set
}

/// Whether `clock` is one of the current executor's.
fn is_own(current: Current<'_>, clock: &Clock) -> bool {
    Arc::ptr_eq(clock.agenda(), current.core().groups.agenda())
}

fn after_firing(current: Current<'_>) -> State {
    if current.with_beat(|beat| beat.phase == Some(Phase::Update)) {
        phase::join_phase(current);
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

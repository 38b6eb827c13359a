//! Timers on game time.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use crate::platform::nanos;
use crate::runtime::group::{Axis, Clock, Waiter};
use crate::runtime::phase::{self, TaskClock, is_resuming};
use crate::runtime::{Current, Origin, ThreadContext, TimerKey, current};

use super::next_phase::{leave_turn_for_rounds, next_tick, phase_of};
use super::{NextPhase, next_frame, next_phase};

/// Waits for `duration` of game time, which pauses and scales with the task's group.
///
/// It starts at its first poll, costs nothing per frame, and resumes in `Update` of the first
/// frame at or past its moment. `wait(Duration::ZERO)` is [`next_frame`]. On the
/// [fixed clock](crate::TaskBuilder::on_fixed_clock), read "fixed step" for "frame".
///
/// Under [`exact_time`](crate::Builder::exact_time), a wait that begins in the poll in which another
/// has ended counts from that one's moment. So waits in a row end when their lengths add up, and
/// several short ones may end in one frame.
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
#[track_caller]
pub fn wait(duration: Duration) -> Wait {
    Wait::new(State::For(nanos(duration)))
}

/// Waits until [`game_time`] reaches `moment`, and resumes where [`wait`] would. If the moment has
/// passed, that is at once, or in this frame's `Update` if that is still to come.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let drop = exec.spawn(async {
///     wait(Duration::from_millis(123)).await;
///     framebeat::wait_until(Duration::from_secs(2)).await;
///     game_time()
/// });
/// exec.advance(&mut (), Duration::from_secs(2));
/// assert_eq!(exec.block_on(drop).unwrap(), Duration::from_secs(2));
/// ```
#[track_caller]
pub fn wait_until(moment: Duration) -> Wait {
    Wait::new(State::At(nanos(moment)))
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
#[track_caller]
pub fn wait_frames(count: u64) -> Wait {
    Wait::new(match count {
        0 => State::Over,
        1 => State::InPhase(next_frame()),
        _ => State::Frames(count),
    })
}

/// The future of [`wait`], [`wait_until`] and [`wait_frames`]. Dropping it frees its timer.
///
/// # Panics
///
/// If it is polled with no current executor. A wait stays on the clock that it began on, even if a task
/// of another executor goes on with it, so it also panics if its own executor has shut down by then.
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Wait {
    state: State,
    site: Site,
}

type Site = &'static Location<'static>;

enum State {
    For(u64),
    Frames(u64),
    At(u64),
    /// A moment on the task's clock or, if that is another executor's, on this one.
    Until(Axis, u64, Arc<Clock>),
    Armed {
        axis: Axis,
        key: TimerKey,
        moment: u64,
        clock: Arc<Clock>,
    },
    InPhase(NextPhase),
    Over,
}

impl State {
    #[inline]
    fn cancel_timer(&self) {
        if let Self::Armed { axis, key, clock, .. } = self {
            clock.cancel(*axis, *key);
        }
    }
}

impl Wait {
    #[inline]
    #[track_caller]
    fn new(state: State) -> Self {
        Self { state, site: Location::caller() }
    }

    pub(super) fn until(axis: Axis, moment: u64, clock: Arc<Clock>, site: Site) -> Self {
        Self { state: State::Until(axis, moment, clock), site }
    }

    /// A timer that is set at once, for a moment on the task's clock that may have passed. A step then
    /// waits for the next frame, which keeps a thawed job's place in line. Any other poll may have missed
    /// a frame since `thawed_in`, and goes on if that frame would have ended the wait.
    #[cfg(feature = "durable")]
    pub(crate) fn timer(waker: &Waker, axis: Axis, moment: u64, thawed_in: u64) -> Self {
        let site = Location::caller();
        Self::new(current("wait", |current| {
            let armed = arm(current, waker, site, axis, moment);
            let is_step = current.thread.is_some_and(|thread| thread.stepper.is_in_step());
            // Recordings depend on the wait for the next frame.
            let keeps_place = is_step || current.core().settings.is_seeded();
            let may_be_late = !keeps_place && current.with_beat(|beat| beat.frame() > thawed_in);
            if may_be_late { unless_missed(current, armed) } else { armed }
        }))
    }

    #[cfg(feature = "durable")]
    pub(crate) fn phase(phase: NextPhase) -> Self {
        Self::new(State::InPhase(phase))
    }

    fn poll_timer(&mut self, current: Current<'_>, waker: &Waker) -> Poll<()> {
        let site = self.site;
        let next = match &self.state {
            State::For(0) => State::InPhase(next_tick(TaskClock::of(current).axis())),
            &State::For(span) => {
                let own = TaskClock::of(current);
                let (now, span) = (own.now(), own.span(span));
                match phase::carried_moment(current) {
                    Some(start) => {
                        reach(current, &own, waker, site, own.axis(), start.saturating_add(span))
                    }
                    None => arm(current, waker, site, own.axis(), now.saturating_add(span)),
                }
            }
            &State::Frames(count) => {
                let own = TaskClock::of(current);
                let now = own.read(Axis::Frames);
                arm(current, waker, site, Axis::Frames, now.saturating_add(count))
            }
            &State::At(moment) => {
                let own = TaskClock::of(current);
                reach(current, &own, waker, site, own.axis(), moment)
            }
            &State::Until(axis, moment, ref clock) if !is_own(current, clock) => {
                self.state = reach_as_guest(current, clock, site, axis, moment);
                return self.poll_timer(current, waker);
            }
            &State::Until(axis, moment, _) => {
                reach(current, &TaskClock::of(current), waker, site, axis, moment)
            }
            &State::Armed { axis, key, moment, ref clock } => {
                if keep_listed(current, waker, axis, clock, key) {
                    return Poll::Pending;
                }
                after_firing(current, axis, is_own(current, clock).then_some(moment))
            }
            State::InPhase(_) | State::Over => return Poll::Ready(()),
        };
        self.state = next;
        if matches!(self.state, State::Armed { .. }) { Poll::Pending } else { Poll::Ready(()) }
    }
}

/// The moment from which a wait that begins now counts.
pub(super) fn start_of_wait(current: Current<'_>, own: &TaskClock) -> u64 {
    phase::carried_moment(current).unwrap_or_else(|| own.now())
}

/// When a [`wait`] for `span` that begins now is due, if `span` is not zero.
#[cfg(feature = "durable")]
pub(crate) fn end_of_wait(current: Current<'_>, span: u64) -> (Axis, u64) {
    let own = TaskClock::of(current);
    let span = own.span(span);
    (own.axis(), start_of_wait(current, &own).saturating_add(span))
}

/// Follows the end of a wait that was for `moment`, if that is one on the axis of the task's clock.
#[inline(always)]
pub(super) fn note_end(current: Current<'_>, own: &TaskClock, moment: Option<u64>) {
    leave_turn_for_rounds(current, own);
    if current.core().settings.exact_time {
        let is_recent = |&moment: &u64| own.has_just_passed(moment);
        phase::carry_on_from(current, moment.filter(is_recent));
    }
}

/// Sets a timer, unless it would have fired by now.
fn reach(
    current: Current<'_>,
    own: &TaskClock,
    waker: &Waker,
    site: Site,
    axis: Axis,
    moment: u64,
) -> State {
    if end_if_due(current, own, axis, moment) {
        return State::Over;
    }
    let armed = arm(current, waker, site, axis, moment);
    // A frame that has passed since the clock was read did not see the timer, and may be the last.
    if can_frames_pass(current) { unless_missed(current, armed) } else { armed }
}

/// Ends a wait whose timer has just been set, if its frame has been already.
fn unless_missed(current: Current<'_>, armed: State) -> State {
    if let State::Armed { axis, moment, .. } = armed
        && end_if_due(current, &TaskClock::of(current), axis, moment)
    {
        armed.cancel_timer();
        return State::Over;
    }
    armed
}

/// Ends a wait for `moment` if its timer would have fired by now, and returns whether it has.
#[inline(always)]
fn end_if_due(current: Current<'_>, own: &TaskClock, axis: Axis, moment: u64) -> bool {
    let is_due = current.with_beat(|beat| {
        let has_fired = axis == Axis::Fixed || beat.has_reached_update();
        has_fired && own.read(axis) >= moment
    });
    let ends = is_due && phase::may_end_at_once(current);
    if ends {
        note_end(current, own, (axis == own.axis()).then_some(moment));
    }
    ends
}

/// As [`reach`], on another executor's clock. The timer wakes nobody until it is polled.
fn reach_as_guest(
    current: Current<'_>,
    clock: &Arc<Clock>,
    site: Site,
    axis: Axis,
    moment: u64,
) -> State {
    let (waiter, origin) = (Waiter { task: None, relay: None }, origin(current, site));
    let filing = clock.agenda().lock_filing();
    let key = clock.arm(axis, moment, 0, waiter, origin);
    drop(filing);
    // The clock is read last, since that executor's frames can pass at any moment. Any frame that the
    // read misses will see the timer.
    if clock.now(axis) >= moment {
        clock.cancel(axis, key);
        return State::Over;
    }
    State::Armed { axis, key, moment, clock: clock.clone() }
}

#[inline(always)]
fn arm(current: Current<'_>, waker: &Waker, site: Site, axis: Axis, moment: u64) -> State {
    let order = current.thread.map_or(0, |thread| thread.timetable.next_timer_order());
    let clock = TaskClock::for_timers(current).clone();
    let (waiter, origin) = (phase::waiter_for(current, waker), origin(current, site));
    let filing = can_frames_pass(current).then(|| clock.agenda().lock_filing());
    let key = clock.arm(axis, moment, order, waiter, origin);
    drop(filing);
    State::Armed { axis, key, moment, clock }
}

/// Whether a frame may begin while the calling code runs.
#[inline(always)]
fn can_frames_pass(current: Current<'_>) -> bool {
    !current.thread.is_some_and(ThreadContext::holds_the_phase)
}

#[inline(always)]
fn origin(current: Current<'_>, site: Site) -> Origin {
    let wall = &current.core().wall;
    let since = current.thread.map_or_else(|| wall.offset(wall.shown()), ThreadContext::rough_time);
    Origin { task: current.task_id(), site, since }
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
        let replace = |listed: &mut Waiter, origin: &mut Origin| {
            origin.task = current.task_id();
            std::mem::swap(listed, &mut waiter);
        };
        clock.revisit(axis, key, replace).is_some()
    };
    if is_own(current, clock) {
        return clock
            .revisit(axis, key, |listed, _| phase::wakes_as(listed, current, waker))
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

/// `moment` is `None` if the timer was on another executor's clock.
fn after_firing(current: Current<'_>, axis: Axis, moment: Option<u64>) -> State {
    let phase = phase_of(axis);
    if current.with_beat(|beat| beat.phase == Some(phase)) {
        phase::join_phase(current);
    } else if is_resuming(current) {
        return State::InPhase(next_phase(phase));
    }
    let own = TaskClock::of(current);
    note_end(current, &own, moment.filter(|_| axis == own.axis()));
    State::Over
}

impl Future for Wait {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(current("wait", |current| self.poll_timer(current, cx.waker())));
        if let State::InPhase(phase) = &mut self.state {
            ready!(Pin::new(phase).poll(cx));
            self.state = State::Over;
        }
        Poll::Ready(())
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        self.state.cancel_timer();
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait").finish_non_exhaustive()
    }
}

/// The game time on the current task's clock, as [`Frame::elapsed`](crate::Frame::elapsed) would
/// give it, without waiting for a frame. On the [fixed clock](crate::TaskBuilder::on_fixed_clock) it is
/// the time that fixed steps have covered.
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
    Duration::from_nanos(current("game_time", |current| TaskClock::of(current).now()))
}

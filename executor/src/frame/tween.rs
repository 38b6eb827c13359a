//! Moving a value over game time.

use std::fmt;
use std::ops::{Add, Mul};
use std::time::Duration;

use crate::platform::nanos;
use crate::runtime::current;
use crate::runtime::group::{Axis, share};
use crate::runtime::phase::{self, TaskClock};
use crate::runtime::task::ExecutorId;

use super::Frame;
use super::next_phase::next_tick;
use super::wait::note_end;

/// Calls `apply` once a frame with the share of `duration` that has passed in game time. The last call
/// gets exactly 1.0, and no other does. [`Tween`] adds easing, values and repeats.
///
/// The first call is in the next frame. Under [`exact_time`](crate::Builder::exact_time) it is at once,
/// and the tween counts time as a [`Tween`] does.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::<f32>::builder().build()?;
/// let door = exec.world();
/// exec.spawn_local(tween(Duration::from_secs(2), move |t| door.with(|angle| *angle = 90.0 * t)));
/// let mut angle = 0.0;
/// exec.advance(&mut angle, Duration::from_secs(1));
/// assert_eq!(angle, 45.0);
/// # Ok::<(), framebeat::Error>(())
/// ```
pub async fn tween(duration: Duration, mut apply: impl FnMut(f32)) {
    let mut progress = Progress::begin(nanos(duration));
    if !current("tween", |current| current.core().settings.exact_time) {
        progress.may_skip_stall = false;
        progress.advance(next_tick(progress.axis).await);
    } else if progress.must_wait() {
        next_tick(progress.axis).await;
    }
    while !progress.is_over() {
        apply(share(progress.passed as f64, progress.length));
        progress.advance(next_tick(progress.axis).await);
    }
    apply(1.0);
    progress.end();
}

/// A value that moves from one end to another over game time, with any easing.
///
/// It shows its first value in the poll in which it starts, then one in each frame, and ends on exactly
/// its last. If the frame in which it starts stalls, that frame counts as one of the usual length, so a
/// short tween is still seen. On the [fixed clock](crate::TaskBuilder::on_fixed_clock) it moves in each
/// fixed step instead.
///
/// Under [`exact_time`](crate::Builder::exact_time) it carries its remainder as [`wait`](crate::wait)
/// does. One that follows another wait loses only the stalls that are longer than `max_delta`.
///
/// ```
/// use framebeat::Tween;
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::<f32>::builder().exact_time(true).build()?;
/// let lift = exec.world();
/// let bob = Tween::new(Duration::from_secs(1)).between(10.0, 20.0).easing(|t| t * t).yoyo();
/// exec.spawn_local(bob.repeat(3).play(move |height| lift.with(|lift| *lift = height)));
///
/// let mut height = 0.0;
/// exec.advance(&mut height, Duration::from_millis(500));
/// assert_eq!(height, 12.5);
/// exec.advance(&mut height, Duration::from_secs(6));
/// assert_eq!(height, 10.0);
/// # Ok::<(), framebeat::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "a tween does nothing until it is played"]
pub struct Tween<T = f32, E = fn(f32) -> f32> {
    ends: (T, T),
    easing: E,
    course: Course,
}

#[derive(Clone, Copy, Debug)]
struct Course {
    duration: Duration,
    /// `None` is for ever.
    plays: Option<u32>,
    is_yoyo: bool,
}

impl Tween {
    /// A tween from 0.0 to 1.0 at an even speed, which plays once.
    pub fn new(duration: Duration) -> Self {
        let course = Course { duration, plays: Some(1), is_yoyo: false };
        Self { ends: (0.0, 1.0), easing: |share| share, course }
    }
}

impl<T, E> Tween<T, E> {
    /// Sets the two ends. They may be of any type that can be added, and multiplied by an `f32`, such as
    /// a vector or a colour.
    pub fn between<V>(self, from: V, to: V) -> Tween<V, E>
    where
        V: Clone + Add<Output = V> + Mul<f32, Output = V>,
    {
        Tween { ends: (from, to), easing: self.easing, course: self.course }
    }

    /// Sets the curve, which turns the share of the time into the share of the way. It may overshoot.
    /// It is not asked about 0.0 and 1.0, which are always the two ends.
    ///
    /// The functions of an easing crate, such as `simple-easing`, fit as they are.
    pub fn easing<F: FnMut(f32) -> f32>(self, easing: F) -> Tween<T, F> {
        Tween { ends: self.ends, easing, course: self.course }
    }

    /// Plays it `times` times in all. With 0 it ends at once, and shows nothing.
    pub fn repeat(mut self, times: u32) -> Self {
        self.course.plays = Some(times);
        self
    }

    /// Plays it again and again, until it is dropped.
    pub fn repeat_forever(mut self) -> Self {
        self.course.plays = None;
        self
    }

    /// Makes each play go there and back along the same curve, in twice the duration.
    pub fn yoyo(mut self) -> Self {
        self.course.is_yoyo = true;
        self
    }

    /// Plays the tween, and calls `apply` with each value.
    ///
    /// # Panics
    ///
    /// If it is polled with no current executor.
    pub async fn play(mut self, mut apply: impl FnMut(T))
    where
        T: Clone + Add<Output = T> + Mul<f32, Output = T>,
        E: FnMut(f32) -> f32,
    {
        let Course { duration, plays, is_yoyo } = self.course;
        if plays == Some(0) {
            return;
        }
        let mut progress = Progress::begin(nanos(duration));
        let leg = progress.length;
        let legs = plays.map(|plays| u64::from(plays) << u32::from(is_yoyo));
        progress.length = legs.map_or(u64::MAX, |legs| leg.saturating_mul(legs));
        if progress.must_wait() {
            next_tick(progress.axis).await;
        }
        while !progress.is_over() {
            let (done, part) = (progress.passed / leg.max(1), progress.passed % leg.max(1));
            let part = if is_yoyo && done % 2 == 1 { leg - part } else { part };
            apply(self.value_at(part, leg));
            progress.advance(next_tick(progress.axis).await);
        }
        apply(if is_yoyo { self.ends.0 } else { self.ends.1 });
        progress.end();
    }

    fn value_at(&mut self, part: u64, leg: u64) -> T
    where
        T: Clone + Add<Output = T> + Mul<f32, Output = T>,
        E: FnMut(f32) -> f32,
    {
        let (from, to) = self.ends.clone();
        match part {
            _ if part == leg => to,
            0 => from,
            _ => {
                let way = (self.easing)(share(part as f64, leg));
                from * (1.0 - way) + to * way
            }
        }
    }
}

impl<T: fmt::Debug, E> fmt::Debug for Tween<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tween")
            .field("from", &self.ends.0)
            .field("to", &self.ends.1)
            .field("duration", &self.course.duration)
            .finish_non_exhaustive()
    }
}

/// How far a tween has come, in nanoseconds on its task's clock.
struct Progress {
    length: u64,
    passed: u64,
    /// What the clock showed when `passed` was worked out.
    shown: u64,
    axis: Axis,
    timed_by: ExecutorId,
    follows_a_wait: bool,
    /// Only the first frame may.
    may_skip_stall: bool,
}

impl Progress {
    fn begin(length: u64) -> Self {
        current("tween", |current| {
            let (own, carried) = (TaskClock::of(current), phase::carried_moment(current));
            let (now, length) = (own.now(), own.span(length));
            Self {
                length,
                passed: carried.map_or(0, |start| now.saturating_sub(start)),
                shown: now,
                axis: own.axis(),
                timed_by: current.core().id,
                follows_a_wait: carried.is_some(),
                may_skip_stall: own.axis() != Axis::Fixed,
            }
        })
    }

    fn is_over(&self) -> bool {
        self.passed >= self.length
    }

    /// Whether it is over before it has waited, and is one too many of those in this poll.
    fn must_wait(&self) -> bool {
        self.is_over() && !current("tween", phase::may_end_at_once)
    }

    fn advance(&mut self, Frame(frame): Frame) {
        let gained = current("tween", |current| {
            // Another executor's clock says nothing about when the tween began.
            if std::mem::replace(&mut self.timed_by, current.core().id) != self.timed_by {
                self.shown = frame.elapsed.saturating_sub(frame.dt);
            }
            let gained = frame.elapsed.saturating_sub(self.shown);
            if !std::mem::take(&mut self.may_skip_stall) {
                return gained;
            }
            // A sequence must keep to the sum of its lengths, unless the clock itself has lost time.
            let stall = current.with_beat(|beat| {
                if beat.was_clamped || !self.follows_a_wait { beat.stall } else { 0.0 }
            });
            gained.saturating_sub((frame.dt as f64 * f64::from(stall)) as u64)
        });
        self.passed = self.passed.saturating_add(gained);
        self.shown = self.shown.max(frame.elapsed);
    }

    fn end(&self) {
        current("tween", |current| {
            let own = TaskClock::of(current);
            let moment = self.shown.saturating_sub(self.passed - self.length);
            note_end(current, &own, (self.axis == own.axis()).then_some(moment));
        });
    }
}

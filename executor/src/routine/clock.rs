//! Game time, as routines see it.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::platform::nanos;

/// How many timers one resume may run through. It bounds a loop of short waits in a huge step.
const TIMERS_PER_RESUME: u32 = 100_000;

/// A step, on the routine's own clock. It comes from [`next_frame`](super::next_frame).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    now: Moment,
    dt: u64,
}

impl Frame {
    /// How many steps the clock has taken, including this one.
    #[inline]
    pub fn index(&self) -> u64 {
        self.now.frames
    }

    /// The game time that this step covers.
    #[inline]
    pub fn dt(&self) -> Duration {
        Duration::from_nanos(self.dt)
    }

    /// The game time on the clock, including this step.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.now.nanos)
    }
}

/// What a clock shows. As an alarm, it rings when either part is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub(super) nanos: u64,
    #[serde(deserialize_with = "read_frames")]
    pub(super) frames: u64,
}

fn read_frames<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    let frames = Some(u64::deserialize(from)?).filter(|&frames| frames < u64::MAX / 4);
    frames.ok_or_else(|| D::Error::custom("a clock has counted more frames than it could have"))
}

impl Moment {
    pub(super) const NEVER: Self = Self { nanos: u64::MAX, frames: u64::MAX };

    #[inline]
    pub(super) fn rings_at(self, now: Self) -> bool {
        self.nanos <= now.nanos || self.frames <= now.frames
    }

    #[inline]
    pub(super) fn rings_in_the_frame_after(self, now: Self) -> bool {
        self.frames <= now.next_frame()
    }

    #[inline]
    pub(super) fn earliest(self, other: Self) -> Self {
        Self { nanos: self.nanos.min(other.nanos), frames: self.frames.min(other.frames) }
    }

    #[inline]
    pub(super) fn next_frame(self) -> u64 {
        // Loading refuses a count that could ever overflow.
        self.frames + 1
    }

    /// The moment one step of `dt` later.
    #[inline]
    pub(super) fn after(self, dt: u64) -> Self {
        Self { nanos: self.nanos.saturating_add(dt), frames: self.next_frame() }
    }
}

/// The clock of a store, a crowd or a single routine.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    pub(super) now: Moment,
    /// The length of the latest step.
    pub(super) dt: u64,
    /// Whether exact time has been turned off.
    pub(super) whole_frames: bool,
}

impl Clock {
    #[inline]
    pub(super) fn advance(&mut self, dt: Duration) {
        self.dt = nanos(dt);
        self.now = self.now.after(self.dt);
    }
}

/// What one resume knows of time, and what it says of when to come back.
#[derive(Debug)]
pub struct Context {
    clock: Clock,
    /// The moment that the routine's code has reached. After a timer it is when that was due.
    reached: u64,
    alarm: Moment,
    timers_left: u32,
}

impl Context {
    #[inline]
    pub(super) fn new(clock: Clock) -> Self {
        let reached = clock.now.nanos;
        Self { clock, reached, alarm: Moment::NEVER, timers_left: TIMERS_PER_RESUME }
    }

    #[inline]
    pub(super) fn now(&self) -> Moment {
        self.clock.now
    }

    #[inline]
    pub(super) fn frame(&self) -> Frame {
        Frame { now: self.clock.now, dt: self.clock.dt }
    }

    #[inline]
    pub(super) fn is_exact(&self) -> bool {
        !self.clock.whole_frames
    }

    #[inline]
    pub(super) fn reached(&self) -> u64 {
        self.reached
    }

    /// Each branch of a race or a join starts from the same moment.
    #[inline]
    pub(super) fn set_reached(&mut self, moment: u64) {
        self.reached = moment;
    }

    #[inline]
    pub(super) fn alarm(&self) -> Moment {
        self.alarm
    }

    /// Whether `moment` has come. If so the routine goes on from it, and if not it is woken then.
    #[inline]
    pub(super) fn pass_moment(&mut self, moment: u64) -> bool {
        // A clock stops at the greatest value, which therefore stands for never.
        if moment > self.clock.now.nanos || moment == u64::MAX || self.timers_left == 0 {
            self.alarm.nanos = self.alarm.nanos.min(moment);
            return false;
        }
        self.timers_left -= 1;
        if self.is_exact() {
            self.reached = moment;
        }
        true
    }

    /// Whether `frame` has come. If not, the routine is woken then.
    #[inline]
    pub(super) fn pass_frame(&mut self, frame: u64) -> bool {
        let has_come = frame <= self.clock.now.frames;
        if !has_come {
            self.alarm.frames = self.alarm.frames.min(frame);
        }
        has_come
    }

    /// Asks to be woken in the next frame, and returns its number.
    #[inline]
    pub(super) fn wake_next_frame(&mut self) -> u64 {
        self.alarm.frames = self.clock.now.next_frame();
        self.alarm.frames
    }
}

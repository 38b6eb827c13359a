//! Waiting for frames and for game time.

use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::platform::nanos;
use crate::routine::clock::{Context, Frame};
use crate::routine::lent::Lent;
use crate::routine::outline::Outline;
use crate::routine::traits::{Awaitable, Cancel, Resume};

/// Waits for the next step of the routine's clock.
#[inline]
pub fn next_frame() -> NextFrame {
    NextFrame { frame: 0 }
}

/// Waits for `duration` of game time, and resumes in the first step at or past that moment.
/// `wait(Duration::ZERO)` waits for the next frame.
///
/// The next wait starts from the moment, and not from the step, so several short waits may end in
/// one step.
#[inline]
pub fn wait(duration: Duration) -> Wait {
    Wait(if duration.is_zero() { Timer::Frames(1) } else { Timer::Nanos(nanos(duration)) })
}

/// Waits until the routine's clock shows `moment`, as [`Frame::elapsed`] does. If that has passed,
/// it goes on at once.
///
/// The next wait starts from the moment, unless the routine had already reached a later one.
#[inline]
pub fn wait_until(moment: Duration) -> Wait {
    Wait(Timer::Moment(nanos(moment)))
}

/// Waits as `count` calls of [`next_frame`] would, but sleeps meanwhile.
#[inline]
pub fn wait_frames(count: u64) -> Wait {
    Wait(Timer::Frames(count))
}

/// The wait of [`next_frame`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct NextFrame {
    /// Zero until the wait starts.
    frame: u64,
}

impl Awaitable for NextFrame {
    type Output = Frame;

    #[inline(always)]
    fn suspends(&mut self, cx: &mut Context) -> bool {
        self.frame = cx.wake_next_frame();
        true
    }

    fn outline(_: &mut Outline) -> String {
        "next_frame".to_owned()
    }
}

impl<L: Lent> Cancel<L> for NextFrame {}

impl<L: Lent, B: Lent> Resume<L, B> for NextFrame {
    #[inline(always)]
    fn resume(&mut self, _: L::Refs<'_>, _: B::Refs<'_>, cx: &mut Context) -> Poll<Frame> {
        // One comparison tells that the wait has started, and that its frame has come.
        if self.frame.wrapping_sub(1) < cx.now().frames {
            return Poll::Ready(cx.frame());
        }
        self.frame = cx.wake_next_frame();
        Poll::Pending
    }
}

/// The wait of [`wait`], [`wait_until`] and [`wait_frames`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Wait(Timer);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Timer {
    Nanos(u64),
    Frames(u64),
    UntilMoment(u64),
    UntilFrame(u64),
    Moment(u64),
}

impl Awaitable for Wait {
    type Output = ();

    fn outline(_: &mut Outline) -> String {
        "wait".to_owned()
    }
}

impl<L: Lent> Cancel<L> for Wait {}

impl<L: Lent, B: Lent> Resume<L, B> for Wait {
    #[inline(always)]
    fn resume(&mut self, _: L::Refs<'_>, _: B::Refs<'_>, cx: &mut Context) -> Poll<()> {
        let is_over = match self.0 {
            Timer::UntilMoment(moment) => cx.pass_moment(moment),
            Timer::UntilFrame(frame) => cx.pass_frame(frame),
            Timer::Nanos(length) => {
                let moment = cx.reached().saturating_add(length);
                self.0 = Timer::UntilMoment(moment);
                cx.pass_moment(moment)
            }
            Timer::Moment(moment) => {
                let moment = moment.max(cx.reached());
                self.0 = Timer::UntilMoment(moment);
                cx.pass_moment(moment)
            }
            Timer::Frames(count) => {
                let frame = cx.now().frames.saturating_add(count);
                self.0 = Timer::UntilFrame(frame);
                cx.pass_frame(frame)
            }
        };
        if is_over { Poll::Ready(()) } else { Poll::Pending }
    }
}

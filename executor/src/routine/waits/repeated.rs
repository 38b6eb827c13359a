//! Waits that borrow from the routine, and are therefore made anew at each resume.

use std::num::NonZeroU64;
use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::platform::nanos;
use crate::routine::clock::Context;
use crate::routine::traits::Repeated;

/// Waits until `condition` holds. It is checked at once, and then once in each step.
///
/// The closure may use the routine's parameters and locals: `until(|| w.herbs >= goal).await`.
#[inline]
#[must_use = "a wait does nothing unless it is awaited"]
pub fn until(condition: impl FnOnce() -> bool) -> impl Repeated<Output = (), Progress = Checked> {
    Until(|| condition().then_some(()))
}

/// Like [`until`], but waits for `find` to return `Some`, and gives what it found.
#[inline]
#[must_use = "a wait does nothing unless it is awaited"]
pub fn until_some<T>(
    find: impl FnOnce() -> Option<T>,
) -> impl Repeated<Output = T, Progress = Checked> {
    Until(find)
}

struct Until<F>(F);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    next_check: u64,
}

impl<T, F: FnOnce() -> Option<T>> Repeated for Until<F> {
    type Progress = Checked;
    type Output = T;

    #[inline(always)]
    fn poll(self, progress: &mut Checked, cx: &mut Context) -> Poll<T> {
        if cx.pass_frame(progress.next_check) {
            if let Some(found) = self.0() {
                return Poll::Ready(found);
            }
            progress.next_check = cx.wake_next_frame();
        }
        Poll::Pending
    }
}

/// Calls `apply` at once, and then once in each step, with the share of `duration` that has
/// passed. The last call gets exactly 1.0, and no other does.
///
/// The closure may use the routine's parameters and locals: `tween(d, |t| w.door = t).await`.
#[inline]
#[must_use = "a wait does nothing unless it is awaited"]
pub fn tween(
    duration: Duration,
    apply: impl FnOnce(f32),
) -> impl Repeated<Output = (), Progress = Tweened> {
    Tween { length: nanos(duration), apply }
}

struct Tween<F> {
    length: u64,
    apply: F,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tweened {
    start: u64,
    /// Zero until the tween starts.
    next_call: u64,
}

impl<F: FnOnce(f32)> Repeated for Tween<F> {
    type Progress = Tweened;
    type Output = ();

    #[inline]
    fn poll(self, progress: &mut Tweened, cx: &mut Context) -> Poll<()> {
        if progress.next_call == 0 {
            progress.start = cx.reached();
            if !cx.is_exact() {
                progress.next_call = cx.now().next_frame();
            }
        }
        if !cx.pass_frame(progress.next_call) {
            return Poll::Pending;
        }
        let end = progress.start.saturating_add(self.length);
        if end <= cx.now().nanos && cx.pass_moment(end) {
            (self.apply)(1.0);
            return Poll::Ready(());
        }
        let passed = cx.now().nanos.saturating_sub(progress.start);
        (self.apply)(((passed as f64 / self.length as f64) as f32).min(1.0_f32.next_down()));
        progress.next_call = cx.wake_next_frame();
        Poll::Pending
    }
}

/// Ticks once per `period` of game time, the first time one period after it is first awaited.
///
/// It never drifts, and ticks that are overdue come at once.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn every(period: Duration) -> Every {
    let period = NonZeroU64::new(nanos(period));
    let period = period.expect("`every` needs a period above zero; loop on `next_frame` instead");
    Every { period, next: None }
}

/// The timer of [`every`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a timer does nothing unless its ticks are awaited"]
pub struct Every {
    period: NonZeroU64,
    next: Option<NonZeroU64>,
}

impl Every {
    /// Waits for the next tick. Losing a race loses none.
    #[inline]
    #[must_use = "a wait does nothing unless it is awaited"]
    pub fn tick(&mut self) -> impl Repeated<Output = (), Progress = ()> {
        Tick(self)
    }
}

struct Tick<'a>(&'a mut Every);

impl Repeated for Tick<'_> {
    type Progress = ();
    type Output = ();

    #[inline]
    fn poll(self, (): &mut (), cx: &mut Context) -> Poll<()> {
        let Every { period, next } = self.0;
        let next = next.get_or_insert_with(|| period.saturating_add(cx.reached()));
        if !cx.pass_moment(next.get()) {
            return Poll::Pending;
        }
        *next = next.saturating_add(period.get());
        Poll::Ready(())
    }
}

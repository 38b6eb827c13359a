//! Waiting for an instant.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::platform::{Instant, later};
use crate::runtime::TimerKey;
use crate::runtime::observe::{Awaited, Note};
use crate::runtime::{Core, current, try_current};

/// The time that the current executor's wall timers go by.
///
/// That is `Instant::now()`, unless the executor is [deterministic](crate::Builder::deterministic).
/// Work out deadlines from it, and they hold there too.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let deadline = time::now() + Duration::from_millis(1);
///     time::sleep_until(deadline).await;
///     assert!(time::now() >= deadline);
/// });
/// ```
#[inline]
pub fn now() -> Instant {
    try_now().unwrap_or_else(Instant::now)
}

#[inline]
fn try_now() -> Option<Instant> {
    try_current(|current| current.core().wall.shown())
}

/// Waits until `duration` has passed, counted from this call. A huge duration saturates.
///
/// ```
/// use framebeat::prelude::*;
/// use std::time::Instant;
///
/// let start = Instant::now();
/// Executor::new().block_on(time::sleep(Duration::from_micros(300)));
/// assert!(start.elapsed() >= Duration::from_micros(300));
/// ```
#[inline]
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    match try_now() {
        Some(now) => sleep_until(later(now, duration)),
        None => Sleep::new(later(Instant::now(), duration), Timer::Adrift(duration)),
    }
}

/// Waits until `deadline`.
#[inline]
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::new(deadline, Timer::Unset)
}

/// The future of [`sleep`] and [`sleep_until`]. Dropping it frees its timer.
///
/// # Panics
///
/// If it must wait and there is no current executor, or that executor has shut down.
#[must_use = "a sleep does nothing unless it is awaited"]
pub struct Sleep {
    deadline: Instant,
    timer: Timer,
    site: &'static Location<'static>,
    note: Note,
}

enum Timer {
    Unset,
    /// Made with no executor to ask for the time. On a virtual clock it starts at its first poll.
    Adrift(Duration),
    Set(Arc<Core>, TimerKey),
}

impl Sleep {
    #[inline]
    #[track_caller]
    fn new(deadline: Instant, timer: Timer) -> Self {
        Self { deadline, timer, site: Location::caller(), note: Note::default() }
    }

    /// When it ends.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Whether the deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.now() >= self.deadline
    }

    fn now(&self) -> Instant {
        match &self.timer {
            Timer::Set(core, _) => core.wall.shown(),
            Timer::Unset | Timer::Adrift(_) => now(),
        }
    }

    /// Moves the deadline, even after it has passed. A task that is waiting goes on waiting.
    pub fn reset(&mut self, deadline: Instant) {
        self.deadline = deadline;
        if let Some((core, waker)) = self.cancel() {
            let key = set_timer(&core, deadline, waker);
            self.note.change(Awaited::WallTimer(deadline));
            self.timer = Timer::Set(core, key);
        }
    }

    #[inline]
    fn cancel(&mut self) -> Option<(Arc<Core>, Waker)> {
        let Timer::Set(core, key) = std::mem::replace(&mut self.timer, Timer::Unset) else {
            return None;
        };
        let waker = core.timers.cancel(key)?;
        Some((core, waker))
    }
}

fn set_timer(core: &Arc<Core>, deadline: Instant, waker: Waker) -> TimerKey {
    core.timers
        .set(core, deadline, waker)
        .expect("a timer was polled after its executor had shut down")
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if let Timer::Adrift(duration) = self.timer
            && try_current(|current| current.core().wall.is_virtual()) == Some(true)
        {
            (self.deadline, self.timer) = (later(now(), duration), Timer::Unset);
        }
        let now = self.now();
        if now >= self.deadline {
            self.note.take_back();
            // The timer is due, so it goes without this thread taking the lock of those that fire.
            self.timer = Timer::Unset;
            return Poll::Ready(());
        }
        let core = match &self.timer {
            Timer::Set(core, key) => {
                if core.timers.will_wake(*key, cx.waker()) {
                    return Poll::Pending;
                }
                core.clone()
            }
            _ => current("sleep", |current| current.core().clone()),
        };
        self.cancel();
        let key = set_timer(&core, self.deadline, cx.waker().clone());
        let (site, awaited) = (self.site, Awaited::WallTimer(self.deadline));
        self.note.leave_since(site, awaited, |_| now);
        self.timer = Timer::Set(core, key);
        Poll::Pending
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        self.cancel();
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline).finish_non_exhaustive()
    }
}

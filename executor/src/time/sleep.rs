//! Waiting for an instant.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::context::{Core, current};
use crate::platform::later;
use crate::protocol::TimerKey;

use super::alarm;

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
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(later(Instant::now(), duration))
}

/// Waits until `deadline`.
#[inline]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep { deadline, timer: None }
}

/// The future of [`sleep`] and [`sleep_until`]. Dropping it frees its timer.
///
/// # Panics
///
/// If it must wait and there is no current executor, or that executor has shut down.
#[must_use = "a sleep does nothing unless it is awaited"]
pub struct Sleep {
    deadline: Instant,
    timer: Option<(Arc<Core>, TimerKey)>,
}

impl Sleep {
    /// When it ends.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Whether the deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Moves the deadline, even after it has passed. A task that is waiting goes on waiting.
    pub fn reset(&mut self, deadline: Instant) {
        self.deadline = deadline;
        if let Some((core, waker)) = self.cancel() {
            let key = alarm::set(&core, deadline, waker);
            self.timer = Some((core, key));
        }
    }

    #[inline]
    fn cancel(&mut self) -> Option<(Arc<Core>, Waker)> {
        let (core, key) = self.timer.take()?;
        let waker = core.wall.state.lock().queue.cancel(key)?;
        Some((core, waker))
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.is_elapsed() {
            // The timer is due, so it goes without this thread taking the lock of those that fire.
            self.timer = None;
            return Poll::Ready(());
        }
        let core = match &self.timer {
            Some((core, key)) => {
                let mut state = core.wall.state.lock();
                if state.queue.get_mut(*key).is_some_and(|waker| waker.will_wake(cx.waker())) {
                    return Poll::Pending;
                }
                core.clone()
            }
            None => current("sleep", |current| current.core().clone()),
        };
        self.cancel();
        let key = alarm::set(&core, self.deadline, cx.waker().clone());
        self.timer = Some((core, key));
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

//! Waiting for an instant.

use std::fmt;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use pin_project_lite::pin_project;

use crate::context;
use crate::runtime::Handle;
use crate::task::coop;

use super::Instant;
use super::clock::{Key, Wait};

/// Waits until `duration` has passed, counted from this call. It saturates at 30 years.
///
/// # Panics
///
/// If there is no current runtime, or that has no timers.
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(Instant::now().after(duration))
}

/// Waits until `deadline`.
///
/// # Panics
///
/// If there is no current runtime, or that has no timers.
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep { timer: Timer::new(deadline), pinned: PhantomPinned }
}

pin_project! {
    /// The future of [`sleep`] and [`sleep_until`]. Dropping it frees its timer. Like tokio's it is
    /// not `Unpin`, so a program that builds on this crate builds on tokio too.
    ///
    /// # Panics
    ///
    /// If it is polled after its runtime has shut down.
    #[must_use = "a sleep does nothing unless it is awaited"]
    pub struct Sleep {
        timer: Timer,
        #[pin]
        pinned: PhantomPinned,
    }
}

impl Sleep {
    /// When it ends.
    pub fn deadline(&self) -> Instant {
        self.timer.deadline
    }

    /// Whether it has been polled or reset, and its deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.timer.has_started && self.timer.has_passed()
    }

    /// Moves the deadline, even after it has passed. A task that is waiting goes on waiting.
    pub fn reset(self: Pin<&mut Self>, deadline: Instant) {
        self.project().timer.reset(deadline);
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.project().timer.poll(cx)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline()).finish_non_exhaustive()
    }
}

pub(super) struct Timer {
    handle: Handle,
    pub(super) deadline: Instant,
    has_started: bool,
    /// The executor's timer. Its deadline is in real time.
    alarm: framebeat::time::Sleep,
    /// Its place in a clock that can be paused.
    key: Option<Key>,
}

impl Timer {
    #[track_caller]
    pub(super) fn new(deadline: Instant) -> Self {
        let handle = Handle::current();
        // Programs match on tokio's message.
        assert!(
            handle.0.has_timers,
            "A Tokio 1.x context was found, but timers are disabled. \
             Call `enable_time` on the runtime builder to enable timers."
        );
        let alarm = framebeat::time::sleep_until(deadline.into_std());
        Self { handle, deadline, has_started: false, alarm, key: None }
    }

    fn has_passed(&self) -> bool {
        match &self.handle.0.clock {
            Some(clock) => clock.has_passed(self.deadline.into_std()),
            None => self.alarm.is_elapsed(),
        }
    }

    pub(super) fn reset(&mut self, deadline: Instant) {
        (self.deadline, self.has_started) = (deadline, true);
        if self.handle.is_shut_down() {
            // The next poll panics, and the executor takes no more timers.
        } else if self.handle.0.clock.is_none() {
            self.alarm.reset(deadline.into_std());
        } else if let Some(waker) = self.leave_clock()
            && self.wait(&mut Context::from_waker(&waker)).is_ready()
        {
            waker.wake();
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let budget = ready!(coop::poll_proceed(cx));
        self.has_started = true;
        ready!(self.wait(cx));
        budget.made_progress();
        Poll::Ready(())
    }

    fn wait(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(clock) = self.handle.0.clock.clone() else { return self.poll_alarm(cx) };
        loop {
            let real_deadline =
                match clock.wait(&mut self.key, self.deadline.into_std(), cx.waker()) {
                    Wait::Until(real_deadline) => real_deadline,
                    wait => {
                        self.alarm = framebeat::time::sleep_until(self.deadline.into_std());
                        let is_over = matches!(wait, Wait::Over);
                        return if is_over { Poll::Ready(()) } else { self.unless_shut_down() };
                    }
                };
            if self.alarm.deadline() != real_deadline {
                self.alarm = framebeat::time::sleep_until(real_deadline);
            }
            ready!(self.poll_alarm(cx));
        }
    }

    fn poll_alarm(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.handle.is_shut_down() && !self.alarm.is_elapsed() {
            return self.unless_shut_down();
        }
        let _entered = (!context::is_current(&self.handle)).then(|| self.handle.executor().enter());
        Pin::new(&mut self.alarm).poll(cx)
    }

    /// A task that was in a poll when the shutdown began is about to be dropped. Anything else
    /// would wait for ever.
    fn unless_shut_down(&self) -> Poll<()> {
        let is_doomed = context::IN_ASYNC_TASK.get() && context::is_current(&self.handle);
        // Programs match on tokio's message.
        assert!(
            is_doomed || !self.handle.is_shut_down(),
            "A Tokio 1.x context was found, but it is being shutdown."
        );
        Poll::Pending
    }

    fn leave_clock(&mut self) -> Option<Waker> {
        self.handle.0.clock.as_ref()?.cancel(self.key.take()?)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.leave_clock();
    }
}

impl UnwindSafe for Timer {}
impl RefUnwindSafe for Timer {}

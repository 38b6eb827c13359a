//! Awaiting a future that never wakes its task.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::AcqRel, Ordering::Release};
use std::task::{Context, Poll, Wake, Waker};

use futures::FutureExt;
use futures::task::AtomicWaker;
use pin_project_lite::pin_project;

use crate::phase::Phase;
use crate::runtime::observe::{Awaited, noted};
use crate::runtime::phase::Beat;
use crate::runtime::{current, try_current};

use super::NextPhase;
use super::next_phase::next_check;

/// Awaits a future that never wakes its task, by polling it once a frame. macroquad's are like that.
///
/// `future` is polled at once, so one that is ready costs no frame, and then in `Update` of each
/// later frame. If it does wake, it is polled for that too. Other wakes of the task do not reach it,
/// so a future that counts its polls as frames keeps time inside [`race`](crate::race).
///
/// The polls stop while the task is paused, and go on while game time merely stands still. They go
/// by frames on the [fixed clock](crate::TaskBuilder::on_fixed_clock) too, and a
/// [fast-forward](crate::GroupHandle::fast_forward) adds none.
///
/// A `Send` task may poll it on any thread. Use [`spawn_local`](crate::spawn_local) for a future that
/// calls an engine, since it may be `Send` and still need the main thread.
///
/// # Panics
///
/// If it has to wait with no current executor.
///
/// ```
/// use std::sync::mpsc;
/// use std::task::Poll;
///
/// use framebeat::poll_each_frame;
/// use framebeat::prelude::*;
///
/// // This future ignores its waker, so nothing tells the task that the file has come.
/// let (deliver, file) = mpsc::channel();
/// let load = std::future::poll_fn(move |_| file.try_recv().map_or(Poll::Pending, Poll::Ready));
///
/// let mut exec = Executor::new();
/// let level = exec.spawn_local(poll_each_frame(load));
/// exec.tick(&mut (), Duration::from_millis(16));
/// deliver.send("the crypt").unwrap();
/// exec.tick(&mut (), Duration::from_millis(16));
/// assert_eq!(exec.block_on(level).unwrap(), "the crypt");
/// ```
#[track_caller]
pub fn poll_each_frame<F: Future>(future: F) -> impl Future<Output = F::Output> {
    noted(Awaited::Condition, PollEachFrame { future, wakes: Arc::default(), waiting: None })
}

pin_project! {
    struct PollEachFrame<F> {
        #[pin]
        future: F,
        wakes: Arc<OwnWakes>,
        waiting: Option<Waiting>,
    }
}

impl<F: Future> Future for PollEachFrame<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let was_woken = this.wakes.take(cx.waker());
        let is_due = this.waiting.as_mut().is_none_or(|waiting| waiting.has_new_frame(cx));
        if !was_woken && !is_due {
            return Poll::Pending;
        }
        let waker = Waker::from(this.wakes.clone());
        // Outside a step, frames can pass during the poll. A future that is ready needs no executor.
        let polled_in = try_current(|current| current.with_beat(Beat::frame));
        let polled = this.future.poll(&mut Context::from_waker(&waker));
        if polled.is_ready() {
            *this.waiting = None;
            return polled;
        }
        let polled_in = polled_in.unwrap_or_else(frame_number);
        if let Some(waiting) = this.waiting {
            waiting.polled_in = polled_in;
        } else {
            *this.waiting = Some(Waiting::begin(polled_in, cx));
            // No wait was listed for an `Update` that came during the first poll.
            if latest_update() > polled_in {
                waker.wake();
            }
        }
        Poll::Pending
    }
}

/// The wait for the frame of the next poll.
struct Waiting {
    update: NextPhase,
    polled_in: u64,
}

impl Waiting {
    fn begin(polled_in: u64, cx: &mut Context<'_>) -> Self {
        let mut waiting = Self { polled_in, update: next_check(Phase::Update) };
        waiting.has_reached_update(cx);
        waiting
    }

    /// An `Update` can follow a poll in the same frame, and a fast-forward repeats it.
    fn has_new_frame(&mut self, cx: &mut Context<'_>) -> bool {
        self.has_reached_update(cx) && frame_number() != self.polled_in
    }

    /// Either way, the task is left waiting for an `Update`.
    fn has_reached_update(&mut self, cx: &mut Context<'_>) -> bool {
        let mut has_reached = false;
        while self.update.poll_unpin(cx).is_ready() {
            (self.update, has_reached) = (next_check(Phase::Update), true);
        }
        has_reached
    }
}

fn frame_number() -> u64 {
    current("poll_each_frame", |current| current.with_beat(Beat::frame))
}

/// The number of the latest frame that has reached `Update`.
fn latest_update() -> u64 {
    current("poll_each_frame", |current| current.with_beat(|beat| beat.begun(Phase::Update)))
}

/// The waker that the future is given, which tells its wakes from the task's others.
#[derive(Default)]
struct OwnWakes {
    was_woken: AtomicBool,
    task: AtomicWaker,
}

impl OwnWakes {
    /// Returns whether there was a wake since the last call. Any later one reaches `task`, since it is
    /// registered before the flag is read, as `AtomicWaker` asks.
    fn take(&self, task: &Waker) -> bool {
        self.task.register(task);
        self.was_woken.swap(false, AcqRel)
    }
}

impl Wake for OwnWakes {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Release);
        self.task.wake();
    }
}

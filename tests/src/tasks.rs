//! Small tasks that many tests need.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::mpsc;
use std::task::{Poll, Waker};

use framebeat::{Phase, next_frame, next_phase, yield_now};

use crate::Counter;

/// Counts each frame in which it resumes, forever.
pub async fn count_frames(frames: Counter) {
    loop {
        next_frame().await;
        frames.bump();
    }
}

/// Counts each of its polls and yields, forever.
pub async fn count_yields(polls: Counter) {
    loop {
        polls.bump();
        yield_now().await;
    }
}

/// Runs `future`, and counts each poll of it once that poll has returned.
pub async fn count_polls<F: Future>(polls: Counter, future: F) -> F::Output {
    let mut future = pin!(future);
    poll_fn(|cx| {
        let polled = future.as_mut().poll(cx);
        polls.bump();
        polled
    })
    .await
}

/// Runs `future`, and returns the number of the frame in which it ended.
pub async fn frame_of(future: impl Future) -> u64 {
    future.await;
    next_phase(Phase::Render).await.index()
}

/// The waker that polls this future.
pub async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Owns `value` and never ends.
pub async fn hold<T>(value: T) {
    let _held = value;
    pending().await
}

/// Makes a place where a thread blocks until the test lets it go on.
pub fn roadblock() -> (Roadblock, RoadblockKey) {
    let (arrive, arrivals) = mpsc::channel();
    let (release, released) = mpsc::channel();
    (Roadblock { arrive, released }, RoadblockKey { arrivals, _release: release })
}

/// The blocking side of a [`roadblock`].
pub struct Roadblock {
    arrive: mpsc::Sender<()>,
    released: mpsc::Receiver<()>,
}

impl Roadblock {
    /// Blocks this thread until the key is dropped.
    pub fn block(self) {
        // Either call fails only because the key is gone, which means "go on".
        let _ = self.arrive.send(());
        let _ = self.released.recv();
    }
}

/// Lifts its [`Roadblock`] when dropped.
pub struct RoadblockKey {
    arrivals: mpsc::Receiver<()>,
    _release: mpsc::Sender<()>,
}

impl RoadblockKey {
    /// Blocks until a thread has reached the roadblock.
    #[track_caller]
    pub fn await_arrival(&self) {
        self.arrivals.recv().expect("the roadblock was dropped unreached");
    }
}

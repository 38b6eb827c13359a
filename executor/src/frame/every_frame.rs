//! A wait for the next frame that outlives the `select!` it is polled in.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::stream::{FusedStream, Stream};

use super::{Frame, NextPhase, next_frame};

/// Ticks once a frame, in `Update`. Use it in place of [`next_frame`] in a loop around `race` or
/// `select!`.
///
/// A `next_frame()` that loses a race is dropped, even if its frame has come, and the next one
/// waits for the frame after. This keeps its wait, so the other branch cannot make it miss a frame.
/// Frames that pass while nobody polls it come as one tick.
///
/// ```
/// use framebeat::prelude::*;
///
/// let (mut exec, hits) = (Executor::new(), Signal::new());
/// let mut feed = hits.subscribe();
/// exec.new_task().priority(Priority::High).spawn_local(async move {
///     loop {
///         next_frame().await;
///         hits.emit(10);
///     }
/// });
/// let third = exec.spawn_local(async move {
///     let (mut frames, mut damage) = (every_frame(), 0);
///     loop {
///         match race(feed.recv(), frames.tick()).await {
///             Either::Left(hit) => damage += hit.unwrap(),
///             Either::Right(frame) if frame.index() == 3 => return damage,
///             Either::Right(_) => {}
///         }
///     }
/// });
/// assert_eq!(exec.run(&mut (), third).unwrap().unwrap(), 30);
/// ```
pub fn every_frame() -> EveryFrame {
    EveryFrame(next_frame())
}

/// The ticker of [`every_frame`]. It is also a [`Stream`] that never ends.
#[derive(Debug)]
#[must_use = "a ticker does nothing unless it is polled"]
pub struct EveryFrame(NextPhase);

impl EveryFrame {
    /// Waits for the next frame. Dropping the future loses none.
    ///
    /// # Panics
    ///
    /// If it is polled with no current executor.
    pub async fn tick(&mut self) -> Frame {
        std::future::poll_fn(|cx| self.poll_tick(cx)).await
    }

    fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Frame> {
        let frame = ready!(Pin::new(&mut self.0).poll(cx));
        self.0 = next_frame();
        Poll::Ready(frame)
    }
}

impl Stream for EveryFrame {
    type Item = Frame;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Frame>> {
        self.poll_tick(cx).map(Some)
    }
}

impl FusedStream for EveryFrame {
    fn is_terminated(&self) -> bool {
        false
    }
}

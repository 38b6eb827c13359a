//! Drawing one frame while the next is simulated.
//!
//! A fixed set of buffers goes round: from the owner through `submitted` to a task on the module,
//! and back through `drawn`. The owner watches that task's handle whenever it waits, so the end of
//! the task, for whatever reason, ends the wait.

use std::fmt;
use std::future::poll_fn;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::task::{Context, Poll};

use concurrent_queue::{ConcurrentQueue, PopError};
use futures::FutureExt;

use crate::error::panic_message;
use crate::module::{Local, Module};
use crate::platform::{AtomicWaker, discard};
use crate::runtime::task::Traits;
use crate::task::{JoinError, JoinHandle, Spec, yield_now};

/// Lets a module draw frame N while frame N+1 is simulated.
///
/// There are never more frames in flight than buffers. Two let drawing overlap simulation; each
/// further one absorbs a slow draw, and can add a frame of delay. Frames are drawn in the order of
/// submission, also during a pause, and a steady frame allocates nothing.
///
/// Dropping the pipeline lets the module finish the frames that it has.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let render = exec.handle().module("render", Vec::new)?;
/// let shown = exec.run(&mut (), async {
///     let buffers = [String::new(), String::new()];
///     let mut pipeline = Pipeline::new(&render, buffers, |screen, text| screen.push(text.len()));
///     for frame in 1..=3 {
///         next_phase(Phase::Render).await;
///         let mut slot = pipeline.acquire().await.expect("the renderer runs");
///         slot.clear();
///         slot.push_str(&"*".repeat(frame));
///         slot.submit();
///     }
///     pipeline.flush().await.expect("the renderer runs");
///     render.call(|screen| screen.clone()).await.unwrap()
/// });
/// assert_eq!(shown.unwrap(), [1, 2, 3]);
/// # Ok::<(), framebeat::Error>(())
/// ```
pub struct Pipeline<B> {
    ring: Arc<Ring<B>>,
    /// The buffer of the current slot, or of one that was not submitted.
    held: Option<B>,
    buffers: usize,
    drawer: Result<JoinHandle<()>, PipelineError>,
}

/// Why a [`Pipeline`] draws no more. Every later call returns the same error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// The module has stopped, or the group that made the pipeline was cancelled.
    #[error("the pipeline has stopped: its module has ended, or its group was cancelled")]
    Stopped,
    /// A draw panicked. The module carries on.
    #[error("the pipeline's draw panicked: {message}")]
    #[non_exhaustive]
    Panicked {
        /// The panic's message.
        message: String,
    },
}

/// A free buffer of a [`Pipeline`], as its last draw left it.
///
/// If it is dropped without [`submit`](Self::submit), the next slot has the same buffer.
#[must_use = "nothing is drawn until `submit` is called"]
pub struct FrameSlot<'a, B>(&'a mut Pipeline<B>);

struct Ring<B> {
    submitted: Leg<B>,
    drawn: Leg<B>,
}

/// A queue with room for every buffer, and one reader.
struct Leg<B> {
    queue: ConcurrentQueue<B>,
    reader: AtomicWaker,
}

impl<B> Leg<B> {
    fn new(buffers: usize) -> Self {
        Self { queue: ConcurrentQueue::bounded(buffers), reader: AtomicWaker::default() }
    }

    fn send(&self, buffer: B) {
        assert!(self.queue.push(buffer).is_ok(), "a leg has room, and is closed by its sender");
        self.reader.wake();
    }
}

impl<B: Send + 'static> Pipeline<B> {
    /// Starts a task on `module` that calls `draw` with each submitted buffer.
    ///
    /// Like any task, it joins its spawner's group, and its ring unless `module` has one.
    ///
    /// # Panics
    ///
    /// If there are no `buffers`.
    #[track_caller]
    pub fn new<S: 'static>(
        module: &Module<S>,
        buffers: impl IntoIterator<Item = B>,
        draw: impl FnMut(&mut S, &mut B) + Send + 'static,
    ) -> Self {
        let free = Vec::from_iter(buffers);
        let buffers = free.len();
        assert!(buffers > 0, "`Pipeline::new` was given no buffers; two let frames overlap");
        let ring = Arc::new(Ring { submitted: Leg::new(buffers), drawn: Leg::new(buffers) });
        free.into_iter().for_each(|buffer| ring.drawn.send(buffer));
        // A pause menu has to be drawn too.
        let spec = Spec { traits: Traits::WHILE_PAUSED, ..Spec::here() };
        let own_ring = ring.clone();
        let drawer = module.spawn_as(spec, |state| draw_frames(state, own_ring, draw));
        Self { ring, held: None, buffers, drawer: Ok(drawer) }
    }
}

impl<B> Pipeline<B> {
    /// Waits for a free buffer. No phase waits with it: frames go on, and the caller misses them.
    ///
    /// # Errors
    ///
    /// If the module has stopped or a draw has panicked, before or during the wait.
    pub async fn acquire(&mut self) -> Result<FrameSlot<'_, B>, PipelineError> {
        poll_fn(|cx| self.poll_until(cx, Self::hold_buffer)).await?;
        Ok(FrameSlot(self))
    }

    /// A free buffer, or `None` if all are in flight and this frame should be skipped.
    ///
    /// # Errors
    ///
    /// If the module has stopped or a draw has panicked.
    pub fn try_acquire(&mut self) -> Result<Option<FrameSlot<'_, B>>, PipelineError> {
        self.check()?;
        Ok(self.hold_buffer().then_some(FrameSlot(self)))
    }

    /// Waits until every submitted frame has been drawn.
    ///
    /// # Errors
    ///
    /// As for [`acquire`](Self::acquire).
    pub async fn flush(&mut self) -> Result<(), PipelineError> {
        poll_fn(|cx| self.poll_until(cx, |pipeline| pipeline.in_flight() == 0)).await
    }

    /// How many frames have been submitted and not yet drawn to the end.
    pub fn in_flight(&self) -> usize {
        self.buffers - self.ring.drawn.queue.len() - usize::from(self.held.is_some())
    }

    fn hold_buffer(&mut self) -> bool {
        if self.held.is_none() {
            self.held = self.ring.drawn.queue.pop().ok();
        }
        self.held.is_some()
    }

    fn check(&mut self) -> Result<(), PipelineError> {
        let drawer = self.drawer.as_mut().map_err(|error| error.clone())?;
        match drawer.is_finished().then(|| drawer.now_or_never()).flatten() {
            Some(ending) => Err(self.stop(ending)),
            None => Ok(()),
        }
    }

    fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        is_ready: impl Fn(&mut Self) -> bool,
    ) -> Poll<Result<(), PipelineError>> {
        self.check()?;
        if is_ready(self) {
            return Poll::Ready(Ok(()));
        }
        self.ring.drawn.reader.register(cx.waker());
        if let Ok(drawer) = &mut self.drawer
            && let Poll::Ready(ending) = drawer.poll_unpin(cx)
        {
            return Poll::Ready(Err(self.stop(ending)));
        }
        if is_ready(self) { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn stop(&mut self, ending: Result<(), JoinError>) -> PipelineError {
        let payload = ending.err().and_then(|error| error.try_into_panic().ok());
        let message = payload.as_deref().map(|payload| panic_message(payload).to_owned());
        let error =
            message.map_or(PipelineError::Stopped, |message| PipelineError::Panicked { message });
        discard(payload);
        self.drawer = Err(error.clone());
        error
    }
}

async fn draw_frames<S: 'static, B>(
    state: Local<S>,
    ring: Arc<Ring<B>>,
    mut draw: impl FnMut(&mut S, &mut B),
) {
    let Ring { submitted, drawn } = &*ring;
    let next = |cx: &mut Context<'_>| {
        submitted.reader.register(cx.waker());
        match submitted.queue.pop() {
            Err(PopError::Empty) => Poll::Pending,
            popped => Poll::Ready(popped.ok()),
        }
    };
    while let Some(mut buffer) = poll_fn(next).await {
        state.with(|state| draw(state, &mut buffer));
        drawn.send(buffer);
        // A module that never catches up must still answer its calls, and be able to stop.
        yield_now().await;
    }
}

impl<B> Drop for Pipeline<B> {
    fn drop(&mut self) {
        self.ring.submitted.queue.close();
        self.ring.submitted.reader.wake();
    }
}

impl<B> FrameSlot<'_, B> {
    /// Hands the buffer to the module to be drawn.
    pub fn submit(self) {
        self.0.ring.submitted.send(self.0.held.take().expect("a slot has a buffer"));
    }
}

impl<B> Deref for FrameSlot<'_, B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.0.held.as_ref().expect("a slot has a buffer")
    }
}

impl<B> DerefMut for FrameSlot<'_, B> {
    fn deref_mut(&mut self) -> &mut B {
        self.0.held.as_mut().expect("a slot has a buffer")
    }
}

impl<B> fmt::Debug for Pipeline<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("buffers", &self.buffers)
            .field("in_flight", &self.in_flight())
            .finish_non_exhaustive()
    }
}

impl<B: fmt::Debug> fmt::Debug for FrameSlot<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FrameSlot").field(&**self).finish()
    }
}

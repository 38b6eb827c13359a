//! Letting go of something while the task that holds it is paused.
//!
//! A paused task is not polled, so it cannot let go by itself. But a semaphore notices when the
//! first in its line is paused, and wakes the one behind. So the task lines up for more permits than
//! there are, and a waker that does the letting go lines up behind it. That adds no poll to a task
//! that is not paused, which would change the order of a deterministic run.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crate::platform::Mutex;
use crate::sync::Semaphore;

struct Release<T> {
    /// What is held, and the task to tell when it is let go.
    state: Mutex<Option<(T, Waker)>>,
}

impl<T> Wake for Release<T> {
    fn wake(self: Arc<Self>) {
        let state = self.state.lock().take();
        if let Some((held, task)) = state {
            drop(held);
            task.wake();
        }
    }
}

/// Holds `held` while it awaits `future`. If the task is paused meanwhile, `held` is dropped at
/// once, and this returns `None` when the task resumes.
pub(super) async fn hold_unless_paused<T: Send + 'static, F: Future>(
    held: T,
    future: F,
) -> Option<F::Output> {
    let release = Arc::new(Release { state: Mutex::new(Some((held, Waker::noop().clone()))) });
    let on_pause = Waker::from(release.clone());
    let line = Semaphore::new(1);
    let mut first = pin!(line.acquire_many(2));
    // It is dropped before `first`, whose leaving would wake it.
    let mut second = pin!(line.acquire());
    let mut future = pin!(future);
    let mut is_in_line = false;
    poll_fn(|cx| {
        match &mut *release.state.lock() {
            Some((_, task)) => task.clone_from(cx.waker()),
            None => return Poll::Ready(None),
        }
        let polled = future.as_mut().poll(cx);
        if polled.is_pending() && !std::mem::replace(&mut is_in_line, true) {
            let _ = first.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            // It gets its permit at once if `first` has been passed over already.
            if second.as_mut().poll(&mut Context::from_waker(&on_pause)).is_ready() {
                on_pause.wake_by_ref();
            }
        }
        polled.map(Some)
    })
    .await
}

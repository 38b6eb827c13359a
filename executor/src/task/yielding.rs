//! Giving up the thread.

use std::future::poll_fn;
use std::task::{Context, Poll};

use crate::runtime::admission;
use crate::runtime::running;
use crate::runtime::task::Marks;

/// Goes to the back of the task's ring. The current phase stops waiting for the task.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// exec.spawn_local(async {
///     loop {
///         yield_now().await;
///     }
/// });
/// exec.tick(&mut (), Duration::from_millis(16)); // It returns all the same.
/// ```
#[inline]
pub fn yield_now() -> impl Future<Output = ()> + Send + Unpin + 'static {
    yield_if(|| true)
}

/// Yields only if the task has used up its [slice](crate::Builder::slice), the frame is about to
/// need the thread, more urgent work waits, or the task has been aborted or paused. Otherwise it
/// costs a few nanoseconds.
///
/// Put one in each loop that may run long.
///
/// ```
/// use framebeat::prelude::*;
///
/// async fn bake(cells: &mut [f32]) {
///     for cell in cells {
///         *cell = cell.sqrt();
///         checkpoint().await;
///     }
/// }
///
/// let mut cells = [4.0; 1000];
/// Executor::new().block_on(bake(&mut cells));
/// assert_eq!(cells, [2.0; 1000]);
/// ```
#[inline]
pub fn checkpoint() -> impl Future<Output = ()> + Send + Unpin + 'static {
    yield_if(|| {
        running(|thread| {
            thread.is_some_and(|thread| {
                thread
                    .poller
                    .with_task(|task| task.is_some_and(|t| admission::should_yield(thread, t)))
            })
        })
    })
}

#[inline]
fn yield_if(condition: impl Fn() -> bool + Unpin) -> impl Future<Output = ()> + Unpin {
    let mut has_yielded = false;
    poll_fn(move |cx: &mut Context<'_>| {
        if has_yielded || !condition() {
            return Poll::Ready(());
        }
        has_yielded = true;
        running(|thread| thread.map(|thread| thread.poller.mark(Marks::YIELDED)));
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

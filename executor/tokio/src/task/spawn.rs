//! Starting tasks, yielding and blocking.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use framebeat::TaskBuilder;

use crate::budget;
use crate::context::{self, MODE, Mode};
use crate::runtime::{Handle, lend_worker};

use super::JoinHandle;
use super::harness::{Harness, Home};
use super::join::Abort;
use super::outcome::Outcome;
use super::spawning_in::plain_task;

/// A future larger than this is boxed, so that it is not copied from frame to frame of the stack.
const LARGEST_INLINE_FUTURE: usize = 2048;

/// Starts a task on the current runtime. It takes its ring and group from the task that calls.
///
/// # Panics
///
/// If there is no current runtime.
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    spawn_on(Handle::current(), None, future)
}

/// As [`spawn`], with the ring, name, group and timing of `task`. tokio has no such call.
///
/// Unlike a task that `task` spawns by itself, this one has an [`id`](super::id) and tokio's
/// [budget](super::coop), which makes always-ready sockets and channels yield.
///
/// ```
/// # use framebeat_tokio as tokio;
/// use framebeat::{Priority, checkpoint, new_task};
///
/// # #[tokio::main] async fn main() {
/// let bake = tokio::task::spawn_with(new_task().name("bake").priority(Priority::Low), async {
///     let mut light = 0.0;
///     for ray in 0..1000 {
///         light += f64::from(ray).sqrt();
///         checkpoint().await;
///     }
///     light
/// });
/// assert!(bake.await.unwrap() > 0.0);
/// # }
/// ```
///
/// # Panics
///
/// If there is no current runtime.
#[track_caller]
pub fn spawn_with<F>(task: TaskBuilder, future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    spawn_on(Handle::current(), Some(task), future)
}

#[inline]
#[track_caller]
pub(crate) fn spawn_on<F>(
    handle: Handle,
    task: Option<TaskBuilder>,
    future: F,
) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    if size_of::<F>() > LARGEST_INLINE_FUTURE {
        spawn_inline(handle, task, Box::pin(future))
    } else {
        spawn_inline(handle, task, future)
    }
}

#[track_caller]
fn spawn_inline<F>(handle: Handle, task: Option<TaskBuilder>, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let outcome = Outcome::new();
    // Not in a closure, which would lose the caller's line.
    let task = if let Some(task) = task { task } else { plain_task(&handle) };
    let task = task.spawn(Harness::new(future, outcome.clone(), Home::Workers(handle)));
    JoinHandle::shared(outcome, Abort::Executor(task.abort_handle()))
}

/// Runs `work` on a thread that may block. A shutdown waits for it.
///
/// # Panics
///
/// If there is no current runtime, or the system refuses the first such thread.
#[track_caller]
pub fn spawn_blocking<F, R>(work: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    spawn_blocking_on(Handle::current(), work)
}

#[track_caller]
pub(crate) fn spawn_blocking_on<F, R>(handle: Handle, work: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    let outcome = Outcome::new();
    let (reactor, is_shut_down) = (handle.reactor().clone(), handle.is_shut_down());
    let job = Harness::new(async { work() }, outcome.clone(), Home::Blocking(handle));
    if is_shut_down {
        drop(job);
        return JoinHandle::shared(outcome, Abort::Needless);
    }
    // tokio keeps threads for its file operations anyway, and programs expect one limit for both.
    let task = reactor.spawn_blocking(move || {
        let _ = pin!(job).poll(&mut Context::from_waker(Waker::noop()));
    });
    JoinHandle::shared(outcome, Abort::Blocking(task.abort_handle()))
}

/// Runs `work`, which may block, on this thread. Another thread takes over this thread's other
/// tasks meanwhile. Futures that are joined or raced with the caller inside its task do wait.
///
/// ```
/// # use framebeat_tokio as tokio;
/// #[tokio::main(worker_threads = 1)]
/// async fn main() {
///     let outer = tokio::spawn(async {
///         let (answer, answered) = std::sync::mpsc::channel();
///         tokio::spawn(async move { answer.send(42) });
///         tokio::task::block_in_place(|| answered.recv())
///     });
///     assert_eq!(outer.await.unwrap(), Ok(42));
/// }
/// ```
///
/// # Panics
///
/// In a current-thread runtime and in a [`LocalSet`](super::LocalSet), whose tasks cannot move.
#[track_caller]
pub fn block_in_place<F: FnOnce() -> R, R>(work: F) -> R {
    // Programs match on tokio's message.
    assert!(
        MODE.get() != Mode::Confined,
        "cannot call `block_in_place` from a `current_thread` runtime or from within a `LocalSet`"
    );
    let _marks = (context::set(&MODE, Mode::Sync), context::set(&context::IN_ASYNC_TASK, false));
    // tokio's own call lets `work` use `blocking_recv` and its like.
    lend_worker(|| budget::unlimited(|| real_tokio::task::block_in_place(work)))
}

/// Lets the other ready tasks of this ring run first.
pub async fn yield_now() {
    let mut plain = framebeat::yield_now();
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            Poll::Ready(())
        } else if context::put_off(cx.waker()) {
            Poll::Pending
        } else {
            std::pin::Pin::new(&mut plain).poll(cx)
        }
    })
    .await;
}

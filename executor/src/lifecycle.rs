//! Pausing, resuming, shutting down and failing, from any thread, and hearing of it.

use std::collections::BTreeSet;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::StreamExt;
use futures::channel::oneshot;
use futures::stream::{FusedStream, Stream};

use crate::error::Error;
use crate::runtime::task::Traits;
use crate::runtime::threads::{self, LifecycleState, Subscriber};
use crate::runtime::{Core, Current, thread_of};
use crate::task::{Bound, Handle, JoinHandle, Spec};

impl Handle {
    /// Where the executor is in its life.
    pub fn state(&self) -> LifecycleState {
        self.core().status.state()
    }

    /// Stops the polls and the game clock of every task but `main` and the
    /// [`while_paused`](crate::TaskBuilder::while_paused) ones. Frames go on for those.
    ///
    /// It does not block: a poll that has started finishes. Wakes are kept, wall time goes on, and
    /// held locks stay held. It does nothing once shutdown has been asked for.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let fuse = exec.spawn(wait(Duration::from_secs(1)));
    /// exec.handle().pause();
    /// exec.advance(&mut (), Duration::from_secs(5));
    /// assert!(!fuse.is_finished());
    /// exec.handle().resume();
    /// exec.advance(&mut (), Duration::from_secs(1));
    /// assert!(fuse.is_finished());
    /// ```
    pub fn pause(&self) {
        threads::pause(self.core());
    }

    /// Lifts the executor's pause. Groups keep their own.
    pub fn resume(&self) {
        threads::resume(self.core());
    }

    /// Waits until the pauses made before its first poll, of the executor or of groups, have taken
    /// hold everywhere: every poll that was in progress, on a worker, a module or the frame
    /// thread, has ended, and every module call that had been made has run.
    /// Blocking closures are not waited for.
    ///
    /// Await it where the pause does not apply: in `main`, a `while_paused` task or another thread.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// Executor::new().block_on(async {
    ///     let handle = Handle::current();
    ///     handle.pause();
    ///     handle.paused().await; // No game code runs now: a good moment to save.
    ///     handle.resume();
    /// });
    /// ```
    pub fn paused(&self) -> impl Future<Output = ()> + Send + use<> {
        let executor = self.clone();
        async move {
            await_polls(executor.core()).await;
            // A paused task makes no more calls now, but those that it has made are still to run.
            let last_calls = follow_queued_calls(&executor);
            for call in last_calls {
                let _ = call.await;
            }
            await_polls(executor.core()).await;
        }
    }

    /// Asks for a graceful shutdown: the state becomes `Stopping`, and every pause is lifted.
    ///
    /// [`Executor::run`](crate::Executor::run) then shuts down and returns. A host that calls `tick`
    /// sees the [`state`](Self::state), and calls [`shutdown`](crate::Executor::shutdown).
    pub fn request_shutdown(&self) {
        threads::request_shutdown(self.core());
    }

    /// Ends the executor with an error, with no grace: every task is cancelled, `run` returns
    /// `None`, and [`ShutdownReport::failure`](crate::ShutdownReport::failure) holds the first
    /// such error.
    pub fn fail(&self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) {
        threads::fail(self.core(), Error::Failed(error.into().into()));
    }

    /// Every change of state after this call, in order. The stream ends after a final one.
    ///
    /// A task that has made or polled such a stream *listens* until it drops it: a shutdown keeps
    /// ticking for it, up to the grace period.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use futures::StreamExt;
    ///
    /// let exec = Executor::new();
    /// let changes = exec.handle().lifecycle();
    /// exec.handle().pause();
    /// drop(exec);
    ///
    /// use LifecycleState::*;
    /// let seen: Vec<_> = Executor::new().block_on(changes.collect());
    /// assert_eq!(seen, [Running, Paused, Stopping, Stopped]);
    /// ```
    pub fn lifecycle(&self) -> Lifecycle {
        self.subscribe().0
    }

    fn subscribe(&self) -> (Lifecycle, LifecycleState) {
        let (subscriber, state) = self.core().status.subscribe();
        let mut stream =
            Lifecycle { subscriber, core: self.core().clone(), listening: None, has_ended: false };
        stream.listen_if_in_task();
        (stream, state)
    }

    /// Waits until shutdown has been asked for. The shutdown then keeps ticking, up to its grace
    /// period, until the guard is dropped.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let fade_out = exec.spawn(async {
    ///     let _guard = Handle::current().shutdown_requested().await;
    ///     wait_frames(2).await;
    /// });
    /// exec.shutdown(&mut (), Duration::from_secs(10));
    /// assert!(Executor::new().block_on(fade_out).is_ok());
    /// ```
    pub fn shutdown_requested(&self) -> impl Future<Output = ShutdownGuard> + Send + use<> {
        let guard = ShutdownGuard::new(self.core());
        let (mut changes, mut state) = self.subscribe();
        async move {
            while !state.is_ending() {
                state = changes.next().await.unwrap_or(LifecycleState::Stopped);
            }
            guard
        }
    }

    /// How many workers the executor was built with.
    pub fn workers(&self) -> usize {
        self.core().idle.worker_seats().len()
    }

    /// How many of them take work.
    pub fn active_workers(&self) -> usize {
        self.core().idle.active_workers()
    }

    /// Lets only `count` workers take work, or all of them if there are fewer. The others finish
    /// their poll and sleep, and what they had queued goes to the rest. With none active, `Send`
    /// tasks run on the frame thread.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::<()>::builder().workers(3).build()?;
    /// exec.handle().set_active_workers(0); // On battery.
    /// let task = exec.spawn(async { 1 });
    /// assert_eq!(exec.block_on(task).unwrap(), 1);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn set_active_workers(&self, count: usize) {
        threads::set_active_workers(self.core(), count.min(self.workers()));
    }
}

/// Waits until every thread has been between two polls.
async fn await_polls(core: &Core) {
    let (call, answered) = oneshot::channel();
    let call = Arc::new(call);
    core.idle.seats().iter().for_each(|seat| seat.summon(Some(&call)));
    core.modules.mailboxes().iter().for_each(|mailbox| mailbox.seat().summon(Some(&call)));
    drop(call);
    // The last thread to answer drops the sender.
    let _ = answered.await;
}

/// Makes an empty call behind the queued calls of each mailbox and ring.
fn follow_queued_calls(executor: &Handle) -> Vec<JoinHandle<()>> {
    let core = executor.core();
    let modules =
        core.modules.mailboxes().into_iter().map(|mail| (mail.clone(), Bound::Module(mail)));
    let mut followers = Vec::new();
    for (mailbox, thread) in
        modules.chain([(core.queues.frame_mailbox().clone(), Bound::FrameThread)])
    {
        let mut rings = BTreeSet::new();
        mailbox.visit(|task| rings.extend(task.traits().any(Traits::CALL).then(|| task.ring())));
        followers.extend(rings.into_iter().map(|ring| {
            let spec = Spec { ring: Some(ring), traits: Traits::CALL, ..Spec::here() };
            Current::of(&executor.scope, |current| spec.spawn_on(current, &thread, || async {}))
        }));
    }
    followers
}

/// Keeps a graceful shutdown ticking. It comes from [`Handle::shutdown_requested`].
#[must_use = "the shutdown goes ahead when the guard is dropped"]
pub struct ShutdownGuard(Arc<Core>);

impl ShutdownGuard {
    fn new(core: &Arc<Core>) -> Self {
        core.status.add_listener();
        Self(core.clone())
    }
}

impl Drop for ShutdownGuard {
    fn drop(&mut self) {
        if self.0.status.remove_listener() {
            self.0.idle.frame_seat().unpark();
        }
    }
}

impl fmt::Debug for ShutdownGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShutdownGuard").finish_non_exhaustive()
    }
}

/// The stream of [`Handle::lifecycle`]. It keeps every change until it is read.
#[must_use = "a stream does nothing unless it is polled"]
pub struct Lifecycle {
    subscriber: Arc<Subscriber>,
    core: Arc<Core>,
    listening: Option<ShutdownGuard>,
    /// Not read off the queue, which another thread closes: `select!` asks first and then polls.
    has_ended: bool,
}

impl Lifecycle {
    fn listen_if_in_task(&mut self) {
        if self.listening.is_none()
            && thread_of(&*self.core, |thread| {
                thread.is_some_and(|t| t.poller.with_task(|task| task.is_some()))
            })
        {
            self.listening = Some(ShutdownGuard::new(&self.core));
        }
    }
}

impl Stream for Lifecycle {
    type Item = LifecycleState;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<LifecycleState>> {
        self.listen_if_in_task();
        let polled = self.subscriber.poll_change(cx);
        self.has_ended |= polled == Poll::Ready(None);
        polled
    }
}

impl FusedStream for Lifecycle {
    fn is_terminated(&self) -> bool {
        self.has_ended
    }
}

impl fmt::Debug for Lifecycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lifecycle").finish_non_exhaustive()
    }
}

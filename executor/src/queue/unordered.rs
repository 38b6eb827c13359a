//! Tasks that run side by side.
//!
//! A limit is a semaphore that each task waits for in its own poll, so a task that is paused or
//! cancelled before it starts never has a slot. For `join`, tasks are counted by round, and each
//! call of `join` begins a new round.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::future::{MaybeDone, maybe_done};
use pin_project_lite::pin_project;

use crate::platform::Mutex;
use crate::priority::Priority;
use crate::runtime::observe::{Awaited, noted};
use crate::runtime::task::{Flags, Follower, TaskId};
use crate::runtime::{Current, current};
use crate::signal::Signal;
use crate::sync::Semaphore;
use crate::task::{Handle, JoinHandle, Spec};

/// Runs tasks in any order and in parallel, up to an optional limit, and waits for them as one.
///
/// Clones share the queue, and dropping them all loses no task.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let thinking = UnorderedQueue::with_limit(2);
///     let plans = Vec::from_iter((0..8).map(|enemy| thinking.spawn(async move { enemy * 10 })));
///     thinking.join().await;
///     assert!(plans.iter().all(JoinHandle::is_finished));
/// });
/// ```
#[derive(Clone)]
pub struct UnorderedQueue {
    executor: Handle,
    ring: Option<Priority>,
    slots: Option<Arc<Semaphore>>,
    tally: Arc<Mutex<Rounds>>,
}

#[derive(Default)]
struct Rounds {
    current: u64,
    /// How many tasks are left, for each round that has any.
    unfinished: BTreeMap<u64, usize>,
    /// Each is emitted, and removed, once no round up to its key has a task left.
    joiners: BTreeMap<u64, Signal<()>>,
}

/// One task's entry in the tally.
struct Counted {
    tally: Arc<Mutex<Rounds>>,
    round: u64,
}

impl UnorderedQueue {
    /// An empty queue with no limit, on the current executor.
    ///
    /// # Panics
    ///
    /// With no current executor.
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "it needs an executor, which `default` hides")]
    pub fn new() -> Self {
        Self::on(current("UnorderedQueue::new", Handle::of), None)
    }

    /// An empty queue of which at most `limit` tasks have started and not ended.
    ///
    /// A task keeps its slot across awaits and pauses. One that is paused before it starts takes
    /// none.
    ///
    /// # Panics
    ///
    /// If `limit` is zero, and with no current executor.
    #[track_caller]
    pub fn with_limit(limit: usize) -> Self {
        assert!(limit > 0, "a queue's limit must be at least 1: with 0, no task could ever start");
        let slots = Semaphore::new(limit.min(Semaphore::MAX_PERMITS));
        Self::on(current("UnorderedQueue::with_limit", Handle::of), Some(Arc::new(slots)))
    }

    fn on(executor: Handle, slots: Option<Arc<Semaphore>>) -> Self {
        Self { executor, ring: None, slots, tally: Arc::default() }
    }

    /// The same queue, with its tasks in ring `priority` rather than their spawner's.
    #[must_use = "it returns a new handle, and leaves this one as it is"]
    pub fn priority(&self, priority: Priority) -> Self {
        Self { ring: Some(priority), ..self.clone() }
    }

    /// Adds a task to the queue. Like any task, it joins its spawner's group.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let spec = Spec { ring: self.ring, follower: Some(self.count_in()), ..Spec::here() };
        Current::of(&self.executor.scope, |current| match self.slots.clone() {
            Some(slots) => spec.spawn(
                current,
                Limited { future, slot: maybe_done(slots.acquire_owned()), is_waiting: false },
            ),
            None => spec.spawn(current, future),
        })
    }

    fn count_in(&self) -> Arc<Counted> {
        let mut rounds = self.tally.lock();
        let round = rounds.current;
        *rounds.unfinished.entry(round).or_default() += 1;
        drop(rounds);
        Arc::new(Counted { tally: self.tally.clone(), round })
    }

    /// Waits until every task that was spawned before this call has ended.
    #[track_caller]
    pub fn join(&self) -> impl Future<Output = ()> + Send + use<> {
        let tally = self.tally.clone();
        let mut rounds = self.tally.lock();
        let last = rounds.current;
        rounds.current += 1;
        // Recordings depend on a wake of every joiner whenever the oldest round ends.
        let key = if self.executor.core().settings.is_seeded() { 0 } else { last };
        let next_look = move || {
            let mut rounds = tally.lock();
            let is_waiting = rounds.oldest().is_some_and(|oldest| oldest <= last);
            is_waiting.then(|| rounds.joiners.entry(key).or_default().next())
        };
        noted(Awaited::Queue, async move {
            while let Some(progress) = next_look() {
                progress.await;
            }
        })
    }
}

impl Rounds {
    fn oldest(&self) -> Option<u64> {
        self.unfinished.keys().next().copied()
    }
}

impl Follower for Counted {
    fn task_ended(&self, _: TaskId) {
        let mut rounds = self.tally.lock();
        let left = rounds.unfinished.get_mut(&self.round).expect("the task was counted in");
        *left -= 1;
        if *left == 0 {
            rounds.unfinished.remove(&self.round);
            let oldest = rounds.oldest().unwrap_or(u64::MAX);
            if oldest > self.round {
                let waiting = rounds.joiners.split_off(&oldest);
                let done = std::mem::replace(&mut rounds.joiners, waiting);
                drop(rounds);
                done.values().for_each(|joiners| joiners.emit(()));
            }
        }
    }
}

pin_project! {
    /// Polls `future` once it has a slot. The slot is dropped last, so it covers the destructor.
    struct Limited<F, S: Future> {
        #[pin]
        future: F,
        #[pin]
        slot: MaybeDone<S>,
        is_waiting: bool,
    }
}

impl<F: Future, S: Future> Future for Limited<F, S> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let has_slot = this.slot.poll(cx).is_ready();
        if std::mem::replace(this.is_waiting, !has_slot) == has_slot {
            // A shutdown reports a task that has only waited for its slot as one that never ran.
            current("a queue", |current| {
                current.task.map(|task| {
                    if has_slot { task.clear(Flags::NOT_BEGUN) } else { task.set(Flags::NOT_BEGUN) }
                })
            });
        }
        if !has_slot {
            return Poll::Pending;
        }
        this.future.poll(cx)
    }
}

impl fmt::Debug for UnorderedQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnorderedQueue").field("priority", &self.ring).finish_non_exhaustive()
    }
}

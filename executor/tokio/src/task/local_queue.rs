//! Which members of a set have been woken: the tasks of a `LocalSet`, or those of a `JoinSet`.
//!
//! A wake pushes a key and takes the owner's waker under one lock. The owner pops, or else leaves
//! its waker, under the same lock. So it either finds the key or is woken.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use crate::support::{contain, lock};

#[derive(Default)]
pub(super) struct WakeQueue(Mutex<Woken>);

#[derive(Default)]
struct Woken {
    /// A key may be stale: its member may have left, and another may have its place.
    keys: VecDeque<usize>,
    owner: Option<Waker>,
}

impl WakeQueue {
    pub(super) fn push(&self, key: usize) {
        let mut woken = lock(&self.0);
        woken.keys.push_back(key);
        let owner = woken.owner.take();
        drop(woken);
        owner.into_iter().for_each(|owner| contain(|| owner.wake()));
    }

    pub(super) fn pop(&self) -> Option<usize> {
        lock(&self.0).keys.pop_front()
    }

    /// Has the next push wake `owner`. `false` if there is a key already.
    pub(super) fn watch(&self, owner: &Waker) -> bool {
        let owner = owner.clone();
        let mut woken = lock(&self.0);
        let (is_empty, _old) = (woken.keys.is_empty(), woken.owner.replace(owner));
        drop(woken);
        is_empty
    }

    pub(super) fn clear(&self) {
        let _old = std::mem::take(&mut *lock(&self.0));
    }
}

/// What other threads may touch of a task in a `LocalSet`. It is also the task's waker.
pub(super) struct LocalTask {
    key: usize,
    queue: Arc<WakeQueue>,
    state: Mutex<TaskState>,
}

#[derive(Default)]
struct TaskState {
    is_queued: bool,
    is_aborted: bool,
    is_finished: bool,
}

impl LocalTask {
    pub(super) fn new(key: usize, queue: Arc<WakeQueue>) -> Arc<Self> {
        Arc::new(Self { key, queue, state: Mutex::default() })
    }

    pub(super) fn abort(self: &Arc<Self>) {
        lock(&self.state).is_aborted = true;
        self.wake_by_ref();
    }

    /// Lets the next wake queue the task again. `false` if no wake is pending, so the key was stale.
    pub(super) fn take_wake(&self) -> bool {
        std::mem::take(&mut lock(&self.state).is_queued)
    }

    pub(super) fn is_aborted(&self) -> bool {
        lock(&self.state).is_aborted
    }

    pub(super) fn mark_finished(&self) {
        lock(&self.state).is_finished = true;
    }

    pub(super) fn is_finished(&self) -> bool {
        lock(&self.state).is_finished
    }
}

impl Wake for LocalTask {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        if !state.is_finished && !std::mem::replace(&mut state.is_queued, true) {
            drop(state);
            self.queue.push(self.key);
        }
    }
}

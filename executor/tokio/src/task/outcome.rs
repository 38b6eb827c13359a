//! Where a task's result waits for its handle.
//!
//! One lock covers the result and the waker, so a poll of the handle either finds the result or
//! leaves a waker that the task finds. Wakers and results are user code, and are cloned, woken and
//! dropped outside the lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use crate::context::{self, TASK};
use crate::support::{contain, lock};

use super::{Id, JoinError};

pub(super) struct Outcome<T> {
    pub(super) id: Id,
    /// Set under the lock, and read without it.
    is_finished: AtomicBool,
    state: Mutex<State<T>>,
}

struct State<T> {
    result: Option<Result<T, JoinError>>,
    waker: Option<Waker>,
    is_detached: bool,
}

impl<T> Outcome<T> {
    pub(super) fn new() -> Arc<Self> {
        let state = Mutex::new(State { result: None, waker: None, is_detached: false });
        Arc::new(Self { id: Id::next(), is_finished: AtomicBool::new(false), state })
    }

    pub(super) fn is_finished(&self) -> bool {
        self.is_finished.load(Ordering::Acquire)
    }

    pub(super) fn finish(&self, result: Result<T, JoinError>) {
        let mut state = lock(&self.state);
        self.is_finished.store(true, Ordering::Release);
        if state.is_detached {
            drop(state);
            return self.discard(result);
        }
        state.result = Some(result);
        let waker = state.waker.take();
        drop(state);
        let Some(waker) = waker else { return };
        contain(|| waker.wake_by_ref());
        // It stays the handle's to drop, so that a panic in its destructor goes to its owner.
        let mut state = lock(&self.state);
        if state.is_detached {
            drop(state);
            contain(|| drop(waker));
        } else {
            state.waker = Some(waker);
        }
    }

    /// Has the end of the task wake `waker`. `false` if it has ended already.
    pub(super) fn watch(&self, waker: &Waker) -> bool {
        let is_set =
            |state: &State<T>| state.waker.as_ref().is_some_and(|set| set.will_wake(waker));
        if self.is_finished() {
            return false;
        }
        if is_set(&lock(&self.state)) {
            return true;
        }
        let mut spare = Some(waker.clone());
        let mut state = lock(&self.state);
        let is_running = !self.is_finished();
        if is_running {
            std::mem::swap(&mut state.waker, &mut spare);
        }
        drop(state);
        is_running
    }

    /// `None` before the task has ended, and after the first claim.
    pub(super) fn claim(&self) -> Option<Result<T, JoinError>> {
        lock(&self.state).result.take()
    }

    pub(super) fn detach(&self) {
        let mut state = lock(&self.state);
        state.is_detached = true;
        let (result, _waker) = (state.result.take(), state.waker.take());
        drop(state);
        if let Some(result) = result {
            self.discard(result);
        }
    }

    /// An output that nobody wants is still the task's.
    fn discard(&self, result: Result<T, JoinError>) {
        let _task = context::set(&TASK, Some(self.id));
        contain(|| drop(result));
    }
}

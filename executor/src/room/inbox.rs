//! The calls that wait for a room, and the orders to pause and to close.
//!
//! # Why no call is lost
//!
//! One lock covers the calls, the state and the room's waker. A call is accepted only while the room is
//! not closed, and the room's task takes the calls and reads the state in one hold of the lock. So when
//! it sees that the room is closed, it has every call that there will ever be.
//!
//! # Why no wake is lost
//!
//! The task leaves its waker in that same hold, and whatever comes later finds the waker there. Only
//! a call that nobody waits for may leave the task asleep, and only while a tick is to come. The change
//! to any other state wakes the task.
//!
//! Each call holds one of the room's places until it has run or is dropped. A caller that gets a place
//! in a closed room gives it back, so those who wait for one all learn of the closing in turn.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use crate::platform::Mutex;
use crate::runtime::Core;
use crate::sync::{OwnedSemaphorePermit, Semaphore};

/// Why a room did not run a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// As many calls wait as [may](super::RoomBuilder::max_waiting_calls).
    #[error("the room has too many calls waiting")]
    Full,
    /// The room has been closed or dropped, or has failed.
    #[error("the room is closed")]
    Closed,
}

pub(super) type Call<W> = Box<dyn FnOnce(&mut W, &Core) + Send>;
pub(super) type Calls<W> = VecDeque<(Call<W>, OwnedSemaphorePermit)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Ticking,
    Paused,
    Closed,
}

/// When a call is to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Haste {
    Now,
    BeforeNextTick,
}

pub(super) struct Inbox<W> {
    places: Arc<Semaphore>,
    capacity: usize,
    contents: Mutex<Contents<W>>,
}

struct Contents<W> {
    calls: Calls<W>,
    state: State,
    /// That of the room's task, unless it has been woken since it last looked.
    waker: Option<Waker>,
}

impl<W> Inbox<W> {
    pub(super) fn new(capacity: usize) -> Self {
        let contents = Contents { calls: Calls::new(), state: State::Ticking, waker: None };
        Self {
            places: Arc::new(Semaphore::new(capacity)),
            capacity,
            contents: Mutex::new(contents),
        }
    }

    pub(super) fn state(&self) -> State {
        self.contents.lock().state
    }

    pub(super) async fn place(&self) -> Result<OwnedSemaphorePermit, CallError> {
        match self.try_place() {
            Err(CallError::Full) => Ok(self.places.clone().acquire_owned().await),
            settled => settled,
        }
    }

    pub(super) fn try_place(&self) -> Result<OwnedSemaphorePermit, CallError> {
        self.places.clone().try_acquire_owned().ok_or_else(|| match self.state() {
            State::Closed => CallError::Closed,
            State::Ticking | State::Paused => CallError::Full,
        })
    }

    pub(super) fn push(
        &self,
        call: Call<W>,
        place: OwnedSemaphorePermit,
        haste: Haste,
    ) -> Result<(), CallError> {
        let mut contents = self.contents.lock();
        if contents.state == State::Closed {
            drop(contents);
            return Err(CallError::Closed);
        }
        contents.calls.push_back((call, place));
        // A room that could make space must not fill up in its sleep.
        let is_filling = 2 * contents.calls.len() >= self.capacity;
        if haste == Haste::Now || is_filling || contents.state != State::Ticking {
            let waker = contents.waker.take();
            drop(contents);
            waker.into_iter().for_each(Waker::wake);
        }
        Ok(())
    }

    /// A room that is closed stays so.
    pub(super) fn set_state(&self, state: State) {
        let mut contents = self.contents.lock();
        if contents.state != State::Closed && contents.state != state {
            contents.state = state;
            let waker = contents.waker.take();
            drop(contents);
            waker.into_iter().for_each(Waker::wake);
        }
    }

    /// Moves the waiting calls to the empty `batch`, and has `waker` woken by what comes after them.
    pub(super) fn take(&self, batch: &mut Calls<W>, waker: &Waker) -> State {
        let mut contents = self.contents.lock();
        std::mem::swap(batch, &mut contents.calls);
        contents.waker.get_or_insert_with(|| waker.clone());
        contents.state
    }

    /// Closes the room for a task that is ending, and returns the calls that it has not taken.
    pub(super) fn abandon(&self) -> Calls<W> {
        let mut contents = self.contents.lock();
        contents.state = State::Closed;
        let (calls, _waker) = (std::mem::take(&mut contents.calls), contents.waker.take());
        drop(contents);
        calls
    }
}

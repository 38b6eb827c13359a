//! This thread's table of states, and the checked access that makes `Local` safe to copy.
#![allow(unsafe_code)]

use std::any::{Any, type_name};
use std::cell::RefCell;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::Error;
use crate::platform::{defer, thread_slot};
use crate::task::{Bound, Handle};

thread_slot! {
    /// A thread has a handful of states, so a search beats a map.
    static STATES: RefCell<Vec<(StateId, Rc<dyn Any>)>> = RefCell::new(Vec::new());
}

/// Unique in the process, so that a stale `Local` never finds another's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StateId(pub(crate) u64);

impl StateId {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

enum Access<S> {
    Owned(S),
    /// Set only within [`State::lend`].
    Lent(NonNull<S>),
    NotLent,
}

pub(super) struct State<S> {
    pub(super) executor: Handle,
    pub(super) thread: Bound,
    access: RefCell<Access<S>>,
}

impl<S: 'static> State<S> {
    /// Adds a state to this thread's table. Without a `value` it is one that is lent.
    pub(super) fn install(id: StateId, executor: Handle, thread: Bound, value: Option<S>) {
        let access = RefCell::new(value.map_or(Access::NotLent, Access::Owned));
        let state = Rc::new(Self { executor, thread, access });
        STATES.with(|states| states.borrow_mut().push((id, state)));
    }

    #[inline]
    pub(super) fn find(id: StateId) -> Result<Rc<Self>, Error> {
        let found = STATES.try_with(|states| {
            states.borrow().iter().find(|(other, _)| *other == id).map(|(_, state)| state.clone())
        });
        let state = found.ok().flatten().and_then(|state| state.downcast().ok());
        // With `ok_or`, every access would make the error and call its destructor.
        let Some(state) = state else { return Err(Error::StateGone { state: type_name::<S>() }) };
        Ok(state)
    }

    /// Makes `value` the state during `body`.
    pub(super) fn lend<R>(&self, value: &mut S, body: impl FnOnce() -> R) -> R {
        *self.access.borrow_mut() = Access::Lent(NonNull::from(value));
        // Every `with` that starts within `body` has ended by then, so this borrow succeeds.
        let _take_back = defer(|| *self.access.borrow_mut() = Access::NotLent);
        body()
    }

    #[inline]
    pub(super) fn with<R>(&self, body: impl FnOnce(&mut S) -> R) -> Result<R, Error> {
        let state = type_name::<S>();
        let mut access =
            self.access.try_borrow_mut().map_err(|_| Error::StateBorrowed { state })?;
        match &mut *access {
            Access::Owned(value) => Ok(body(value)),
            // SAFETY: `lend` is further up this stack and holds the `&mut S` that the pointer came
            // from, without using it. The `RefCell` makes this the only reference made from it.
            Access::Lent(value) => Ok(body(unsafe { value.as_mut() })),
            Access::NotLent => Err(Error::StateNotLent { state }),
        }
    }
}

/// Takes a state out of this thread's table. Dropping the result runs the state's destructor.
pub(crate) fn remove_state(id: StateId) -> Option<Rc<dyn Any>> {
    let remove = |states: &RefCell<Vec<(StateId, _)>>| {
        let mut states = states.borrow_mut();
        let position = states.iter().position(|(other, _)| *other == id)?;
        Some(states.remove(position).1)
    };
    STATES.try_with(remove).ok().flatten()
}

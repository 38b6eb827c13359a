//! Using a state on its own thread.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use crate::error::Error;
use crate::frame::checks;
use crate::runtime::observe::{Awaited, Note};
use crate::runtime::threads::ModuleEntry;
use crate::task::{Bound, Handle};

use super::Module;
use super::state::{State, StateId};

/// The world, or a module's state, on the thread that has it.
///
/// It is `Copy`, so any number of tasks can hold one. Access is by closure and checked on each use,
/// so no borrow lives across an `await`.
///
/// ```
/// use framebeat::prelude::*;
///
/// struct World { lives: u32 }
///
/// let mut exec = Executor::<World>::builder().build()?;
/// let world = exec.world();
/// let left = exec.run(&mut World { lives: 3 }, async move {
///     world.with(|w| w.lives -= 1);
///     world.with(|w| w.lives)
/// });
/// assert_eq!(left, Some(2));
/// # Ok::<(), framebeat::Error>(())
/// ```
///
/// It cannot go to another thread; use [`Local::remote`] for that.
///
/// ```compile_fail,E0277
/// let world = framebeat::Executor::new().world();
/// std::thread::spawn(move || world.with(|()| ()));
/// ```
///
/// ```compile_fail,E0277
/// let world = framebeat::Executor::new().world();
/// std::thread::scope(|threads| drop(threads.spawn(|| Clone::clone(&world).with(|()| ()))));
/// ```
pub struct Local<S> {
    pub(crate) id: StateId,
    marker: PhantomData<*mut S>,
}

impl<S: 'static> Local<S> {
    pub(crate) fn from_id(id: StateId) -> Self {
        Self { id, marker: PhantomData }
    }

    /// A state that the frame thread lends with [`Self::lend`].
    pub(crate) fn world(executor: Handle) -> Self {
        let id = StateId::new();
        State::<S>::install(id, executor, Bound::FrameThread, None);
        Self::from_id(id)
    }

    /// A module on the frame thread. After shutdown its state is dropped at once.
    pub(crate) fn on_frame_thread(executor: &Handle, name: String, value: S) -> Self {
        let id = StateId::new();
        let entry = ModuleEntry::FrameThread { state: id.0, name };
        if executor.core().modules.add(entry) {
            State::install(id, executor.clone(), Bound::FrameThread, Some(value));
        }
        Self::from_id(id)
    }

    pub(crate) fn lend<R>(self, value: &mut S, body: impl FnOnce() -> R) -> R {
        match State::find(self.id) {
            Ok(state) => state.lend(value, body),
            // The thread is exiting, and its table has gone first.
            Err(_) => body(),
        }
    }

    /// Calls `body` with the state.
    ///
    /// # Panics
    ///
    /// Where [`try_with`](Self::try_with) returns an error.
    #[inline]
    #[track_caller]
    pub fn with<R>(self, body: impl FnOnce(&mut S) -> R) -> R {
        match self.try_with(body) {
            Ok(result) => result,
            Err(error) => panic!("{error}"),
        }
    }

    /// Calls `body` with the state, if that is possible.
    ///
    /// # Errors
    ///
    /// [`Error::StateBorrowed`] inside another `with` of the same state, [`Error::StateNotLent`]
    /// while the host has the world, and [`Error::StateGone`] once the state has been dropped.
    #[inline]
    pub fn try_with<R>(self, body: impl FnOnce(&mut S) -> R) -> Result<R, Error> {
        State::find(self.id)?.with(body)
    }

    /// Waits until `condition` holds. It is checked at the first poll, and then in each `Update` or,
    /// on the [fixed clock](crate::TaskBuilder::on_fixed_clock), in each fixed step.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::<u32>::builder().build()?;
    /// let rich = exec.spawn_local(exec.world().until(|&gold| gold >= 100));
    /// exec.tick(&mut 99, Duration::from_millis(16));
    /// assert!(!rich.is_finished());
    /// exec.tick(&mut 100, Duration::from_millis(16));
    /// assert!(rich.is_finished());
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    #[track_caller]
    pub fn until(self, mut condition: impl FnMut(&S) -> bool) -> impl Future<Output = ()> {
        self.until_some(move |state| condition(state).then_some(()))
    }

    /// Waits until `find` returns `Some`. It is called when [`until`](Self::until) would check.
    #[track_caller]
    pub fn until_some<R>(self, mut find: impl FnMut(&S) -> Option<R>) -> impl Future<Output = R> {
        let site = Location::caller();
        async move {
            let (mut next_check, mut note) = (None, Note::default());
            loop {
                if let Some(found) = self.with(|state| find(state)) {
                    return found;
                }
                let next = next_check.get_or_insert_with(|| {
                    note.leave(site, || Awaited::Condition);
                    checks()
                });
                next().await;
            }
        }
    }

    /// A way to reach this state from any thread.
    ///
    /// # Panics
    ///
    /// If the state is gone.
    #[track_caller]
    pub fn remote(self) -> Module<S> {
        match State::<S>::find(self.id) {
            Ok(state) => Module::new(self.id, state.executor.clone(), state.thread.clone()),
            Err(error) => panic!("{error}"),
        }
    }
}

impl<S> Clone for Local<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Local<S> {}

impl<S> fmt::Debug for Local<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Local<{}>", type_name::<S>())
    }
}

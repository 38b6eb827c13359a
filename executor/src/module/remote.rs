//! Using a state from other threads.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use crate::priority::Priority;
use crate::runtime::Current;
use crate::runtime::task::Traits;
use crate::task::{Bound, Handle, JoinHandle, Spec};

use super::Local;
use super::state::StateId;

/// A state that is bound to one thread, from any thread.
///
/// It comes from [`Handle::module`] or [`Local::remote`]. Once the module has stopped, its calls
/// and tasks are cancelled: their handles return an error.
///
/// ```
/// use framebeat::prelude::*;
/// use std::rc::Rc;
///
/// let mut exec = Executor::new();
/// let audio = exec.handle().module("audio", || vec![Rc::from("music")])?;
/// audio.call(|playing: &mut Vec<Rc<str>>| playing.push(Rc::from("explosion")));
/// assert_eq!(exec.block_on(audio.call(|playing| playing.len())).unwrap(), 2);
/// # Ok::<(), framebeat::Error>(())
/// ```
pub struct Module<S> {
    id: StateId,
    executor: Handle,
    thread: Bound,
    ring: Option<Priority>,
    is_ungrouped: bool,
    marker: PhantomData<fn(S) -> S>,
}

impl<S: 'static> Module<S> {
    pub(super) fn new(id: StateId, executor: Handle, thread: Bound) -> Self {
        Self { id, executor, thread, ring: None, is_ungrouped: false, marker: PhantomData }
    }

    /// The same module, with its calls and tasks in ring `priority` rather than their caller's.
    #[must_use = "it returns a new handle, and leaves this one as it is"]
    pub fn priority(&self, priority: Priority) -> Self {
        Self { ring: Some(priority), ..self.clone() }
    }

    /// The same module, with its calls and tasks in no group, so that they outlive their caller's.
    ///
    /// Such calls stay in order with the caller's other calls at the same priority.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let audio = exec.handle().module("audio", Vec::new)?;
    /// let played = exec.block_on(async {
    ///     let (enemy, sounds) = (Group::new(), audio.without_group());
    ///     let own = enemy.handle();
    ///     enemy.spawn(async move {
    ///         sounds.call(|played| played.push("death"));
    ///         own.cancel();
    ///     });
    ///     enemy.join().await;
    ///     audio.call(|played| played.clone()).await
    /// });
    /// assert_eq!(played.unwrap(), ["death"]);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    #[must_use = "it returns a new handle, and leaves this one as it is"]
    pub fn without_group(&self) -> Self {
        Self { is_ungrouped: true, ..self.clone() }
    }

    /// Runs `body` on the module's thread, whether or not the handle is awaited.
    ///
    /// Calls from one caller at one priority run in order. To keep that order, a pause does not
    /// hold back a call that has been made. A call belongs to its caller's group, and is dropped unrun
    /// if that is cancelled first. For one that must run, use [`Self::without_group`].
    #[track_caller]
    pub fn call<R: Send + 'static>(
        &self,
        body: impl FnOnce(&mut S) -> R + Send + 'static,
    ) -> JoinHandle<R> {
        let spec = Spec { traits: Traits::CALL, ..Spec::here() };
        self.spawn_as(spec, |state| std::future::ready(state.with(body)))
    }

    /// Runs the future that `make` returns as a task on the module's thread. It need not be `Send`.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let volume = exec.handle().module("audio", || 1.0_f32)?;
    /// let fade = volume.spawn(|volume| async move {
    ///     while volume.with(|v| { *v /= 2.0; *v > 0.1 }) {
    ///         time::sleep(Duration::from_millis(1)).await;
    ///     }
    /// });
    /// exec.block_on(fade).unwrap();
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    #[track_caller]
    pub fn spawn<F>(
        &self,
        make: impl FnOnce(Local<S>) -> F + Send + 'static,
    ) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: Send + 'static,
    {
        self.spawn_as(Spec::here(), make)
    }

    pub(crate) fn spawn_as<F: Future<Output: Send + 'static> + 'static>(
        &self,
        spec: Spec,
        make: impl FnOnce(Local<S>) -> F + Send + 'static,
    ) -> JoinHandle<F::Output> {
        let (id, spec) = (
            self.id,
            Spec { ring: self.ring.or(spec.ring), is_ungrouped: self.is_ungrouped, ..spec },
        );
        Current::of(&self.executor.scope, |current| {
            spec.spawn_on(current, &self.thread, move || make(Local::from_id(id)))
        })
    }
}

impl<S> Clone for Module<S> {
    fn clone(&self) -> Self {
        Self { executor: self.executor.clone(), thread: self.thread.clone(), ..*self }
    }
}

impl<S> fmt::Debug for Module<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module<{}>", type_name::<S>())
    }
}

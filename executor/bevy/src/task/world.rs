//! The world, from a task.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};
use bevy_state::prelude::{NextState, State, States};
use bevy_state::state::{FreelyMutableState, StateTransitionEvent};
use framebeat::{Error, Local};

use crate::error::AccessError;

use super::{Listener, TaskEntity, messages};

/// bevy's world, as a task holds it. It is `Copy`, and cannot leave the main thread.
///
/// Each access takes effect at once, and is over before the next `await`. A closure's parameter
/// says what it wants: `world.resource_mut(|score: &mut Score| score.0 += 1)?`.
///
/// Accesses do not nest. Inside one, the methods that return a `Result` give
/// [`AccessError::NoWorld`], and the others panic.
#[derive(Clone, Copy, Debug)]
pub struct TaskWorld(Local<World>);

/// Using the world.
impl TaskWorld {
    pub(super) fn new(world: Local<World>) -> Self {
        Self(world)
    }

    /// Calls `body` with the whole world, and applies any commands that it queues.
    #[track_caller]
    pub fn with<T>(self, body: impl FnOnce(&mut World) -> T) -> T {
        self.0.with(|world| {
            let output = body(world);
            world.flush();
            output
        })
    }

    #[inline]
    pub(super) fn access<T>(
        self,
        body: impl FnOnce(&mut World) -> Result<T, AccessError>,
    ) -> Result<T, AccessError> {
        self.0.try_with(body).map_err(AccessError::NoWorld)?
    }

    /// The world as framebeat's own calls take it. Its [`remote`](Local::remote) can be sent to a
    /// background task.
    pub fn local(self) -> Local<World> {
        self.0
    }

    /// An entity, which need not exist.
    pub fn entity(self, entity: Entity) -> TaskEntity {
        TaskEntity::new(self, entity)
    }

    /// Spawns an entity.
    #[track_caller]
    pub fn spawn(self, bundle: impl Bundle) -> TaskEntity {
        self.entity(self.with(|world| world.spawn(bundle).id()))
    }

    /// Reads a resource.
    pub fn resource<R: Resource, T>(self, read: impl FnOnce(&R) -> T) -> Result<T, AccessError> {
        self.access(|world| find(world).map(read))
    }

    /// Changes a resource.
    pub fn resource_mut<R: Resource<Mutability = Mutable>, T>(
        self,
        change: impl FnOnce(&mut R) -> T,
    ) -> Result<T, AccessError> {
        self.access(|world| {
            let resource =
                world.get_resource_mut::<R>().ok_or_else(AccessError::no_resource::<R>)?;
            Ok(change(resource.into_inner()))
        })
    }

    /// Runs a query: `world.query(|bats: Query<&Bat>| bats.count())`. Its state is kept for the
    /// next call. `Added` and `Changed` count from the last run of the current phase.
    #[track_caller]
    pub fn query<D: QueryData + 'static, F: QueryFilter + 'static, T>(
        self,
        body: impl FnOnce(Query<'_, '_, D, F>) -> T,
    ) -> T {
        self.with(|world| {
            let kept =
                world.get_resource_mut::<KeptQuery<D, F>>().and_then(|mut kept| kept.0.take());
            let mut state = kept.unwrap_or_else(|| world.query_filtered());
            let output = body(state.query_mut(&mut *world));
            world.get_resource_or_insert_with(|| KeptQuery(None)).0 = Some(state);
            output
        })
    }

    /// Runs a one-shot system, and applies its commands. Its state is kept for the next call, so it
    /// may capture nothing; pass values with [`run_system_with`](Self::run_system_with).
    pub fn run_system<O: 'static, M>(
        self,
        system: impl IntoSystem<(), O, M> + 'static,
    ) -> Result<O> {
        self.run_system_with(system, ())
    }

    /// As [`run_system`](Self::run_system), for a system that takes an input such as `In<T>`.
    pub fn run_system_with<I: SystemInput + 'static, O: 'static, M>(
        self,
        system: impl IntoSystem<I, O, M> + 'static,
        input: I::Inner<'_>,
    ) -> Result<O> {
        let run = |world: &mut World| {
            let id = world.register_system_cached(system);
            let run = AssertUnwindSafe(|| world.run_system_with(id, input));
            Ok(catch_unwind(run).unwrap_or_else(|payload| {
                // bevy has lost the system in the panic. Without its entity, it is registered anew.
                world.despawn(id.entity());
                resume_unwind(payload)
            }))
        };
        Ok(self.access(run)??)
    }

    /// Writes a message. Tasks that listen for it resume in this phase.
    pub fn write_message<M: Message>(self, message: M) -> Result<(), AccessError> {
        self.resource_mut(|messages: &mut Messages<M>| messages.write(message))?;
        self.with(messages::deliver_messages);
        Ok(())
    }

    /// Triggers an event, and runs its observers.
    #[track_caller]
    pub fn trigger<'a>(self, event: impl Event<Trigger<'a>: Default>) {
        self.with(|world| world.trigger(event));
    }

    /// The current state.
    pub fn state<S: States>(self) -> Result<S, AccessError> {
        self.resource(|state: &State<S>| state.get().clone())
    }

    /// Asks for a change of state, which bevy makes in the next frame.
    pub fn set_state<S: FreelyMutableState>(self, state: S) -> Result<(), AccessError> {
        self.resource_mut(|next: &mut NextState<S>| next.set(state))
    }

    /// Makes a guard that calls `cleanup` when it is dropped: when the task ends, is cancelled,
    /// loses a race or panics. The entity that owned the task may be gone by then.
    ///
    /// If the app is dropped without an `AppExit`, the world goes too and `cleanup` is not called.
    pub fn on_drop<F: FnOnce(&mut World)>(self, cleanup: F) -> OnDrop<F> {
        OnDrop { world: self, cleanup: Some(cleanup) }
    }
}

/// Waiting for the world. A wait for something to *happen* listens from the call, and not from its
/// first poll, so a task can ask for the reply before it sends the request.
impl TaskWorld {
    /// Waits until `condition` holds. It is checked at once, and then in each `Update` or, on the
    /// fixed clock, in each fixed step.
    #[track_caller]
    pub fn until(self, condition: impl FnMut(&World) -> bool) -> impl Future<Output = ()> {
        self.0.until(condition)
    }

    /// Waits until a resource is changed or inserted again. It is checked as
    /// [`until`](Self::until) is.
    #[track_caller]
    pub fn resource_changed<R: Resource>(self) -> impl Future<Output = Result<(), AccessError>> {
        self.until_changed(|world| {
            let ticks = world.get_resource_change_ticks::<R>();
            Ok(ticks.ok_or_else(AccessError::no_resource::<R>)?.changed)
        })
    }

    #[track_caller]
    pub(super) fn until_changed(
        self,
        last_change: impl Fn(&World) -> Result<Tick, AccessError>,
    ) -> impl Future<Output = Result<(), AccessError>> {
        // All tasks of a phase write with one tick. A new one tells later writes from earlier ones.
        let since = self.access(|world| Ok(world.increment_change_tick()));
        self.0.until_some(move |world| {
            let now = world.read_change_tick();
            let has_changed =
                since.clone().and_then(|since| Ok(last_change(world)?.is_newer_than(since, now)));
            has_changed.map(|has_changed| has_changed.then_some(())).transpose()
        })
    }

    /// Listens for every message of a type from now on. Each arrives just before the next phase.
    pub fn messages<M: Message + Clone>(self) -> Result<Listener<M>, AccessError> {
        self.access(messages::subscribe).map(Listener::of_messages)
    }

    /// Waits for the next message of a type. In a loop, use [`messages`](Self::messages), which
    /// misses none of those that come together.
    pub fn next_message<M: Message + Clone>(self) -> impl Future<Output = Result<M, AccessError>> {
        let listener = self.messages();
        async move { listener?.recv().await }
    }

    /// Listens for every event of a type from now on, whatever its target.
    pub fn events<E: Event + Clone>(self) -> Result<Listener<E>, AccessError> {
        Listener::observe(self, None)
    }

    /// Waits for the next event of a type, whatever its target.
    pub fn next_event<E: Event + Clone>(self) -> impl Future<Output = Result<E, AccessError>> {
        let listener = self.events();
        async move { listener?.recv().await }
    }

    /// Waits for the next change of a state. One that re-enters the same state counts only if bevy
    /// runs `OnEnter` for it.
    pub fn state_changed<S: States>(
        self,
    ) -> impl Future<Output = Result<StateTransitionEvent<S>, AccessError>> {
        let changes = self.messages::<StateTransitionEvent<S>>();
        async move {
            let mut changes = changes?;
            loop {
                let change = changes.recv().await?;
                if change.entered != change.exited || change.allow_same_state_transitions {
                    return Ok(change);
                }
            }
        }
    }

    /// Waits until `state` is entered, or returns at once if it is the current one.
    pub fn until_state<S: States>(self, state: S) -> impl Future<Output = Result<(), AccessError>> {
        let changes = self.messages::<StateTransitionEvent<S>>();
        async move {
            let (mut changes, mut current) = (changes?, self.state::<S>().ok());
            while current.as_ref() != Some(&state) {
                current = changes.recv().await?.entered;
            }
            Ok(())
        }
    }
}

pub(super) fn find<R: Resource>(world: &World) -> Result<&R, AccessError> {
    world.get_resource().ok_or_else(AccessError::no_resource::<R>)
}

#[derive(Resource)]
struct KeptQuery<D: QueryData + 'static, F: QueryFilter + 'static>(Option<QueryState<D, F>>);

/// A task's cleanup. It comes from [`TaskWorld::on_drop`].
///
/// # Panics
///
/// If it is dropped inside an access to the world.
#[must_use = "the cleanup runs as soon as the guard is dropped; bind it with `let _guard`"]
pub struct OnDrop<F: FnOnce(&mut World)> {
    world: TaskWorld,
    cleanup: Option<F>,
}

impl<F: FnOnce(&mut World)> Drop for OnDrop<F> {
    fn drop(&mut self) {
        let has_world = match self.world.0.try_with(|_| ()) {
            // A second panic would abort the process.
            Err(Error::StateBorrowed { .. }) => !std::thread::panicking(),
            other => other.is_ok(),
        };
        if let Some(cleanup) = self.cleanup.take().filter(|_| has_world) {
            self.world.with(cleanup);
        }
    }
}

impl<F: FnOnce(&mut World)> fmt::Debug for OnDrop<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnDrop").finish_non_exhaustive()
    }
}

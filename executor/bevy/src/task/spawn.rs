//! Starting tasks from systems, observers and commands.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::prelude::States;
use framebeat::{GroupHandle, Priority, TaskBuilder};

use crate::diagnostics;
use crate::resource::Framebeat;
use crate::sealed::Sealed;

use super::owner::{Tasks, state_group};
use super::{TaskEntity, TaskWorld, queue};

/// Starts tasks on the main thread, from wherever there are commands or a world.
///
/// | Called on | The task is given | It is cancelled |
/// |---|---|---|
/// | `Commands`, `World`, `App` | a [`TaskWorld`] | at exit, or [with a state](NewTask::cancel_on_exit) |
/// | `EntityCommands`, `EntityWorldMut` | a [`TaskEntity`] | when the entity is despawned |
///
/// A task takes its first step just before the next phase. If it ends with an error, that is
/// logged at the error's severity, and never panics.
pub trait SpawnTask: Sealed + Sized {
    /// What the task is given.
    type Access: Access;

    /// Starts a task: `commands.spawn_task(async |world| { ... })`, or the name of an `async fn`.
    ///
    /// # Panics
    ///
    /// When it reaches a world that has no [`FramebeatPlugin`](crate::FramebeatPlugin).
    #[track_caller]
    fn spawn_task(
        &mut self,
        task: impl AsyncFnOnce(Self::Access) -> Result + Send + 'static,
    ) -> &mut Self {
        self.new_task().spawn(task)
    }

    /// Describes a task, for one that needs a name, another clock or another owner.
    #[track_caller]
    fn new_task(&mut self) -> NewTask<'_, Self> {
        let settings = Settings {
            site: Location::caller(),
            name: None,
            priority: Priority::Normal,
            while_paused: false,
            on_fixed_clock: false,
            replaces: false,
            state_group: None,
        };
        NewTask { spawner: self, settings }
    }

    #[doc(hidden)]
    fn submit(&mut self, request: Request<Self::Access>);
}

/// [`TaskWorld`] or [`TaskEntity`].
pub trait Access: Copy + 'static {
    type Owner: Copy + Send;

    fn of(world: TaskWorld, owner: Self::Owner) -> Self;
}

impl Access for TaskWorld {
    type Owner = ();

    fn of(world: TaskWorld, (): ()) -> Self {
        world
    }
}

impl Access for TaskEntity {
    type Owner = Entity;

    fn of(world: TaskWorld, entity: Entity) -> Self {
        world.entity(entity)
    }
}

type FindStateGroup = Box<dyn FnOnce(&mut World) -> (GroupHandle, Vec<GroupHandle>) + Send>;

struct Settings {
    site: &'static Location<'static>,
    name: Option<Cow<'static, str>>,
    priority: Priority,
    while_paused: bool,
    on_fixed_clock: bool,
    replaces: bool,
    state_group: Option<FindStateGroup>,
}

/// The settings of a task that is yet to be started. It comes from [`SpawnTask::new_task`].
#[must_use = "no task exists until `spawn` is called"]
pub struct NewTask<'a, S> {
    spawner: &'a mut S,
    settings: Settings,
}

impl<'a, S: SpawnTask> NewTask<'a, S> {
    /// Names the task in the log and in profiles. Without a name it goes by its spawn site.
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.settings.name = Some(name.into());
        self
    }

    /// Sets the priority. The default is `Normal`.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.settings.priority = priority;
        self
    }

    /// Lets the task, and those that it spawns, follow `Time<Real>` through any pause. Use it for
    /// a menu. bevy takes no fixed steps while it is paused, so such a task sees none either.
    pub fn while_paused(mut self) -> Self {
        self.settings.while_paused = true;
        self
    }

    /// Makes the task's waits count fixed steps, and resume in `FixedUpdate`.
    pub fn on_fixed_clock(mut self) -> Self {
        self.settings.on_fixed_clock = true;
        self
    }

    /// As [`SpawnTask::spawn_task`].
    pub fn spawn(self, task: impl AsyncFnOnce(S::Access) -> Result + Send + 'static) -> &'a mut S {
        let spawn = move |Launch { builder, name, world, after }, owner| {
            builder.name(name.clone()).spawn_local(async move {
                if !after.is_empty() {
                    // Boxed, so that a task which has nothing to wait for is not larger for it.
                    Box::pin(cleanup_of(after)).await;
                }
                if let Err(error) = task(S::Access::of(world, owner)).await {
                    world.with(|world| diagnostics::note_error(world, &name, &error));
                }
            });
        };
        self.spawner.submit(Request { settings: self.settings, spawn: Box::new(spawn) });
        self.spawner
    }
}

/// It waits for no more than a frame, since a group's blocking work may go on for seconds.
async fn cleanup_of(groups: Vec<GroupHandle>) {
    let all = async {
        for group in groups {
            group.join().await;
        }
    };
    framebeat::race(all, framebeat::next_frame()).await;
}

impl<S: SpawnTask<Access = TaskWorld>> NewTask<'_, S> {
    /// Cancels the task when `state` is next left, as `DespawnOnExit` despawns an entity.
    ///
    /// It starts once the tasks of the state before have been dropped, so their cleanup cannot undo
    /// its work. It waits for that until the next frame at most.
    pub fn cancel_on_exit(mut self, state: impl States) -> Self {
        self.settings.state_group = Some(Box::new(|world| state_group(world, state)));
        self
    }
}

impl<S: SpawnTask<Access = TaskEntity>> NewTask<'_, S> {
    /// Cancels the entity's other tasks, and starts this one after their cleanup.
    pub fn replace_others(mut self) -> Self {
        self.settings.replaces = true;
        self
    }
}

impl<S> fmt::Debug for NewTask<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewTask").field("name", &self.settings.name).finish_non_exhaustive()
    }
}

/// A task on its way to the world.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Request<A: Access> {
    settings: Settings,
    spawn: Box<dyn FnOnce(Launch, A::Owner) + Send>,
}

struct Launch {
    builder: TaskBuilder,
    name: Cow<'static, str>,
    world: TaskWorld,
    after: Vec<GroupHandle>,
}

impl<A: Access> Request<A> {
    fn queue(
        self,
        world: &mut World,
        owner: A::Owner,
        mut builder: TaskBuilder,
        after: Vec<GroupHandle>,
    ) {
        let Self { settings, spawn } = self;
        builder = builder.priority(settings.priority);
        if settings.while_paused {
            builder = builder.while_paused();
        }
        if settings.on_fixed_clock {
            builder = builder.on_fixed_clock();
        }
        let name = settings.name.unwrap_or_else(|| settings.site.to_string().into());
        let launch = move |name, world| spawn(Launch { builder, name, world, after }, owner);
        queue::push(world, name, Box::new(launch));
    }
}

impl SpawnTask for World {
    type Access = TaskWorld;

    fn submit(&mut self, mut request: Request<TaskWorld>) {
        let (builder, after) = match request.settings.state_group.take().map(|find| find(self)) {
            Some((group, after)) => (group.new_task(), after),
            None => (Framebeat::of(self).handle().new_task(), Vec::new()),
        };
        request.queue(self, (), builder, after);
    }
}

impl SpawnTask for App {
    type Access = TaskWorld;

    fn submit(&mut self, request: Request<TaskWorld>) {
        self.world_mut().submit(request);
    }
}

impl SpawnTask for Commands<'_, '_> {
    type Access = TaskWorld;

    fn submit(&mut self, request: Request<TaskWorld>) {
        self.queue(|world: &mut World| world.submit(request));
    }
}

impl SpawnTask for EntityWorldMut<'_> {
    type Access = TaskEntity;

    fn submit(&mut self, request: Request<TaskEntity>) {
        let entity = self.id();
        // An entity that is gone has cancelled its tasks, and this one with them.
        let Some(tasks) = Tasks::of(self) else { return };
        let builder = if request.settings.replaces { tasks.replace() } else { tasks.new_task() };
        self.world_scope(|world| request.queue(world, entity, builder, Vec::new()));
    }
}

impl SpawnTask for EntityCommands<'_> {
    type Access = TaskEntity;

    fn submit(&mut self, request: Request<TaskEntity>) {
        self.queue_silenced(|mut entity: EntityWorldMut<'_>| entity.submit(request));
    }
}

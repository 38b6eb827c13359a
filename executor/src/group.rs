//! Owning tasks: cancelling, pausing and slowing them as one.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::runtime::group::Scope;
use crate::runtime::observe::{Awaited, noted};
use crate::runtime::task::Traits;
use crate::runtime::{Current, current, threads, try_current};
use crate::task::{Handle, JoinHandle, TaskBuilder, inherited_group};

/// The owner of an entity's or a level's tasks. Dropping it cancels them, and its child groups.
///
/// A task that is spawned by a task in a group joins that group. A group that is idle or paused
/// costs nothing per frame. Everything but ownership is on [`GroupHandle`], to which it derefs.
///
/// ```
/// use framebeat::prelude::*;
///
/// Executor::new().block_on(async {
///     let enemy = Group::new();
///     let patrol = enemy.spawn(std::future::pending::<()>());
///     drop(enemy);
///     assert!(patrol.await.unwrap_err().is_cancelled());
/// });
/// ```
#[must_use = "dropping a group cancels its tasks"]
pub struct Group {
    handle: GroupHandle,
    /// The scopes that it has replaced and whose cleanup may be going on, each before its heir.
    replaced: Vec<[Arc<Scope>; 2]>,
}

impl Group {
    /// A child of the current task's group or, if it has none, a group with no parent.
    ///
    /// # Panics
    ///
    /// With no current executor.
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "it needs an executor, which `default` hides")]
    pub fn new() -> Self {
        current("Group::new", |current| {
            Self::owning(
                inherited_group(current)
                    .map_or_else(|| Scope::root(current.core()), |parent| parent.child()),
            )
        })
    }

    /// A group with no parent, whatever group the current task is in.
    ///
    /// # Panics
    ///
    /// With no current executor. [`Handle::new_group`] needs none.
    #[track_caller]
    pub fn root() -> Self {
        current("Group::root", |current| Self::owning(Scope::root(current.core())))
    }

    /// The current task's group, if there is a current task and it has one.
    pub fn current() -> Option<GroupHandle> {
        try_current(group_of).flatten()
    }

    /// Gives the group a name, which a [dump](crate::Handle::dump_tasks), a profile and a watchdog
    /// show. It need not be unique.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let exec = Executor::new();
    /// let _entered = exec.handle().enter();
    /// let level = Group::new().named("crypt");
    /// let ghoul = level.child().named(format!("ghoul {}", 12));
    /// assert_eq!(ghoul.path().unwrap(), "crypt/ghoul 12");
    /// ```
    pub fn named(self, name: impl AsRef<str>) -> Self {
        self.handle.0.set_name(Some(name.as_ref().into()));
        self
    }

    /// A handle that does not own the group.
    pub fn handle(&self) -> GroupHandle {
        self.handle.clone()
    }

    /// Cancels everything in the group, and returns a builder for a task that starts after its cleanup.
    ///
    /// That task waits until the cancelled futures have been dropped, and until the tasks, module calls
    /// and blocking closures that their destructors start have ended. This holds at any priority and on
    /// any thread, and also if an earlier replacement's cleanup is still going on.
    ///
    /// The group can be used again at once, and keeps its parent, its pause and its time scale. Its old
    /// children, and handles that were taken before, stay cancelled.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use std::sync::mpsc;
    ///
    /// struct Buff(mpsc::Sender<&'static str>);
    /// impl Drop for Buff {
    ///     fn drop(&mut self) { self.0.send("undone").unwrap() }
    /// }
    ///
    /// let (log, heard) = mpsc::channel();
    /// Executor::new().block_on(async {
    ///     let (mut behaviour, buff) = (Group::root(), Buff(log.clone()));
    ///     behaviour.spawn(async move { let _buff = buff; wait(Duration::MAX).await });
    ///     let flee = behaviour.replace().spawn(async move { log.send("fleeing").unwrap() });
    ///     flee.await.unwrap();
    /// });
    /// assert_eq!(Vec::from_iter(heard), ["undone", "fleeing"]);
    /// ```
    #[track_caller]
    pub fn replace(&mut self) -> TaskBuilder {
        let (fresh, heir) = (self.handle.0.sibling(), self.handle.0.sibling());
        let old = std::mem::replace(&mut self.handle.0, fresh);
        threads::change_pace(&self.handle.0, |pace| *pace = old.own_pace());
        self.handle.0.set_name(old.name());
        heir.set_name(old.name());
        old.set_heir(heir.clone());
        threads::cancel(&old);
        self.replaced.push([old, heir]);
        // A scope is looked at before its heir, which gets work only while that scope is busy.
        self.replaced.retain(|scopes| scopes.iter().any(|scope| scope.is_busy()));
        let mut task = self.new_task();
        if !self.replaced.is_empty() {
            task.spec.after = Some(self.replaced.as_flattened().into());
        }
        task
    }

    fn owning(scope: Arc<Scope>) -> Self {
        Self { handle: GroupHandle(scope), replaced: Vec::new() }
    }
}

impl Handle {
    /// A group of this executor with no parent. Unlike [`Group::root`], it needs no current executor,
    /// so a host's loop or any other thread can call it.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let level = exec.handle().new_group();
    /// let music = level.spawn(std::future::pending::<()>());
    /// drop(level);
    /// assert!(exec.block_on(music).unwrap_err().is_cancelled());
    /// ```
    pub fn new_group(&self) -> Group {
        Group::owning(Scope::root(self.core()))
    }
}

fn group_of(current: Current<'_>) -> Option<GroupHandle> {
    current.task?.group().cloned().map(GroupHandle)
}

impl Deref for Group {
    type Target = GroupHandle;

    fn deref(&self) -> &GroupHandle {
        &self.handle
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group").field(&self.handle).finish()
    }
}

/// A [`Group`], from any thread, without owning it. Two handles are equal if their group is.
#[derive(Clone)]
pub struct GroupHandle(pub(crate) Arc<Scope>);

impl GroupHandle {
    /// As [`spawn`](crate::spawn), in this group.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.new_task().spawn(future)
    }

    /// As [`spawn_local`](crate::spawn_local), in this group.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.new_task().spawn_local(future)
    }

    /// As [`new_task`](crate::new_task), in this group.
    #[track_caller]
    pub fn new_task(&self) -> TaskBuilder {
        TaskBuilder::on(None).group(self)
    }

    /// A group that is cancelled, paused and scaled with this one.
    pub fn child(&self) -> Group {
        Group::owning(self.0.child())
    }

    /// The group that this one is a child of.
    pub fn parent(&self) -> Option<Self> {
        self.0.parent().cloned().map(Self)
    }

    /// Aborts every task in the group and below it, for good: later ones are cancelled unpolled.
    ///
    /// It never blocks or runs a task's code. Await [`join`](Self::join) to know that the futures
    /// have been dropped.
    pub fn cancel(&self) {
        threads::cancel(&self.0);
    }

    /// Whether the group, or one above it, has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.mode().is_cancelled()
    }

    /// Stops the polls and the game clock of the group and all below it.
    ///
    /// A poll that has started finishes. Wakes are kept, wall time goes on, and held locks stay
    /// held. It does nothing once shutdown has been asked for.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let _entered = exec.handle().enter();
    /// let level = Group::new();
    /// let fuse = level.spawn(wait(Duration::from_secs(2)));
    /// exec.advance(&mut (), Duration::from_secs(1));
    /// level.pause();
    /// exec.advance(&mut (), Duration::from_secs(60));
    /// assert!(!fuse.is_finished());
    /// level.resume();
    /// exec.advance(&mut (), Duration::from_secs(1));
    /// assert!(fuse.is_finished());
    /// ```
    pub fn pause(&self) {
        threads::change_pace(&self.0, |pace| pace.paused = true);
    }

    /// Lifts this group's own pause. It stays paused while one above it is.
    pub fn resume(&self) {
        threads::change_pace(&self.0, |pace| (pace.paused, pace.frames_to_step) = (false, 0));
    }

    /// Pauses the group if it is not paused, and lets the next `count` whole frames through that pause.
    /// It is [`Handle::step_frames`](crate::Handle::step_frames) for one group.
    ///
    /// Frames in which the executor or a group above this one is paused do not count.
    pub fn step_frames(&self, count: u64) {
        threads::step_group(&self.0, count);
    }

    /// Plays out, within one frame, all that the tasks in the group and below it have left to wait for
    /// in game time. Use it to skip a cutscene without losing any of its effects.
    ///
    /// It happens in the next frame that the group is not paused for, in `Update` or, if the group is on
    /// the fixed clock, in a fixed step. The group's clock then jumps from timer to timer, and its tasks step at each,
    /// in order. Tweens and loops on [`next_frame`](crate::next_frame) get frames of their own, as fast
    /// as they can take them. Nothing outside the group moves.
    ///
    /// It ends when no task waits for time or frames. One that waits for something else, such as a key
    /// or an [`until`](crate::Local::until) that stays false, goes on at the usual pace afterwards. So
    /// does an endless loop, which is reported as
    /// [`FastForwardCut`](crate::Overrun::FastForwardCut). Background tasks are not waited for, nor
    /// is a tween on the fixed clock in a group that is not.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::<Vec<&str>>::builder().exact_time(true).build()?;
    /// let (said, _entered) = (exec.world(), exec.handle().enter());
    /// let cutscene = Group::new();
    /// cutscene.spawn_local(async move {
    ///     for line in ["Who goes there?", "A friend.", "Pass."] {
    ///         wait(Duration::from_secs(3)).await;
    ///         said.with(|said| said.push(line));
    ///     }
    /// });
    /// cutscene.fast_forward();
    /// let mut lines = Vec::new();
    /// exec.tick(&mut lines, Duration::from_millis(16));
    /// assert_eq!(lines, ["Who goes there?", "A friend.", "Pass."]);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn fast_forward(&self) {
        self.0.core().requests.fast_forward(&self.0);
    }

    /// Puts the tasks of the group, and of all below it, on the
    /// [fixed clock](TaskBuilder::on_fixed_clock) for good. A wait that has begun keeps its clock.
    ///
    /// # Panics
    ///
    /// If the executor was built without [`exact_time`](crate::Builder::exact_time).
    #[track_caller]
    pub fn use_fixed_clock(&self) {
        self.0.core().settings.require_exact_time("use_fixed_clock");
        self.0.use_fixed_clock();
    }

    /// Whether the group, or one above it, is paused.
    pub fn is_paused(&self) -> bool {
        self.0.mode().is_paused()
    }

    /// Sets how fast game time passes in the group. Nested scales multiply. At 0 the tasks still
    /// step, with a `dt` of zero. A frame that has begun keeps its `dt`.
    ///
    /// Under [`exact_time`](crate::Builder::exact_time) the scale changes how many fixed steps the group
    /// takes, up to 1,000 for each of the executor's. Without it, it changes their length.
    ///
    /// # Panics
    ///
    /// If `scale` is negative or NaN.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let _entered = exec.handle().enter();
    /// let boss = Group::new();
    /// boss.set_time_scale(0.25);
    /// let dt = boss.spawn(async { next_frame().await.dt() });
    /// exec.tick(&mut (), Duration::from_millis(16));
    /// assert_eq!(exec.block_on(dt).unwrap(), Duration::from_millis(4));
    /// ```
    #[track_caller]
    pub fn set_time_scale(&self, scale: f64) {
        assert!(scale >= 0.0, "a time scale must be zero or more, not {scale}");
        // `abs` makes -0.0 a plain zero.
        threads::change_pace(&self.0, |pace| pace.scale = scale.abs().min(f64::MAX));
    }

    /// The scale that was set on this group, without those above it.
    pub fn time_scale(&self) -> f64 {
        self.0.own_pace().scale
    }

    /// Waits until no task is left in the group or below it, however they ended.
    ///
    /// A task of the group that awaits this waits for itself, for ever.
    #[track_caller]
    pub fn join(&self) -> impl Future<Output = ()> + Send + use<> {
        let scope = self.0.clone();
        noted(Awaited::Group(Arc::downgrade(&scope)), async move { threads::emptied(&scope).await })
    }

    /// The [names](Group::named) of this group and of those above it, from the top down, with a `/`
    /// between them. It is `None` if none of them has a name.
    pub fn path(&self) -> Option<String> {
        self.0.path()
    }

    /// It tells a group from all others for as long as a handle to it is kept.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl PartialEq for GroupHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for GroupHandle {}

impl Hash for GroupHandle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl fmt::Debug for GroupHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupHandle")
            .field("is_cancelled", &self.is_cancelled())
            .field("is_paused", &self.is_paused())
            .field("time_scale", &self.time_scale())
            .finish()
    }
}

impl TaskBuilder {
    /// Puts the task, and those that it spawns, on the *fixed clock*. Its [`wait`](crate::wait),
    /// [`wait_until`](crate::wait_until), [`within`](crate::within), [`every`](crate::every),
    /// [`tween`](crate::tween) and [`until`](crate::Local::until) then count fixed steps, and resume in
    /// [`Phase::Fixed`](crate::Phase::Fixed). Such logic does the same at any frame rate.
    ///
    /// [`next_frame`](crate::next_frame) and [`wait_frames`](crate::wait_frames) still mean frames.
    /// [`GroupHandle::use_fixed_clock`] does this for a whole group.
    ///
    /// # Panics
    ///
    /// The spawn does, if the executor was built without [`exact_time`](crate::Builder::exact_time).
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let step = Duration::from_millis(10);
    /// let mut exec = Executor::builder().exact_time(true).fixed_step(step).build()?;
    /// let cooldown = exec.new_task().on_fixed_clock().spawn(async {
    ///     wait(Duration::from_millis(30)).await;
    ///     game_time()
    /// });
    /// exec.tick(&mut (), Duration::from_millis(75));
    /// assert_eq!(exec.block_on(cooldown).unwrap(), 3 * step);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn on_fixed_clock(mut self) -> Self {
        self.spec.traits = self.spec.traits | Traits::FIXED_CLOCK;
        self
    }

    /// Puts the task in `group`. The default is the spawning task's group, if it has one.
    pub fn group(mut self, group: &GroupHandle) -> Self {
        self.spec.group = Some(group.0.clone());
        self
    }
}

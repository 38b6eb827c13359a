//! The kinds of job that a program knows, and what its jobs share.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::executor::Executor;
use crate::group::GroupHandle;
use crate::module::Local;
use crate::platform::Mutex;
use crate::runtime::Current;
use crate::task::{Bound, Handle, JoinHandle};

use super::format::MAX_KIND_NAME;
use super::gate::Gate;
use super::groups::NamedGroups;
use super::life::{AnyCell, Cell, Life, Plan};
use super::proof::{Trial, trial};
use super::turns::Queues;
use super::{Job, JobBuilder, LocalJob, OldState, SaveError};

/// Spawns a job. Its state comes as an `Option` of the kind's type.
type Launch = Box<dyn Fn(&Jobs, &mut dyn Any, Plan) -> JoinHandle<()> + Send + Sync>;

pub(super) struct Kind {
    pub(super) name: &'static str,
    pub(super) version: u32,
    /// Makes what `launch` takes.
    pub(super) revive: fn(OldState<'_>) -> Result<Box<dyn Any>, SaveError>,
    pub(super) trial: Trial,
    pub(super) launch: Launch,
    pub(super) as_cell: fn(&dyn Any) -> Option<&dyn AnyCell>,
}

pub(super) struct Registry {
    pub(super) executor: Handle,
    pub(super) kinds: Vec<Kind>,
    /// The index of each kind, by the type of its cell.
    pub(super) by_cell: BTreeMap<TypeId, usize>,
    pub(super) gate: Gate,
    pub(super) queues: Queues,
    pub(super) groups: Mutex<NamedGroups>,
    pub(super) serials: Counter,
    pub(super) tickets: Counter,
}

/// Deals out rising numbers. They order nothing but themselves.
#[derive(Default)]
pub(super) struct Counter(crossbeam_utils::CachePadded<AtomicU64>);

impl Counter {
    #[inline]
    pub(super) fn draw(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn skip_past(&self, drawn: u64) {
        self.0.fetch_max(drawn + 1, Ordering::Relaxed);
    }
}

/// The durable jobs of one executor. Clones share them, and dropping every clone cancels none.
///
/// Build it in the same way in every process, and then either spawn the first jobs or
/// [thaw](Executor::thaw) a save. [`Job`] has an example.
#[derive(Clone)]
pub struct Jobs(pub(super) Arc<Registry>);

impl Jobs {
    /// Begins the list of the kinds of job that run on `executor`.
    pub fn builder<W>(executor: &Executor<W>) -> JobsBuilder<'_, W> {
        JobsBuilder { executor, kinds: Vec::new(), by_cell: BTreeMap::new() }
    }

    /// Starts a job as a task that any worker may run. It inherits what any task would.
    ///
    /// The handle is an ordinary one, and no save holds it.
    ///
    /// # Panics
    ///
    /// If the job's kind has not been registered.
    #[track_caller]
    pub fn spawn<J: Job>(&self, job: J) -> JoinHandle<()> {
        self.new_job().spawn(job)
    }

    /// Starts a job on the frame thread, from any thread.
    ///
    /// # Panics
    ///
    /// If the job's kind has not been registered.
    #[track_caller]
    pub fn spawn_local<J: LocalJob>(&self, job: J) -> JoinHandle<()> {
        self.new_job().spawn_local(job)
    }

    /// Describes a job: its name, ring, group, queue or deadline.
    #[track_caller]
    pub fn new_job(&self) -> JobBuilder<'_> {
        JobBuilder::new(self, None)
    }

    /// The group called `path`, which is the same group after a thaw.
    ///
    /// It is made if there is none, or if it has been cancelled. `"level/enemies"` is a child of
    /// `"level"`. Jobs may be in other groups too, and those are saved as well, but after a thaw
    /// only their jobs can find them.
    ///
    /// ```
    /// use framebeat::durable::Jobs;
    ///
    /// let exec = framebeat::Executor::new();
    /// let jobs = Jobs::builder(&exec).build();
    /// let enemies = jobs.group("level/enemies");
    /// jobs.group("level").pause();
    /// assert!(enemies.is_paused());
    /// ```
    pub fn group(&self, path: &str) -> GroupHandle {
        self.0.groups.lock().find_or_make(self.0.executor.core(), path)
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[track_caller]
    pub(super) fn kind_of<J: 'static>(&self) -> &Kind {
        let Some(&index) = self.0.by_cell.get(&TypeId::of::<Cell<J>>()) else {
            panic!(
                "a job of type `{}` was spawned, but no thaw could read it; \
                 register it with `kind` or `local_kind` on `Jobs::builder`",
                type_name::<J>()
            )
        };
        &self.0.kinds[index]
    }
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = Vec::from_iter(self.0.kinds.iter().map(|kind| kind.name));
        f.debug_struct("Jobs").field("kinds", &kinds).finish_non_exhaustive()
    }
}

/// The list of a program's kinds of job. It comes from [`Jobs::builder`].
#[must_use = "it does nothing until `build`"]
pub struct JobsBuilder<'a, W: 'static> {
    executor: &'a Executor<W>,
    kinds: Vec<Kind>,
    by_cell: BTreeMap<TypeId, usize>,
}

impl<W> JobsBuilder<'_, W> {
    /// Adds a kind of job, with what its steps are given.
    ///
    /// # Panics
    ///
    /// If the type or its `KIND` is listed already, or that is longer than 255 bytes.
    #[track_caller]
    pub fn kind<J: Job>(self, context: J::Context) -> Self {
        let context = Arc::new(context);
        let launch: Launch = Box::new(move |jobs, state, plan| {
            let (mut life, spec, start) = Life::new(jobs, unwrap_state::<J>(state), plan);
            let context = context.clone();
            let job = async move {
                life.start(start).await;
                loop {
                    let mut job = life.take().await;
                    let next = life.watch(pin!(job.step(&context, &life.step))).await;
                    // These step in no order, so they share no counter.
                    let Some(rest) = life.put(job, next, 0) else { return };
                    rest.await;
                }
            };
            Current::of(&jobs.0.executor.scope, |current| spec.spawn(current, job))
        });
        self.add::<J>((J::KIND, J::VERSION), launch, |old| {
            Ok(Box::new(Some(old.revive((J::KIND, J::VERSION), J::migrate)?)))
        })
    }

    /// Adds a kind of job that runs on the frame thread, with what its steps are given.
    ///
    /// # Panics
    ///
    /// As [`kind`](Self::kind).
    #[track_caller]
    pub fn local_kind<J: LocalJob>(self, context: J::Context) -> Self {
        // As a module's state it stays on this thread, and is dropped here at shutdown.
        let context = self.executor.main_module(J::KIND, Rc::new(context)).id;
        let launch: Launch = Box::new(move |jobs, state, plan| {
            let (mut life, spec, start) = Life::new(jobs, unwrap_state::<J>(state), plan);
            let job = move || async move {
                let context = Local::<Rc<J::Context>>::from_id(context).with(|own| own.clone());
                life.start(start).await;
                loop {
                    let mut job = life.take().await;
                    let next = life.watch(pin!(job.step(&context, &life.step))).await;
                    let ticket = life.step.jobs().0.tickets.draw();
                    let Some(rest) = life.put(job, next, ticket) else { return };
                    rest.await;
                }
            };
            let scope = &jobs.0.executor.scope;
            Current::of(scope, |current| spec.spawn_on(current, &Bound::FrameThread, job))
        });
        self.add::<J>((J::KIND, J::VERSION), launch, |old| {
            Ok(Box::new(Some(old.revive((J::KIND, J::VERSION), J::migrate)?)))
        })
    }

    #[track_caller]
    fn add<J: Serialize + DeserializeOwned + 'static>(
        mut self,
        (name, version): (&'static str, u32),
        launch: Launch,
        revive: fn(OldState<'_>) -> Result<Box<dyn Any>, SaveError>,
    ) -> Self {
        assert!(name.len() <= MAX_KIND_NAME, "the job kind `{name}` is longer than 255 bytes");
        let is_new = self.kinds.iter().all(|kind| kind.name != name)
            && self.by_cell.insert(TypeId::of::<Cell<J>>(), self.kinds.len()).is_none();
        assert!(
            is_new,
            "the job kind `{name}` is listed twice; give each type a `KIND` of its own"
        );
        let as_cell: fn(&dyn Any) -> Option<&dyn AnyCell> =
            |cell| Some(cell.downcast_ref::<Cell<J>>()?);
        self.kinds.push(Kind { name, version, revive, trial: trial::<J>, launch, as_cell });
        self
    }

    /// Ends the list.
    pub fn build(self) -> Jobs {
        let executor = self.executor.handle();
        Jobs(Arc::new(Registry {
            gate: Gate::new(executor.core().idle.seats().len()),
            executor,
            kinds: self.kinds,
            by_cell: self.by_cell,
            queues: Queues::default(),
            groups: Mutex::default(),
            serials: Counter::default(),
            tickets: Counter::default(),
        }))
    }
}

fn unwrap_state<J: 'static>(state: &mut dyn Any) -> J {
    state.downcast_mut().and_then(Option::take).expect("a kind is given a state of its own type")
}

impl<W> fmt::Debug for JobsBuilder<'_, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobsBuilder").finish_non_exhaustive()
    }
}

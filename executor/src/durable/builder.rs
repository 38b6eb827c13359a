//! The ways to start a job, from outside and from within a step.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::frame::{Frame, task_frame};
use crate::group::GroupHandle;
use crate::platform::Instant;
use crate::priority::Priority;
use crate::runtime::current;
use crate::task::{JoinHandle, TaskBuilder};

use super::format::{Standing, Until};
use super::life::{Identity, Plan, Start};
use super::turns::Family;
use super::{Job, Jobs, LocalJob};

/// What a job has at hand during a step: the frame, and a way to start children.
///
/// ```
/// use framebeat::durable::{Job, Jobs, Next, Step};
/// use framebeat::prelude::*;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// enum Firework { Rocket, Burst, Spark, Out }
///
/// impl Job for Firework {
///     const KIND: &str = "firework";
///     type Context = ();
///
///     async fn step(&mut self, _: &(), step: &Step) -> Next {
///         let next;
///         (*self, next) = match self {
///             Self::Rocket => (Self::Burst, Next::Wait(Duration::from_secs(2))),
///             Self::Burst => {
///                 (0..50).for_each(|_| drop(step.spawn(Self::Spark)));
///                 (Self::Out, Next::Join)
///             }
///             Self::Spark => (Self::Out, Next::Frames(30)),
///             Self::Out => return Next::Done,
///         };
///         next
///     }
/// }
///
/// let mut exec = Executor::new();
/// let rocket = Jobs::builder(&exec).kind::<Firework>(()).build().spawn(Firework::Rocket);
/// exec.advance(&mut (), Duration::from_millis(2200));
/// assert!(!rocket.is_finished());
/// exec.advance(&mut (), Duration::from_millis(500));
/// assert!(rocket.is_finished());
/// ```
pub struct Step {
    jobs: Jobs,
    serial: u64,
    pub(super) children: OnceLock<Arc<Family>>,
}

impl Step {
    pub(super) fn new(jobs: Jobs, serial: u64, children: Option<Arc<Family>>) -> Self {
        Self { jobs, serial, children: children.map_or_else(OnceLock::new, OnceLock::from) }
    }

    /// The current frame, or the latest between ticks, on the job's own clock.
    ///
    /// # Panics
    ///
    /// On a thread that has no current executor.
    #[track_caller]
    pub fn frame(&self) -> Frame {
        current("Step::frame", task_frame)
    }

    /// As [`Jobs::spawn`], for a child: a job that [`Next::Join`](super::Next::Join) waits for.
    #[track_caller]
    pub fn spawn<J: Job>(&self, job: J) -> JoinHandle<()> {
        self.new_job().spawn(job)
    }

    /// As [`Jobs::spawn_local`], for a child.
    #[track_caller]
    pub fn spawn_local<J: LocalJob>(&self, job: J) -> JoinHandle<()> {
        self.new_job().spawn_local(job)
    }

    /// As [`Jobs::new_job`], for a child.
    #[track_caller]
    pub fn new_job(&self) -> JobBuilder<'_> {
        JobBuilder::new(&self.jobs, Some(self.children.get_or_init(|| Family::new(self.serial))))
    }

    /// All the jobs: for named groups, and to start a job that is not a child.
    pub fn jobs(&self) -> &Jobs {
        &self.jobs
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").finish_non_exhaustive()
    }
}

/// The settings of a job that is yet to be spawned. A save holds them all.
///
/// It comes from [`Jobs::new_job`] or [`Step::new_job`].
#[must_use = "no job exists until one of the `spawn` methods is called"]
pub struct JobBuilder<'a> {
    jobs: &'a Jobs,
    parent: Option<&'a Arc<Family>>,
    task: TaskBuilder,
    queue: Option<Arc<str>>,
}

impl<'a> JobBuilder<'a> {
    #[track_caller]
    pub(super) fn new(jobs: &'a Jobs, parent: Option<&'a Arc<Family>>) -> Self {
        Self { jobs, parent, task: TaskBuilder::on(None), queue: None }
    }

    /// As [`TaskBuilder::name`]. Without a name a job goes by its kind.
    pub fn name(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { task: self.task.name(name), ..self }
    }

    /// As [`TaskBuilder::priority`].
    pub fn priority(self, priority: Priority) -> Self {
        Self { task: self.task.priority(priority), ..self }
    }

    /// As [`TaskBuilder::group`]. See [`Jobs::group`].
    pub fn group(self, group: &GroupHandle) -> Self {
        Self { task: self.task.group(group), ..self }
    }

    /// As [`TaskBuilder::on_fixed_clock`].
    pub fn on_fixed_clock(self) -> Self {
        Self { task: self.task.on_fixed_clock(), ..self }
    }

    /// As [`TaskBuilder::while_paused`].
    pub fn while_paused(self) -> Self {
        Self { task: self.task.while_paused(), ..self }
    }

    /// As [`TaskBuilder::deadline`]. The time between a freeze and its thaw does not count.
    pub fn deadline(self, instant: Instant) -> Self {
        Self { task: self.task.deadline(instant), ..self }
    }

    /// Puts the job at the end of the ordered queue called `name`. As in an
    /// [`OrderedQueue`](crate::OrderedQueue), it starts when the job before it has ended, however
    /// that ended. Jobs of any kinds, on any threads, can share a queue.
    pub fn queue(self, name: &str) -> Self {
        Self { queue: Some(name.into()), ..self }
    }

    /// As [`Jobs::spawn`].
    #[track_caller]
    pub fn spawn<J: Job>(self, job: J) -> JoinHandle<()> {
        self.launch(job)
    }

    /// As [`Jobs::spawn_local`].
    #[track_caller]
    pub fn spawn_local<J: LocalJob>(self, job: J) -> JoinHandle<()> {
        self.launch(job)
    }

    #[track_caller]
    fn launch<J: 'static>(self, job: J) -> JoinHandle<()> {
        let (kind, registry) = (self.jobs.kind_of::<J>(), &self.jobs.0);
        let serial = match &self.queue {
            Some(queue) => registry.queues.join(queue, || registry.serials.draw()),
            None => registry.serials.draw(),
        };
        let parent = self.parent.map(Family::join);
        let identity =
            Identity { registry: self.jobs.address(), serial, parent, queue: self.queue };
        // A task with a name is listed in its scope from the start, where a freeze looks.
        let mut spec = self.task.spec;
        spec.name.get_or_insert(Cow::Borrowed(kind.name));
        let ticket = registry.tickets.draw();
        let start = Start { until: Until::Now, standing: Standing::Ready, thawed_in: 0 };
        let plan = Plan { spec, identity, children: None, start, ticket };
        (kind.launch)(self.jobs, &mut Some(job), plan)
    }
}

impl fmt::Debug for JobBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobBuilder")
            .field("task", &self.task)
            .field("queue", &self.queue)
            .finish_non_exhaustive()
    }
}

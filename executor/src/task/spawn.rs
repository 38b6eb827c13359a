//! Turning a future into a queued task.

use std::borrow::Cow;
use std::panic::Location;
use std::sync::Arc;

use crate::priority::Priority;
use crate::runtime::group::{Scope, shut_out};
use crate::runtime::queue::Mailbox;
use crate::runtime::task::{
    Annex, Blueprint, Claim, Details, Flags, Follower, Output, Place, TaskRef, Timing, Traits,
};
use crate::runtime::{Current, threads};

use super::JoinHandle;
use super::start_later::{Starter, start_later};

/// What is asked of a new task. What is left out is inherited.
pub(crate) struct Spec {
    pub(crate) site: &'static Location<'static>,
    pub(crate) name: Option<Cow<'static, str>>,
    pub(crate) ring: Option<Priority>,
    pub(crate) group: Option<Arc<Scope>>,
    /// Without `group`, the task is to have none, whatever its spawner's.
    pub(crate) is_ungrouped: bool,
    /// The task starts when no task is left in these, which are looked at in order.
    pub(crate) after: Option<Arc<[Arc<Scope>]>>,
    pub(crate) follower: Option<Arc<dyn Follower>>,
    pub(crate) timing: Option<Box<Timing>>,
    pub(crate) traits: Traits,
}

/// A thread that tasks can be bound to.
#[derive(Clone)]
pub(crate) enum Bound {
    FrameThread,
    Module(Arc<Mailbox>),
}

impl Spec {
    #[inline]
    #[track_caller]
    pub(crate) fn here() -> Self {
        Self::at(Location::caller())
    }

    #[inline]
    pub(crate) fn at(site: &'static Location<'static>) -> Self {
        Self {
            site,
            name: None,
            ring: None,
            group: None,
            is_ungrouped: false,
            after: None,
            follower: None,
            timing: None,
            traits: Traits::NONE,
        }
    }

    #[inline(always)]
    pub(crate) fn spawn<F>(self, current: Current<'_>, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        self.launch(current, Place::Pool, None, |blueprint| {
            Claim::of_new(blueprint, current.core().id, future)
        })
    }

    /// Makes a task that does not start until `threads::unpark`, or until it is cancelled. `prepare` sees
    /// it before it can be dropped.
    pub(crate) fn spawn_parked<F>(
        self,
        current: Current<'_>,
        future: F,
        prepare: impl FnOnce(&TaskRef),
    ) -> (JoinHandle<F::Output>, TaskRef)
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let annex =
            Annex::new(self.site, Details { follower: self.follower, ..Details::default() });
        let group =
            self.group.or_else(|| if self.is_ungrouped { None } else { inherited_group(current) });
        let (claim, output) = Claim::of_new(
            inherit(current, group, self.ring, self.traits, annex),
            current.core().id,
            future,
        );
        prepare(&claim);
        (JoinHandle::new(output), park(current, claim))
    }

    pub(crate) fn spawn_blocking<T: Send + 'static>(
        mut self,
        current: Current<'_>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        self.traits = self.traits | Traits::CALL;
        let mut place = Place::Blocking;
        if current.core().settings.is_seeded() {
            (place, self.ring) = (Place::Pool, Some(Priority::Low));
        }
        self.launch(current, place, None, |blueprint| {
            Claim::of_new(blueprint, current.core().id, async { work() })
        })
    }

    /// Spawns on this thread, if it is one that tasks can be bound to.
    #[inline]
    pub(crate) fn try_spawn_local<F: Future + 'static>(
        self,
        current: Current<'_>,
        future: F,
    ) -> Option<JoinHandle<F::Output>> {
        let thread = current.thread?;
        // A `Send` task or a parallel job is refused even when it happens to be on the frame thread.
        if current.task.is_some_and(|task| task.traits().place() == Place::Pool)
            || thread.jobs.is_helping()
        {
            return None;
        }
        let mailbox = thread.picker.mailbox()?;
        let (place, named) = if thread.is_frame_thread() {
            (Place::FrameThread, None)
        } else {
            (Place::Module, Some(mailbox.clone()))
        };
        Some(self.launch(current, place, named, |blueprint| {
            mailbox.add_task();
            Claim::of_new_local(blueprint, &thread.poller, future)
        }))
    }

    /// Spawns on `bound`'s thread the future that `make` returns there.
    pub(crate) fn spawn_on<F: Future<Output: Send + 'static> + 'static>(
        self,
        current: Current<'_>,
        bound: &Bound,
        make: impl FnOnce() -> F + Send + 'static,
    ) -> JoinHandle<F::Output> {
        let (place, mailbox, named) = match bound {
            Bound::FrameThread => (Place::FrameThread, current.core().queues.frame_mailbox(), None),
            Bound::Module(mailbox) => (Place::Module, mailbox, Some(mailbox.clone())),
        };
        self.launch(current, place, named, |blueprint| {
            Claim::of_new_at(blueprint, mailbox.add_task(), make)
        })
    }

    #[inline(always)]
    fn launch<T>(
        self,
        current: Current<'_>,
        place: Place,
        mailbox: Option<Arc<Mailbox>>,
        allocate: impl FnOnce(Blueprint) -> (Claim, Output<T>),
    ) -> JoinHandle<T> {
        let mut details =
            Details { name: self.name, mailbox, follower: self.follower, timing: self.timing };
        let starter = if details.timing.is_some() {
            Starter::follow(current.core(), &mut details)
        } else {
            None
        };
        let annex = Annex::new(self.site, details);
        let group =
            self.group.or_else(|| if self.is_ungrouped { None } else { inherited_group(current) });
        let (claim, output) =
            allocate(inherit(current, group, self.ring, self.traits.at(place), annex));
        if starter.is_some() || self.after.is_some() {
            start_later(current, park(current, claim), self.after, starter);
        } else {
            start(current, claim);
        }
        JoinHandle::new(output)
    }
}

/// The group of the calling task. Work that its destructors start must not be cancelled along with it,
/// so that goes to the nearest group that lives.
#[inline(always)]
pub(crate) fn inherited_group(current: Current<'_>) -> Option<Arc<Scope>> {
    let (task, group) = (current.task?, current.task?.group()?);
    if task.flags().any(Flags::DROPPING) { group.nearest_living() } else { Some(group.clone()) }
}

/// Fills in what a new task takes over from the one that spawns it.
#[inline(always)]
fn inherit(
    current: Current<'_>,
    group: Option<Arc<Scope>>,
    ring: Option<Priority>,
    mut traits: Traits,
    annex: Annex,
) -> Blueprint {
    let parent = current.task;
    if traits.any(Traits::FIXED_CLOCK) {
        current.core().settings.require_exact_time("on_fixed_clock");
    }
    traits = traits | parent.map_or(Traits::NONE, |parent| parent.traits().inherited());
    let scope = match group {
        Some(group) => {
            assert!(
                Arc::ptr_eq(group.core(), current.core()),
                "a task was spawned into a group of another executor; \
                 make the group on the executor that runs the task"
            );
            traits = traits | Traits::GROUPED;
            group
        }
        None => current.scope.clone(),
    };
    let ring = ring.or(parent.map(|parent| parent.ring())).unwrap_or_default();
    Blueprint { scope, ring, traits, annex }
}

#[inline]
fn park(current: Current<'_>, claim: Claim) -> TaskRef {
    if !enrol(current, &claim, true) {
        let task = TaskRef::clone(&claim);
        threads::cancel_in_place(claim);
        return task;
    }
    let task = claim.park();
    // If it was cancelled before it was parked, nobody else will start it.
    if current.core().gate.is_closed() {
        shut_out(current.core(), &task);
    }
    if task.flags().any(Flags::ABORTED) {
        threads::unpark(&task);
    }
    task
}

#[inline]
fn start(current: Current<'_>, claim: Claim) {
    if enrol(current, &claim, false) {
        threads::submit(current.thread, claim);
    } else {
        threads::cancel_in_place(claim);
    }
}

/// Returns `false` if the executor takes no more such tasks.
#[inline]
fn enrol(current: Current<'_>, task: &TaskRef, is_parked: bool) -> bool {
    let (core, traits) = (current.core(), task.traits());
    // It is counted before the look at the gate, so that a shutdown which lets it in waits for it.
    if traits.any(Traits::CALL) {
        core.status.add_call();
    }
    if core.gate.shuts_out(traits) {
        return false;
    }
    // A group must count its task at once, a report must be able to find a name, and shutdown must find a
    // task that is in no queue.
    if is_parked || traits.any(Traits::GROUPED) || task.name().is_some() {
        task.scope().register(task.clone());
    }
    if traits.any(Traits::DEADLINE) {
        core.deadlines.open(task.clone());
    }
    true
}

//! Turning a future into a queued task.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::panic::Location;
use std::sync::Arc;

use crate::context::{
    Current, Details, Flags, Follower, Gate, Header, Mailbox, Place, Role, Runnable, Scope,
    TaskRef, Timing, Traits,
};
use crate::priority::Priority;
use crate::scheduler;

use super::JoinHandle;
use super::deferred::Deferred;
use super::harness::Harness;
use super::start_at::Starter;

/// A future larger than this is boxed, so that it is not copied from frame to frame of the stack.
const LARGEST_INLINE_FUTURE: usize = 4096;

/// What is asked of a new task. What is left out is inherited.
pub(crate) struct Spec {
    pub(crate) site: &'static Location<'static>,
    pub(crate) name: Option<Cow<'static, str>>,
    pub(crate) ring: Option<Priority>,
    pub(crate) group: Option<Arc<Scope>>,
    pub(crate) follower: Option<Arc<dyn Follower>>,
    pub(crate) timing: Option<Box<Timing>>,
    /// Bits of `Traits`.
    pub(crate) traits: u8,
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
        Self { site, name: None, ring: None, group: None, follower: None, timing: None, traits: 0 }
    }

    #[inline(always)]
    pub(crate) fn spawn<F>(self, current: Current<'_>, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        // SAFETY: the future and its output are `Send`.
        unsafe { launch(current, self.header(current, Place::Pool, None), future) }
    }

    /// Makes a task that does not start until `scheduler::unpark`, or until it is cancelled.
    pub(crate) fn spawn_parked<F>(
        self,
        current: Current<'_>,
        future: F,
    ) -> (JoinHandle<F::Output>, TaskRef)
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        // SAFETY: the future and its output are `Send`.
        let (runnable, handle) =
            unsafe { allocate(self.header(current, Place::Pool, None), future) };
        (handle, park(current, runnable))
    }

    pub(crate) fn spawn_blocking<T: Send + 'static>(
        mut self,
        current: Current<'_>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        self.traits |= Traits::CALL;
        let mut place = Place::Blocking;
        if current.core().settings.seed.is_some() {
            (place, self.ring) = (Place::Pool, Some(Priority::Low));
        }
        // SAFETY: the future and its output are `Send`.
        unsafe { launch(current, self.header(current, place, None), async { work() }) }
    }

    /// Spawns on this thread, if it is one that tasks can be bound to.
    #[inline]
    pub(crate) fn try_spawn_local<F: Future + 'static>(
        self,
        current: Current<'_>,
        future: F,
    ) -> Option<JoinHandle<F::Output>> {
        // A `Send` task or a parallel job is refused even when it happens to be on the frame thread.
        if current.task.is_some_and(|task| task.traits.place() == Place::Pool)
            || current.thread?.jobs.helping.get().is_some()
        {
            return None;
        }
        let bound = match &current.thread?.role {
            Role::FrameThread => Bound::FrameThread,
            Role::Module(mailbox) => Bound::Module(mailbox.clone()),
            Role::Worker(_) | Role::Blocking => return None,
        };
        // SAFETY: the task is bound to this thread, and is cancelled in place only by this call.
        // Its output is dropped here or by its handle, which is `Send` only if the output is.
        Some(unsafe { launch(current, self.bound_header(current, bound), future) })
    }

    /// Spawns on `bound`'s thread the future that `make` returns there.
    pub(crate) fn spawn_on<F: Future<Output: Send + 'static> + 'static>(
        self,
        current: Current<'_>,
        bound: Bound,
        make: impl FnOnce() -> F + Send + 'static,
    ) -> JoinHandle<F::Output> {
        // SAFETY: until its first poll, which is on its thread, the future holds only `make`, which
        // is `Send`. After that it is polled and dropped there alone (see `Mailbox`).
        unsafe {
            launch(
                current,
                self.bound_header(current, bound),
                Deferred::Unmade { make: Some(make) },
            )
        }
    }

    #[inline]
    fn bound_header(self, current: Current<'_>, bound: Bound) -> Header {
        match bound {
            Bound::FrameThread => {
                let header = self.header(current, Place::FrameThread, None);
                current.core().frame_mailbox.task_spawned();
                header
            }
            Bound::Module(mailbox) => {
                let header = self.header(current, Place::Module, Some(mailbox.clone()));
                mailbox.task_spawned();
                header
            }
        }
    }

    #[inline(always)]
    fn header(self, current: Current<'_>, place: Place, mailbox: Option<Arc<Mailbox>>) -> Header {
        let parent = current.task;
        let mut traits = self.traits;
        if parent.is_some_and(|parent| parent.traits.any(Traits::WHILE_PAUSED)) {
            traits |= Traits::WHILE_PAUSED;
        }
        let grouped_parent = parent.filter(|parent| parent.traits.any(Traits::GROUPED));
        let scope = match self.group.or_else(|| Some(grouped_parent?.scope.clone())) {
            Some(group) => {
                assert!(
                    Arc::ptr_eq(&group.core, current.core()),
                    "a task was spawned into a group of another executor; \
                     make the group on the executor that runs the task"
                );
                traits |= Traits::GROUPED;
                group
            }
            None => current.scope.clone(),
        };
        let ring = self.ring.or(parent.map(|parent| parent.ring)).unwrap_or_default();
        let details =
            Details { name: self.name, mailbox, follower: self.follower, timing: self.timing };
        Header::new(scope, ring, Traits::new(place, traits), self.site, details)
    }
}

/// # Safety
///
/// The future may be polled and dropped wherever the header's `Place` says, and may be dropped on
/// this thread before its first poll. Its output may be dropped there or where its handle is.
#[inline]
unsafe fn launch<F: Future + 'static>(
    current: Current<'_>,
    mut header: Header,
    future: F,
) -> JoinHandle<F::Output> {
    let starter = header.details_mut().and_then(|details| Starter::follow(current.core(), details));
    // SAFETY: the caller's promise.
    let (runnable, handle) = unsafe { allocate(header, future) };
    start(current, runnable, starter);
    handle
}

/// # Safety
///
/// As for [`launch`].
#[inline]
unsafe fn allocate<F: Future + 'static>(
    header: Header,
    future: F,
) -> (Runnable, JoinHandle<F::Output>) {
    // SAFETY: the caller's promise.
    unsafe {
        if size_of::<F>() > LARGEST_INLINE_FUTURE {
            allocate_inline(header, Box::pin(future))
        } else {
            allocate_inline(header, future)
        }
    }
}

/// # Safety
///
/// As for [`launch`].
#[inline]
unsafe fn allocate_inline<F: Future + 'static>(
    header: Header,
    future: F,
) -> (Runnable, JoinHandle<F::Output>) {
    let builder = async_task::Builder::new().metadata(header);
    // SAFETY: of `spawn_unchecked`'s conditions:
    // - A future that is not `Send` is run only on its thread, by the caller's promise.
    // - The future is `'static`, and does not borrow the metadata.
    // - The schedule function is `Send`, `Sync` and `'static`. async-task's wakers never get out,
    //   so only the holder of the claim causes a call of it.
    // And the harness is spawned as `Harness::new` requires. Both results are of that new task.
    unsafe {
        let schedule = async_task::WithInfo(|raw, info| Harness::<F>::schedule(raw, info));
        let (raw, task) = builder.spawn_unchecked(|_| Harness::new(future), schedule);
        let runnable = Runnable::of_new(raw);
        let handle = JoinHandle::new(task, runnable.task());
        (runnable, handle)
    }
}

fn park(current: Current<'_>, runnable: Runnable) -> TaskRef {
    if !enrol(current, &runnable, true) {
        let task = runnable.to_ref();
        scheduler::cancel_in_place(runnable);
        return task;
    }
    let task = runnable.park();
    // It was cancelled before it was parked, so nobody else will start it.
    if task.flags().any(Flags::ABORTED) || current.core().gate().any(Gate::CLOSED) {
        scheduler::unpark(&task);
    }
    task
}

#[inline]
fn start(current: Current<'_>, runnable: Runnable, starter: Option<Arc<Starter>>) {
    if let Some(starter) = starter {
        starter.set(park(current, runnable));
    } else if enrol(current, &runnable, false) {
        scheduler::submit(current.thread, runnable);
    } else {
        scheduler::cancel_in_place(runnable);
    }
}

/// Returns `false` if the executor takes no more tasks.
#[inline]
fn enrol(current: Current<'_>, runnable: &Runnable, is_parked: bool) -> bool {
    let task = runnable.header();
    if current.core().gate().any(Gate::CLOSED) && !task.traits.any(Traits::MAIN) {
        return false;
    }
    // A group must count its task at once, a report must be able to find a name, and shutdown must
    // find a task that is in no queue.
    if is_parked || task.traits.any(Traits::GROUPED) || task.name().is_some() {
        task.scope.register(runnable.to_ref());
    }
    if task.traits.any(Traits::DEADLINE) {
        current.core().open_deadline(runnable.to_ref());
    }
    true
}

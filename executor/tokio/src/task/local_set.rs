//! Tasks that are not `Send`.
//!
//! tokio's set runs on whichever thread polls it, and only then. framebeat's local tasks belong to
//! a frame thread or a module, so the set has a small queue of its own instead.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{fmt, thread};

use slab::Slab;

use crate::context::{self, MODE, Mode};
use crate::runtime::{self, Runtime};

use super::JoinHandle;
use super::harness::{Harness, Home};
use super::local_queue::{LocalTask, WakeQueue};
use super::outcome::Outcome;

/// How many tasks one poll of a set runs.
const POLLS_PER_TURN: usize = 61;

thread_local! {
    /// The set that has been entered last.
    static CURRENT: RefCell<Option<Rc<Tasks>>> = const { RefCell::new(None) };
    /// The sets of this thread's `LocalRuntime`s.
    static TENANTS: RefCell<Vec<(runtime::Id, Rc<Tasks>)>> = const { RefCell::new(Vec::new()) };
}

struct Member {
    task: Arc<LocalTask>,
    /// Absent during its poll.
    future: Option<Pin<Box<dyn Future<Output = ()>>>>,
    /// Its key was popped during its poll, because it ran its own set.
    is_passed_over: bool,
}

#[derive(Default)]
struct Tasks {
    members: RefCell<Slab<Member>>,
    woken: Arc<WakeQueue>,
    is_closed: Cell<bool>,
}

impl Tasks {
    fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let outcome = Outcome::new();
        let task = LocalTask::new(self.members.borrow().vacant_key(), self.woken.clone());
        let future = Box::pin(Harness::new(future, outcome.clone(), Home::LocalSet(task.clone())));
        if !self.is_closed.get() {
            let member = Member { task: task.clone(), future: Some(future), is_passed_over: false };
            self.members.borrow_mut().insert(member);
            Waker::from(task.clone()).wake();
        }
        JoinHandle::local(outcome, task)
    }

    /// Runs woken tasks, and arranges for `cx` to be woken when there are more.
    fn turn(&self, cx: &Context<'_>) {
        std::iter::from_fn(|| self.woken.pop()).take(POLLS_PER_TURN).for_each(|key| self.run(key));
        if !self.woken.watch(cx.waker()) {
            cx.waker().wake_by_ref();
        }
    }

    fn run(&self, key: usize) {
        let mut members = self.members.borrow_mut();
        let Some(member) = members.get_mut(key) else { return };
        member.is_passed_over = member.future.is_none();
        let Some(mut future) = member.future.take_if(|_| member.task.take_wake()) else { return };
        let (is_aborted, waker) = (member.task.is_aborted(), Waker::from(member.task.clone()));
        drop(members);
        if is_aborted || future.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
            self.members.borrow_mut().remove(key);
            return;
        }
        let mut members = self.members.borrow_mut();
        members[key].future = Some(future);
        let is_passed_over = members[key].is_passed_over;
        drop(members);
        if is_passed_over {
            self.woken.push(key);
        }
    }
}

/// Starts a task that need not be `Send`, in the current [`LocalSet`] or
/// [`LocalRuntime`](runtime::LocalRuntime).
///
/// # Panics
///
/// If there is neither on this thread.
#[track_caller]
pub fn spawn_local<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    // Programs match on tokio's messages.
    let local_runtime = context::with_current(|handle| Some((handle.id(), handle.0.local_thread?)));
    let tasks = match local_runtime.ok().flatten().flatten() {
        Some((runtime, home)) => {
            assert!(
                home == thread::current().id(),
                "Local tasks can only be spawned on a LocalRuntime from the thread the runtime was \
                 created on"
            );
            let find = |tenants: &RefCell<Vec<(runtime::Id, Rc<Tasks>)>>| {
                tenants.borrow().iter().find(|(id, _)| *id == runtime).map(|(_, set)| set.clone())
            };
            // If the runtime has gone, the task is cancelled with this stand-in.
            Some(TENANTS.try_with(find).ok().flatten().unwrap_or_default())
        }
        None => CURRENT.try_with(|current| current.borrow().clone()).ok().flatten(),
    };
    tasks
        .expect(
            "`spawn_local` called from outside of a `task::LocalSet` or `runtime::LocalRuntime`",
        )
        .spawn(future)
}

/// Tasks that run on this thread, while the set is awaited or inside its
/// [`run_until`](Self::run_until). Awaiting it waits for them all, and dropping it cancels them.
///
/// ```
/// # use framebeat_tokio as tokio;
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let shared = std::rc::Rc::new(7);
/// let read = async { tokio::task::spawn_local(async move { *shared }).await };
/// assert_eq!(tokio::task::LocalSet::new().run_until(read).await.unwrap(), 7);
/// # }
/// ```
pub struct LocalSet {
    id: runtime::Id,
    tasks: Rc<Tasks>,
}

impl LocalSet {
    /// An empty set.
    pub fn new() -> Self {
        Self { id: runtime::Id::next(), tasks: Rc::default() }
    }

    /// Makes [`spawn_local`] use this set until the guard is dropped.
    pub fn enter(&self) -> LocalEnterGuard {
        let outer = CURRENT.try_with(|current| current.replace(Some(self.tasks.clone())));
        LocalEnterGuard { outer: outer.ok().flatten() }
    }

    /// As [`spawn_local`], in this set. The task starts when the set is next run.
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.tasks.spawn(future)
    }

    /// As [`run_until`](Self::run_until), inside [`Runtime::block_on`].
    ///
    /// # Panics
    ///
    /// As for `Runtime::block_on`.
    #[track_caller]
    pub fn block_on<F: Future>(&self, runtime: &Runtime, future: F) -> F::Output {
        runtime.block_on(self.run_until(future))
    }

    /// Runs the set's tasks until `future` is ready. Those that are left stay in the set.
    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        poll_fn(|cx| {
            let _scope = self.confine();
            let polled = future.as_mut().poll(cx);
            if polled.is_pending() {
                self.tasks.turn(cx);
            }
            polled
        })
        .await
    }

    /// What tells it from other sets, and from runtimes.
    pub fn id(&self) -> runtime::Id {
        self.id
    }

    /// Enters the set, and refuses `block_in_place` if this is async code.
    fn confine(&self) -> impl Sized + use<> {
        let mode = if MODE.get() == Mode::Sync { Mode::Sync } else { Mode::Confined };
        (self.enter(), context::set(&MODE, mode))
    }

    /// Makes this the set of a `LocalRuntime`.
    pub(crate) fn serve(&self, runtime: runtime::Id) -> Tenancy {
        TENANTS.with_borrow_mut(|tenants| tenants.push((runtime, self.tasks.clone())));
        Tenancy(runtime)
    }

    /// Cancels all tasks, also those that their destructors spawn.
    pub(crate) fn close(&self) {
        let _scope = self.confine();
        self.tasks.is_closed.set(true);
        drop(self.tasks.members.take());
        self.tasks.woken.clear();
    }
}

impl Default for LocalSet {
    fn default() -> Self {
        Self::new()
    }
}

impl Future for LocalSet {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let _scope = self.confine();
        self.tasks.turn(cx);
        if self.tasks.members.borrow().is_empty() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for LocalSet {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for LocalSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalSet").field("id", &self.id).finish_non_exhaustive()
    }
}

/// Keeps a set current. It comes from [`LocalSet::enter`].
#[must_use = "the set is left again when the guard is dropped"]
pub struct LocalEnterGuard {
    outer: Option<Rc<Tasks>>,
}

impl Drop for LocalEnterGuard {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| current.replace(self.outer.take()));
    }
}

impl fmt::Debug for LocalEnterGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEnterGuard").finish_non_exhaustive()
    }
}

/// Lets [`spawn_local`] find a `LocalRuntime`'s set.
#[derive(Debug)]
pub(crate) struct Tenancy(runtime::Id);

impl Drop for Tenancy {
    fn drop(&mut self) {
        let _ = TENANTS.try_with(|tenants| tenants.borrow_mut().retain(|(id, _)| *id != self.0));
    }
}

//! Finding the executor that a piece of code belongs to.
//!
//! In order: the one whose scheduling loop is further up the stack, then the one entered last.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use crate::platform::{defer, thread_slot};

use super::group::Scope;
use super::phase::Beat;
use super::task::{TaskId, TaskRef};
use super::{Core, ThreadContext};

thread_slot! {
    /// The context whose scheduling loop this thread is in.
    static RUNNING: Cell<*const ThreadContext> = Cell::new(ptr::null());
}
thread_slot! {
    /// The contexts of the executors whose frame thread this is.
    static RESIDENTS: RefCell<Vec<Rc<ThreadContext>>> = RefCell::new(Vec::new());
}
thread_slot! {
    /// The live guards of `Handle::enter`, oldest first.
    static ENTERED: RefCell<Vec<Rc<Entry>>> = RefCell::new(Vec::new());
}

impl ThreadContext {
    /// Makes this the running context during `body`.
    pub(crate) fn run<R>(&self, body: impl FnOnce() -> R) -> R {
        let outer = RUNNING.with(|running| running.replace(self));
        let _restore = defer(|| RUNNING.with(|running| running.set(outer)));
        body()
    }
}

/// Calls `body` as if this thread were in no scheduling loop.
pub(crate) fn outside<R>(body: impl FnOnce() -> R) -> R {
    let outer = RUNNING.with(|running| running.replace(ptr::null()));
    let _restore = defer(|| RUNNING.with(|running| running.set(outer)));
    body()
}

/// Calls `body` with the context whose scheduling loop this thread is in.
#[inline(always)]
pub(crate) fn running<R>(body: impl FnOnce(Option<&ThreadContext>) -> R) -> R {
    let context = RUNNING.try_with(Cell::get).unwrap_or(ptr::null());
    // SAFETY: the pointer is set only within `ThreadContext::run`, which is further up this stack
    // and borrows the context.
    body(unsafe { context.as_ref() })
}

/// Calls `body` with this thread's context in `core`. The frame thread has one between ticks too.
#[inline(always)]
pub(crate) fn thread_of<R>(core: *const Core, body: impl FnOnce(Option<&ThreadContext>) -> R) -> R {
    running(|context| {
        let context = context.filter(|context| ptr::eq(&*context.core, core));
        let resident = if context.is_none() { resident_of(core) } else { None };
        body(context.or(resident.as_deref()))
    })
}

fn resident_of(core: *const Core) -> Option<Rc<ThreadContext>> {
    let find = |residents: &RefCell<Vec<Rc<ThreadContext>>>| {
        residents.borrow().iter().find(|context| ptr::eq(&*context.core, core)).cloned()
    };
    RESIDENTS.try_with(find).ok().flatten()
}

/// The frame thread's context, listed on that thread for as long as this lives.
pub(crate) struct Resident(Rc<ThreadContext>);

impl Resident {
    pub(crate) fn new(context: ThreadContext) -> Self {
        let context = Rc::new(context);
        RESIDENTS.with(|residents| residents.borrow_mut().push(context.clone()));
        Self(context)
    }

    pub(crate) fn context(&self) -> &Rc<ThreadContext> {
        &self.0
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        let _ = RESIDENTS.try_with(|all| all.borrow_mut().retain(|one| !Rc::ptr_eq(one, &self.0)));
    }
}

/// It has an address of its own, since one executor may be entered twice.
struct Entry(Arc<Scope>);

/// Owns an entry of [`ENTERED`]. These may be dropped in any order.
pub(crate) struct Entered(Rc<Entry>);

impl Entered {
    pub(crate) fn new(scope: Arc<Scope>) -> Self {
        let entry = Rc::new(Entry(scope));
        ENTERED.with(|entered| entered.borrow_mut().push(entry.clone()));
        Self(entry)
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let _ = ENTERED.try_with(|all| all.borrow_mut().retain(|one| !Rc::ptr_eq(one, &self.0)));
    }
}

/// An executor, as the calling code sees it.
#[derive(Clone, Copy)]
pub(crate) struct Current<'a> {
    /// The owner of new tasks that have no group.
    pub(crate) scope: &'a Arc<Scope>,
    pub(crate) thread: Option<&'a ThreadContext>,
    /// The executor's task whose code is running.
    pub(crate) task: Option<&'a TaskRef>,
}

impl<'a> Current<'a> {
    #[inline(always)]
    pub(crate) fn on<R>(thread: &ThreadContext, body: impl FnOnce(Current<'_>) -> R) -> R {
        thread
            .poller
            .with_task(|task| body(Current { scope: &thread.scope, thread: Some(thread), task }))
    }

    /// Calls `body` with the executor of `scope`, a scope that is not a group.
    #[inline]
    pub(crate) fn of<R>(scope: &Arc<Scope>, body: impl FnOnce(Current<'_>) -> R) -> R {
        thread_of(&**scope.core(), |thread| match thread {
            Some(thread) => Self::on(thread, body),
            None => body(Current { scope, thread: None, task: None }),
        })
    }

    #[inline]
    pub(crate) fn core(self) -> &'a Arc<Core> {
        self.thread.map_or_else(|| self.scope.core(), |thread| &thread.core)
    }

    #[inline]
    pub(crate) fn task_id(self) -> TaskId {
        self.task.map_or(TaskId::NONE, |task| task.id())
    }

    #[inline(always)]
    pub(crate) fn with_beat<R>(&self, body: impl FnOnce(&Beat) -> R) -> R {
        match self.thread {
            Some(thread) => thread.with_beat(body),
            None => body(&self.core().roster.beat()),
        }
    }
}

/// Calls `body` with the current executor, if there is one.
#[inline(always)]
pub(crate) fn try_current<R>(body: impl FnOnce(Current<'_>) -> R) -> Option<R> {
    running(|thread| match thread {
        Some(thread) => Some(Current::on(thread, body)),
        None => try_entered(body),
    })
}

#[cold]
#[inline(never)]
fn try_entered<R>(body: impl FnOnce(Current<'_>) -> R) -> Option<R> {
    let entry = ENTERED.try_with(|entered| entered.borrow().last().cloned()).ok()??;
    Some(Current::of(&entry.0, body))
}

/// Calls `body` with the current executor. Without one it panics, blaming `what`.
#[inline(always)]
#[track_caller]
pub(crate) fn current<R>(what: &str, body: impl FnOnce(Current<'_>) -> R) -> R {
    match try_current(body) {
        Some(result) => result,
        None => no_executor(what),
    }
}

#[cold]
#[track_caller]
fn no_executor(what: &str) -> ! {
    panic!(
        "`{what}` was used with no executor on this thread; \
         use it inside a task, or while the guard of `Handle::enter` is alive"
    )
}

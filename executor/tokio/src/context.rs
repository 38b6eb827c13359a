//! What this thread is doing: for which runtime, in which task, and whether it may block.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::MutexGuard;
use std::task::Waker;
use std::thread::{AccessError, LocalKey};

use crate::runtime::{Handle, Id};
use crate::support::{contain, on_exit};
use crate::task;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Ordinary code, which may block.
    Sync,
    /// Async code that may block through `block_in_place`.
    Shared,
    /// Async code whose thread has tasks that no other thread can take.
    Confined,
}

struct Entry {
    serial: u64,
    handle: Handle,
    _executor: framebeat::EnterGuard,
}

thread_local! {
    pub(crate) static MODE: Cell<Mode> = const { Cell::new(Mode::Sync) };
    pub(crate) static TASK: Cell<Option<task::Id>> = const { Cell::new(None) };
    /// Whether the executor, not a `block_on` or a blocking closure, is what polls the caller.
    pub(crate) static IN_ASYNC_TASK: Cell<bool> = const { Cell::new(false) };
    pub(crate) static WORKER: Cell<Option<usize>> = const { Cell::new(None) };
    /// The runtimes that have been entered, oldest first.
    static ENTERED: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
    /// The last of those, where a poll can check it cheaply.
    static CURRENT: Cell<Option<Id>> = const { Cell::new(None) };
    static ENTRIES: Cell<u64> = const { Cell::new(0) };
    /// Who has yielded, while this thread drives a current-thread runtime.
    static YIELDED: RefCell<Option<Vec<Waker>>> = const { RefCell::new(None) };
}

/// Sets `key` until the result is dropped.
#[inline]
pub(crate) fn set<T: Copy>(key: &'static LocalKey<Cell<T>>, value: T) -> impl Drop {
    let outer = key.replace(value);
    on_exit(move || key.set(outer))
}

/// Keeps a runtime, and its executor, current.
#[derive(Debug)]
pub(crate) struct Entered {
    serial: u64,
    /// `Sync` but not `Send`.
    _on_its_thread: PhantomData<MutexGuard<'static, ()>>,
}

impl Entered {
    pub(crate) fn new(handle: &Handle) -> Self {
        let serial = ENTRIES.replace(ENTRIES.get() + 1);
        let entry = Entry { serial, handle: handle.clone(), _executor: handle.executor().enter() };
        ENTERED.with_borrow_mut(|entered| entered.push(entry));
        CURRENT.set(Some(handle.id()));
        Self { serial, _on_its_thread: PhantomData }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // The entry may hold the runtime's last handle, so it is dropped after the borrow.
        let _entry = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let place = entered.iter().rposition(|entry| entry.serial == self.serial);
            let entry = place.map(|place| entered.remove(place));
            CURRENT.set(entered.last().map(|entry| entry.handle.id()));
            entry
        });
    }
}

/// Whether the thread can still enter a runtime, which it cannot late in its exit.
pub(crate) fn is_alive() -> bool {
    let is_reactor_gone =
        real_tokio::runtime::Handle::try_current().is_err_and(|e| e.is_thread_local_destroyed());
    !is_reactor_gone && ENTERED.try_with(|_| ()).is_ok()
}

#[inline]
pub(crate) fn is_current(handle: &Handle) -> bool {
    CURRENT.get() == Some(handle.id())
}

/// `read` must not run user code.
#[inline]
pub(crate) fn with_current<R>(read: impl FnOnce(&Handle) -> R) -> Result<Option<R>, AccessError> {
    ENTERED.try_with(|entered| entered.borrow().last().map(|entry| read(&entry.handle)))
}

/// Makes [`put_off`] keep wakes until [`wake_yielded`], or until the result is dropped.
pub(crate) fn collect_yields() -> impl Drop {
    let outer = YIELDED.replace(Some(Vec::new()));
    on_exit(move || wake_all(YIELDED.replace(outer)))
}

/// Turns [`collect_yields`] off until the result is dropped.
pub(crate) fn ignore_yields() -> impl Drop {
    let outer = YIELDED.take();
    on_exit(move || YIELDED.set(outer))
}

/// Whether [`wake_yielded`] has anything to wake.
pub(crate) fn has_yielded() -> bool {
    YIELDED.with_borrow(|yielded| yielded.as_ref().is_some_and(|wakers| !wakers.is_empty()))
}

/// Keeps the wake of a task that yields. `false` if this thread does not collect those.
pub(crate) fn put_off(waker: &Waker) -> bool {
    let collects = YIELDED.try_with(|yielded| yielded.borrow().is_some()) == Ok(true);
    if collects {
        let waker = waker.clone();
        YIELDED.with_borrow_mut(|yielded| yielded.get_or_insert_default().push(waker));
    }
    collects
}

/// Returns whether there were any.
pub(crate) fn wake_yielded() -> bool {
    let wakers = YIELDED.with_borrow_mut(|yielded| yielded.as_mut().map(std::mem::take));
    let any = wakers.as_ref().is_some_and(|wakers| !wakers.is_empty());
    wake_all(wakers);
    any
}

fn wake_all(wakers: Option<Vec<Waker>>) {
    wakers.into_iter().flatten().for_each(|waker| contain(|| waker.wake()));
}

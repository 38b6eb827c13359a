//! A future that is no task of its own, and is polled by one that runs many in a row.
//!
//! It has a result, a panic and an abort of its own, and takes everything else from that task.
//!
//! | Bit | Meaning |
//! |---|---|
//! | `BUSY` | The runner is polling the future, or has ended it. An abort is then the runner's to act on. |
//! | `ABORTED` | If it was set on an item that was not busy, whoever set it has the future dropped. |
//! | `DONE` | The future has been dropped, and the result is there. |
//! | `WANTED` | A save waits for the item, so a pause lets its runner go as far as that. |
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::platform::atomic::AtomicU8;
use crate::platform::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::platform::{Mutex, Payload, catch, prefetch};
use crate::runtime::Core;

use super::output::{Outcome, conclude};
use super::{Flags, JoinError, TaskRef};

const BUSY: u8 = 1;
const ABORTED: u8 = 2;
const DONE: u8 = 4;
const WANTED: u8 = 8;

/// What an item knows of the task that runs it.
pub(crate) trait ItemOwner: Send + Sync {
    fn core(&self) -> &Arc<Core>;

    /// Where the item was spawned.
    fn site(&self) -> &'static Location<'static>;

    /// `None` once that task has ended.
    fn runner(&self) -> Option<TaskRef>;

    fn takes_aborts(&self) -> bool;

    /// Has some task call [`Aborted::end`] soon.
    fn drop_soon(self: Arc<Self>, item: Aborted);
}

/// A reference to an item, which can neither take its result nor keep its future alive.
#[derive(Clone)]
pub(crate) struct Item(Arc<dyn AnyItem>);

// A panic in an item's future ends that item, and leaves nothing half changed.
impl UnwindSafe for Item {}
impl RefUnwindSafe for Item {}

/// The duty to drop an aborted item's future.
#[must_use]
pub(crate) struct Aborted(Item);

/// What came of offering an item a poll.
pub(crate) enum Offered {
    Pending,
    Ended,
    /// It was aborted before, and has been dropped.
    Gone,
}

impl Item {
    pub(crate) fn new<F>(owner: Arc<dyn ItemOwner>, future: F) -> (Self, ItemOutput<F::Output>)
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let delivery = Mutex::new(Delivery::Awaited(None));
        let future = Mutex::new(Some(future));
        let item = Self(Arc::new(Cell { state: AtomicU8::new(0), owner, future, delivery }));
        (item.clone(), ItemOutput(item, PhantomData))
    }

    /// Polls the item as a part of `runner`. An item that is being dropped elsewhere stays pending.
    #[inline]
    pub(crate) fn offer(&self, runner: &TaskRef, cx: &mut Context<'_>) -> Offered {
        match self.0.state().fetch_or(BUSY, AcqRel) {
            state if state & DONE != 0 => return Offered::Gone,
            state if state & ABORTED != 0 => return Offered::Pending,
            _ => {}
        }
        if self.0.poll(runner, cx).is_ready() {
            return Offered::Ended;
        }
        if self.0.state().fetch_and(!BUSY, AcqRel) & ABORTED == 0 {
            return Offered::Pending;
        }
        self.0.cancel(runner);
        Offered::Ended
    }

    /// Aborts the item, and returns the duty to drop it unless another has that.
    pub(crate) fn mark_aborted(&self) -> Option<Aborted> {
        (self.0.state().fetch_or(ABORTED, AcqRel) & !WANTED == 0).then(|| Aborted(self.clone()))
    }

    pub(crate) fn abort(&self) {
        if self.owner().takes_aborts()
            && let Some(aborted) = self.mark_aborted()
        {
            self.0.owner().clone().drop_soon(aborted);
        }
    }

    pub(crate) fn mark_wanted(&self) {
        self.0.state().fetch_or(WANTED, AcqRel);
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.0.state().load(Acquire) & WANTED != 0
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.state().load(Acquire) & DONE != 0
    }

    pub(crate) fn owner(&self) -> &dyn ItemOwner {
        &**self.0.owner()
    }

    pub(crate) fn prefetch(&self) {
        let start = Arc::as_ptr(&self.0).cast::<u8>();
        [-16, 48, 96].into_iter().for_each(|at| prefetch(start.wrapping_offset(at)));
    }
}

impl Aborted {
    /// `task` is blamed for a panic.
    pub(crate) fn end(self, task: &TaskRef) {
        self.0.0.cancel(task);
    }
}

/// The right to take an item's result.
pub(crate) struct ItemOutput<T>(Item, PhantomData<fn() -> T>);

impl<T> ItemOutput<T> {
    pub(super) fn item(&self) -> &Item {
        &self.0
    }

    pub(super) fn poll(&mut self, cx: &Context<'_>) -> Poll<Result<T, JoinError>> {
        let mut outcome = None::<Outcome<T>>;
        // SAFETY: `Item::new` has paired this with an item whose output is `T`.
        unsafe { self.0.0.take_outcome((&raw mut outcome).cast(), cx.waker()) };
        outcome.map_or(Poll::Pending, |outcome| Poll::Ready(outcome.into_result()))
    }
}

impl<T> Drop for ItemOutput<T> {
    #[inline]
    fn drop(&mut self) {
        self.0.0.detach();
    }
}

trait AnyItem: Send + Sync {
    fn state(&self) -> &AtomicU8;
    fn owner(&self) -> &Arc<dyn ItemOwner>;
    fn poll(&self, runner: &TaskRef, cx: &mut Context<'_>) -> Poll<()>;
    fn cancel(&self, task: &TaskRef);
    fn detach(&self);

    /// Writes the outcome to `place` if there is one, and otherwise has `waker` woken when there is.
    ///
    /// # Safety
    ///
    /// `place` is a `&mut Option<Outcome<T>>`, for the item's output `T`.
    unsafe fn take_outcome(&self, place: *mut (), waker: &Waker);
}

enum Delivery<T> {
    Awaited(Option<Waker>),
    Ready(Outcome<T>),
    Over,
}

struct Cell<F: Future> {
    state: AtomicU8,
    owner: Arc<dyn ItemOwner>,
    /// It is pinned: it is never moved out, and the cell is only ever in an `Arc`.
    future: Mutex<Option<F>>,
    delivery: Mutex<Delivery<F::Output>>,
}

impl<F: Future> Cell<F> {
    #[inline]
    fn end(
        &self,
        task: &TaskRef,
        future: &mut Option<F>,
        polled: Option<Result<F::Output, Payload>>,
    ) {
        // The task is about to be dropped too, so what a destructor starts must go to a group that lives.
        if task.group().is_some_and(|group| group.mode().is_cancelled()) {
            task.set(Flags::DROPPING);
        }
        let outcome = conclude(task, polled, || catch(|| *future = None));
        let mut delivery = self.delivery.lock();
        let (waker, unwanted) = match &mut *delivery {
            Delivery::Awaited(waker) => {
                (waker.take(), std::mem::replace(&mut *delivery, Delivery::Ready(outcome)))
            }
            _ => (None, Delivery::Ready(outcome)),
        };
        // Once a future has ended, no other bit matters.
        self.state.store(DONE | BUSY, Release);
        drop(delivery);
        drop(unwanted);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<F: Future<Output: Send> + Send> AnyItem for Cell<F> {
    fn state(&self) -> &AtomicU8 {
        &self.state
    }

    fn owner(&self) -> &Arc<dyn ItemOwner> {
        &self.owner
    }

    fn poll(&self, runner: &TaskRef, cx: &mut Context<'_>) -> Poll<()> {
        let place = &mut *self.future.lock();
        let Some(future) = place else { return Poll::Ready(()) };
        // SAFETY: see the field.
        let result = match catch(|| unsafe { Pin::new_unchecked(future) }.poll(cx)) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(payload),
        };
        self.end(runner, place, Some(result));
        Poll::Ready(())
    }

    fn cancel(&self, task: &TaskRef) {
        let place = &mut *self.future.lock();
        if place.is_some() {
            self.end(task, place, None);
        }
    }

    fn detach(&self) {
        let unwanted = std::mem::replace(&mut *self.delivery.lock(), Delivery::Over);
        drop(unwanted);
    }

    unsafe fn take_outcome(&self, place: *mut (), waker: &Waker) {
        let waker = Delivery::Awaited(Some(waker.clone()));
        let mut delivery = self.delivery.lock();
        let is_awaited = matches!(*delivery, Delivery::Awaited(_));
        let old =
            std::mem::replace(&mut *delivery, if is_awaited { waker } else { Delivery::Over });
        drop(delivery);
        match old {
            // SAFETY: the caller's promise.
            Delivery::Ready(outcome) => unsafe { *place.cast() = Some(outcome) },
            Delivery::Awaited(_) => {}
            Delivery::Over => panic!("a `JoinHandle` was polled after it had ended"),
        }
    }
}

//! A future that is no task of its own, and is polled by one that runs many in a row.
//!
//! It has a result, a panic and an abort of its own, and takes everything else from that task. The
//! items of one task share an allocation.
//!
//! | Bit | Meaning |
//! |---|---|
//! | `BUSY` | The runner is polling the future. An abort is then the runner's to act on. |
//! | `ABORTED` | If it was set on an item that was not busy, whoever set it has the future dropped. |
//! | `DONE` | The future has been dropped, and the result is there. |
//! | `DETACHED` | The handle is gone. Whoever sets the later of this and `DONE` drops the result. |
//! | `WANTED` | A save waits for the item, so a pause lets its runner go as far as that. |
//!
//! The future belongs to whoever sets `BUSY` or `ABORTED` while none of the first three bits is set.
//! It passes to nobody else unless `BUSY` is cleared while `ABORTED` is not set.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::platform::atomic::AtomicU8;
use crate::platform::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::platform::{Mutex, Payload, catch};
use crate::runtime::Core;

use super::output::{Outcome, conclude};
use super::{Flags, JoinError, TaskRef};

const BUSY: u8 = 1;
const ABORTED: u8 = 2;
const DONE: u8 = 4;
const DETACHED: u8 = 8;
const WANTED: u8 = 16;
const TAKEN: u8 = BUSY | ABORTED | DONE;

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

/// Items of one type, in order, with room for more. It is the only way to fill that room.
pub(crate) struct Items {
    /// Its index is that of the first item that has not been passed.
    first: Item,
    end: usize,
}

impl Items {
    /// A handle keeps the whole allocation alive, so one with room for several is no larger than this.
    const MOST_BYTES: usize = 32 * 1024;

    /// Makes room for at least one item, and for at most `room`.
    pub(crate) fn with_room<F>(owner: Arc<dyn ItemOwner>, room: usize) -> Self
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let room = room.min(Self::MOST_BYTES / size_of::<Cell<F>>()).max(1);
        let cells = std::iter::repeat_with(Cell::<F>::empty).take(room).collect();
        Self { first: Item { block: Arc::new(Block { owner, cells }), index: 0 }, end: 0 }
    }

    /// Gives the future back if there is no room for it, or the others are of another type.
    #[inline]
    pub(crate) fn push<F>(&mut self, future: F) -> Result<ItemOutput<F::Output>, F>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let block = (&*self.first.block as &dyn Any).downcast_ref::<Block<F>>();
        let Some(cell) = block.and_then(|block| block.cells.get(self.end)) else {
            return Err(future);
        };
        // SAFETY: a cell is born busy, and nothing but this list leads to one past its end.
        unsafe { cell.future.get().write(Some(future)) };
        cell.state.store(0, Release);
        let item = Item { block: self.first.block.clone(), index: self.end };
        self.end += 1;
        Ok(ItemOutput { item, has_waited: false, output: PhantomData })
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<&Item> {
        (self.first.index < self.end).then_some(&self.first)
    }

    #[inline]
    pub(crate) fn pass_first(&mut self) {
        self.first.index = self.end.min(self.first.index + 1);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Item> {
        (self.first.index..self.end).map(|index| Item { block: self.first.block.clone(), index })
    }
}

/// A reference to an item, which can neither take its result nor keep its future alive.
#[derive(Clone)]
pub(crate) struct Item {
    block: Arc<dyn AnyBlock>,
    index: usize,
}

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
    #[inline]
    fn state(&self) -> &AtomicU8 {
        self.block.state(self.index)
    }

    /// Polls the item as a part of `runner`. An item that is being dropped elsewhere stays pending.
    #[inline]
    pub(crate) fn offer(&self, runner: &TaskRef, cx: &mut Context<'_>) -> Offered {
        self.block.offer(self.index, runner, cx)
    }

    /// Aborts the item, and returns the duty to drop it unless another has that.
    pub(crate) fn mark_aborted(&self) -> Option<Aborted> {
        (self.state().fetch_or(ABORTED, AcqRel) & TAKEN == 0).then(|| Aborted(self.clone()))
    }

    pub(crate) fn abort(&self) {
        if !self.owner().takes_aborts() {
            return;
        }
        match self.mark_aborted() {
            Some(aborted) => self.block.owner().clone().drop_soon(aborted),
            None if self.state().load(Acquire) & (BUSY | DONE) == BUSY => {
                self.owner().runner().inspect(|runner| _ = runner.set(Flags::ITEM_ABORTED));
            }
            None => {}
        }
    }

    pub(crate) fn mark_wanted(&self) {
        self.state().fetch_or(WANTED, AcqRel);
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.state().load(Acquire) & WANTED != 0
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.state().load(Acquire) & DONE != 0
    }

    pub(crate) fn owner(&self) -> &dyn ItemOwner {
        &**self.block.owner()
    }
}

impl Aborted {
    /// `task` is blamed for a panic.
    pub(crate) fn end(self, task: &TaskRef) {
        // SAFETY: `mark_aborted` has taken the future, and this is the only record of that.
        unsafe { self.0.block.cancel(self.0.index, task) };
    }
}

/// The right to take an item's result.
pub(crate) struct ItemOutput<T> {
    item: Item,
    has_waited: bool,
    output: PhantomData<fn() -> T>,
}

impl<T> ItemOutput<T> {
    pub(super) fn item(&self) -> &Item {
        &self.item
    }

    pub(super) fn poll(&mut self, cx: &Context<'_>) -> Poll<Result<T, JoinError>> {
        let (mut outcome, Item { block, index }) = (None::<Outcome<T>>, &self.item);
        self.has_waited = true;
        // SAFETY: `Items::push` has paired this with an item whose output is `T`.
        unsafe { block.take_outcome(*index, (&raw mut outcome).cast(), cx.waker()) };
        outcome.map_or(Poll::Pending, |outcome| Poll::Ready(outcome.into_result()))
    }
}

impl<T> Drop for ItemOutput<T> {
    #[inline]
    fn drop(&mut self) {
        if self.item.state().fetch_or(DETACHED, AcqRel) & DONE != 0 || self.has_waited {
            self.item.block.discard(self.item.index);
        }
    }
}

trait AnyBlock: Any + Send + Sync {
    fn owner(&self) -> &Arc<dyn ItemOwner>;
    fn state(&self, index: usize) -> &AtomicU8;
    fn offer(&self, index: usize, runner: &TaskRef, cx: &mut Context<'_>) -> Offered;

    /// Drops the result or the waker that the item holds.
    fn discard(&self, index: usize);

    /// # Safety
    ///
    /// The item's future belongs to the caller.
    unsafe fn cancel(&self, index: usize, task: &TaskRef);

    /// Writes the outcome to `place` if there is one, and otherwise has `waker` woken when there is.
    ///
    /// # Safety
    ///
    /// `place` is a `&mut Option<Outcome<T>>`, for the item's output `T`.
    unsafe fn take_outcome(&self, index: usize, place: *mut (), waker: &Waker);
}

struct Block<F: Future> {
    owner: Arc<dyn ItemOwner>,
    cells: Box<[Cell<F>]>,
}

enum Delivery<T> {
    Awaited(Option<Waker>),
    Ready(Outcome<T>),
    Over,
}

struct Cell<F: Future> {
    state: AtomicU8,
    /// It is pinned: neither it nor its cell is ever moved.
    future: UnsafeCell<Option<F>>,
    delivery: Mutex<Delivery<F::Output>>,
}

// SAFETY: the future belongs to one thread at a time, so sharing the cell only sends it.
unsafe impl<F: Future<Output: Send> + Send> Sync for Cell<F> {}

impl<F: Future> Cell<F> {
    fn empty() -> Self {
        let delivery = Mutex::new(Delivery::Awaited(None));
        Self { state: AtomicU8::new(BUSY), future: UnsafeCell::new(None), delivery }
    }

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
        if self.state.load(Acquire) & DETACHED != 0 {
            // No other bit matters any more.
            return self.state.store(DONE, Release);
        }
        let mut delivery = self.delivery.lock();
        let earlier = std::mem::replace(&mut *delivery, Delivery::Ready(outcome));
        let is_detached = self.state.fetch_or(DONE, AcqRel) & DETACHED != 0;
        drop(delivery);
        if is_detached {
            self.discard();
        } else if let Delivery::Awaited(Some(waker)) = earlier {
            waker.wake();
        }
    }

    fn discard(&self) {
        let unwanted = std::mem::replace(&mut *self.delivery.lock(), Delivery::Over);
        drop(unwanted);
    }
}

impl<F: Future<Output: Send + 'static> + Send + 'static> AnyBlock for Block<F> {
    fn owner(&self) -> &Arc<dyn ItemOwner> {
        &self.owner
    }

    fn state(&self, index: usize) -> &AtomicU8 {
        &self.cells[index].state
    }

    fn offer(&self, index: usize, runner: &TaskRef, cx: &mut Context<'_>) -> Offered {
        let cell = &self.cells[index];
        match cell.state.fetch_or(BUSY, AcqRel) {
            state if state & DONE != 0 => return Offered::Gone,
            state if state & TAKEN != 0 => return Offered::Pending,
            _ => {}
        }
        // SAFETY: this thread has taken the future. It makes no use of it after giving it up.
        let place = unsafe { &mut *cell.future.get() };
        let future = place.as_mut().expect("an item has its future until it is done");
        // SAFETY: see the field.
        let polled = match catch(|| unsafe { Pin::new_unchecked(future) }.poll(cx)) {
            Ok(Poll::Pending) if cell.state.fetch_and(!BUSY, AcqRel) & ABORTED == 0 => {
                return Offered::Pending;
            }
            Ok(Poll::Pending) => None,
            Ok(Poll::Ready(output)) => Some(Ok(output)),
            Err(payload) => Some(Err(payload)),
        };
        cell.end(runner, place, polled);
        Offered::Ended
    }

    fn discard(&self, index: usize) {
        self.cells[index].discard();
    }

    unsafe fn cancel(&self, index: usize, task: &TaskRef) {
        let cell = &self.cells[index];
        // SAFETY: the caller's promise.
        cell.end(task, unsafe { &mut *cell.future.get() }, None);
    }

    unsafe fn take_outcome(&self, index: usize, place: *mut (), waker: &Waker) {
        let waker = Delivery::Awaited(Some(waker.clone()));
        let mut delivery = self.cells[index].delivery.lock();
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

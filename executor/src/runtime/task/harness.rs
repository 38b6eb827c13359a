//! Polling a task's future where async-task keeps it, so that no panic gets out.
//!
//! async-task's `run` costs four atomic operations a wake, and aborts the process if a destructor
//! panics. So a task is run at most twice. In the first run its harness is pinned, and writes its own
//! address and poll function into the header. Later polls call that function directly. When the
//! future has ended, the last run hands its outcome to async-task.
//!
//! This relies only on what async-task documents: a future is pinned and its metadata stays in place,
//! a task that is woken while it runs gets its `Runnable` back before `run` returns, and a task stays
//! allocated while it has a `Runnable`, a `Task` or a `Waker`.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomPinned;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll, Waker};

use crate::platform::{Payload, catch, defer, thread_slot};
use crate::runtime::seam;

use super::output::{Outcome, conclude};
use super::waker::lend_waker;
use super::{Flags, Header, JoinError, Output, Poller, TaskRef};

type Runnable = async_task::Runnable<Header>;

#[derive(Clone, Copy)]
pub(super) enum Order<'a> {
    Poll(&'a Poller),
    Cancel(Option<&'a Poller>),
    /// End the task without dropping its future, which has never been polled.
    Abandon,
}

pub(super) enum Progress {
    Pending,
    Ended(Option<TaskRef>),
}

/// The way from a header to its future. Only the holder of the claim touches it while the task lives.
pub(super) struct Body {
    advance: Cell<unsafe fn(&TaskRef, Order<'_>) -> Progress>,
    parts: UnsafeCell<Parts>,
}

union Parts {
    alive: ManuallyDrop<Alive>,
    /// It keeps an ended task allocated for the references that are left.
    keeper: ManuallyDrop<Waker>,
}

struct Alive {
    /// `None` while it is being run.
    runnable: Option<Runnable>,
    /// `None` until the first run.
    harness: Option<NonNull<()>>,
}

// SAFETY: the claim gives one thread at a time the use of a body, and orders those uses. The future
// is reached only through `advance`, whose caller answers for the thread.
unsafe impl Send for Body {}
// SAFETY: as above.
unsafe impl Sync for Body {}

impl Body {
    #[inline(always)]
    pub(super) fn new() -> Self {
        let alive = ManuallyDrop::new(Alive { runnable: None, harness: None });
        Self { advance: Cell::new(first_run), parts: UnsafeCell::new(Parts { alive }) }
    }

    /// The pointer is valid for the holder of the claim, until the task's last run.
    #[inline(always)]
    fn alive(&self) -> *mut Alive {
        // SAFETY: this only works out the field's address.
        unsafe { (&raw mut (*self.parts.get()).alive).cast() }
    }

    /// # Safety
    ///
    /// The caller holds the task's claim.
    pub(super) unsafe fn has_been_polled(&self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (*self.alive()).harness.is_some() }
    }

    /// # Safety
    ///
    /// The caller is in the task's last run.
    pub(super) unsafe fn keep_allocated_by(&self, keeper: Waker) {
        // SAFETY: the `Runnable` is out, so nothing is overwritten, and nothing else looks here.
        unsafe { self.parts.get().write(Parts { keeper: ManuallyDrop::new(keeper) }) };
    }

    /// # Safety
    ///
    /// [`Self::keep_allocated_by`] happened before, and this is called once.
    pub(super) unsafe fn take_keeper(&self) -> Waker {
        // SAFETY: the caller's promise.
        unsafe { ManuallyDrop::take(&mut (*self.parts.get()).keeper) }
    }
}

/// Makes a task, and returns the count that it owns of itself.
///
/// # Safety
///
/// The future may be polled and dropped wherever the header allows, and its output dropped there.
#[inline(always)]
pub(super) unsafe fn allocate<F: Future + 'static>(
    header: Header,
    future: F,
) -> (ManuallyDrop<TaskRef>, Output<F::Output>) {
    let harness = |_: &Header| Harness { future: ManuallyDrop::new(future) };
    // SAFETY: async-task's wakers are woken only in the first run, by the holder of the claim. So
    // only that thread calls this, before its `run` returns.
    let schedule = |runnable| _ = unsafe { store(runnable) };
    // SAFETY: of `spawn_unchecked`'s conditions:
    // - The harness is `Send`.
    // - The future is `'static`, and does not borrow the metadata.
    // - The schedule function is `Send`, `Sync` and `'static`.
    let (runnable, task) =
        unsafe { async_task::Builder::new().metadata(header).spawn_unchecked(harness, schedule) };
    // SAFETY: no other thread knows of the task yet, and a new header counts one reference.
    (unsafe { TaskRef::borrow(store(runnable)) }, Output::new(task))
}

/// Puts a `Runnable` into its own task's header.
///
/// # Safety
///
/// The caller holds the task's claim.
#[inline(always)]
unsafe fn store(runnable: Runnable) -> NonNull<Header> {
    let header = NonNull::from(runnable.metadata());
    // SAFETY: the `Runnable` keeps the header allocated. A task has one, so the place is empty.
    unsafe { (&raw mut (*header.as_ref().body.alive()).runnable).write(Some(runnable)) };
    header
}

/// Polls or drops the task's future. If the task ends, this uses up the claim, and `task` with it.
///
/// # Safety
///
/// `task` is what the task's claim borrows, and the future may be used on this thread.
#[inline(always)]
pub(super) unsafe fn advance(task: &TaskRef, order: Order<'_>) -> Progress {
    // SAFETY: the function is `first_run` or the `resume` of this task's harness.
    unsafe { task.body.advance.get()(task, order) }
}

/// What a run is for. `Future::poll` has no argument that could carry it.
struct Run<'a> {
    task: &'a TaskRef,
    /// `None` if the future has ended already.
    order: Option<Order<'a>>,
    progress: Cell<Progress>,
}

thread_slot! {
    /// The latest run that this thread has begun. A harness reads it before it does anything else.
    static RUN: Cell<*const ()> = Cell::new(ptr::null());
}

/// # Safety
///
/// As for [`advance`], and the task has not been run.
unsafe fn first_run(task: &TaskRef, order: Order<'_>) -> Progress {
    // SAFETY: the caller's promise.
    unsafe { run(Run { task, order: Some(order), progress: Cell::new(Progress::Pending) }) }
}

/// # Safety
///
/// As for [`advance`], and `run` has an order exactly if the task has not been run.
#[inline]
unsafe fn run(run: Run<'_>) -> Progress {
    // SAFETY: the caller holds the claim.
    let runnable = unsafe { (*run.task.body.alive()).runnable.take() };
    RUN.with(|latest| latest.set(ptr::from_ref(&run).cast()));
    runnable.expect("a task that is not running holds its `Runnable`").run();
    run.progress.into_inner()
}

/// A future, and then its outcome. It has no destructor, because [`Harness::end`] drops the future
/// and the last run takes the outcome.
#[repr(C)]
union Harness<F: Future> {
    future: ManuallyDrop<F>,
    outcome: ManuallyDrop<Outcome<F::Output>>,
    _pinned: PhantomPinned,
}

// SAFETY: a harness has no destructor, and its future is used only through `advance`, on a thread that
// the header allows.
unsafe impl<F: Future> Send for Harness<F> {}

impl<F: Future> Future for Harness<F> {
    type Output = Outcome<F::Output>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: only `run` runs a harness, and it has just pointed the slot at its argument.
        let run = unsafe { &*RUN.with(Cell::get).cast::<Run<'_>>() };
        // SAFETY: the future is never moved out.
        let this = NonNull::from(unsafe { self.get_unchecked_mut() });
        if let Some(order) = run.order {
            // SAFETY: the caller of `run` holds the claim. A pinned harness stays where it is, and
            // async-task does not touch it before the next run.
            unsafe { (*run.task.body.alive()).harness = Some(this.cast()) };
            run.task.body.advance.set(Self::resume);
            // async-task would free a task that unwound, with references to it still about. The
            // user's panics are caught further in, so only a fault in this crate could do that.
            let abort = defer(|| std::process::abort());
            // SAFETY: the promise of the caller of `run`.
            let progress = unsafe { Self::obey(this, run.task, order) };
            std::mem::forget(abort);
            match progress {
                Progress::Pending => {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                ended => run.progress.set(ended),
            }
        }
        // SAFETY: the future has ended, so the harness holds the outcome, and async-task does not
        // poll again after `Ready`. The claim's count is not used after `advance` has said so.
        unsafe {
            TaskRef::adopt(run.task.as_ptr()).end_life(cx.waker());
            Poll::Ready(this.cast::<Self::Output>().read())
        }
    }
}

impl<F: Future> Harness<F> {
    /// # Safety
    ///
    /// As for [`advance`], and the task's first run was of a harness of this type.
    unsafe fn resume(task: &TaskRef, order: Order<'_>) -> Progress {
        // SAFETY: the caller's promise. The first run has stored the address.
        unsafe {
            let this = (*task.body.alive()).harness.unwrap_unchecked().cast();
            match Self::obey(this, task, order) {
                Progress::Pending => Progress::Pending,
                ended => last_run(task, ended),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`advance`], and `this` is the task's harness, which holds its future.
    #[inline(always)]
    unsafe fn obey(this: NonNull<Self>, task: &TaskRef, order: Order<'_>) -> Progress {
        let poller = match order {
            Order::Poll(poller) => poller,
            // SAFETY: the caller's promise.
            Order::Cancel(poller) => return unsafe { Self::end(this, task, poller, None) },
            Order::Abandon => {
                let outcome = ManuallyDrop::new(Outcome::new(task, Err(JoinError::cancelled())));
                // SAFETY: the caller's promise. The future has never been pinned, so it may be leaked.
                unsafe { this.write(Self { outcome }) };
                return Progress::Ended(seam::retire(task));
            }
        };
        // SAFETY: the caller's promise. The harness is pinned, and the future with it.
        let future = unsafe { Pin::new_unchecked(this.cast::<F>().as_mut()) };
        let polled = poller.as_outermost_task(
            task,
            #[inline(always)]
            || {
                let waker = lend_waker(task);
                catch(
                    #[inline(always)]
                    || future.poll(&mut Context::from_waker(&waker)),
                )
            },
        );
        let result = match polled {
            Ok(Poll::Pending) => return Progress::Pending,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(payload),
        };
        // SAFETY: the caller's promise.
        unsafe { Self::end(this, task, Some(poller), Some(result)) }
    }

    /// Replaces the future with the outcome. `polled` is `None` for a task that is cancelled.
    ///
    /// # Safety
    ///
    /// As for [`Self::obey`].
    #[inline(never)]
    unsafe fn end(
        this: NonNull<Self>,
        task: &TaskRef,
        poller: Option<&Poller>,
        polled: Option<Result<F::Output, Payload>>,
    ) -> Progress {
        if std::mem::needs_drop::<F>() && task.group().is_some() {
            task.set(Flags::DROPPING);
        }
        // SAFETY: the caller's promise. The future is dropped in place, as its pinning requires.
        let drop_future = || catch(|| unsafe { this.cast::<F>().drop_in_place() });
        let outcome = ManuallyDrop::new(conclude(task, polled, || match poller {
            Some(poller) => poller.as_task(task, drop_future),
            None => drop_future(),
        }));
        poller.inspect(|poller| poller.forget(task.id()));
        // SAFETY: the caller's promise, and the future has gone.
        unsafe { this.write(Self { outcome }) };
        Progress::Ended(seam::retire(task))
    }
}

/// # Safety
///
/// As for [`advance`], and the task's future has ended since its first run.
#[inline(never)]
unsafe fn last_run(task: &TaskRef, ended: Progress) -> Progress {
    // SAFETY: the caller's promise.
    unsafe { run(Run { task, order: None, progress: Cell::new(ended) }) }
}

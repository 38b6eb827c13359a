//! The right to poll a task, and the ways to get and use it. [`flags`](super::flags) has its protocol.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Deref;

use super::deferred::Deferred;
use super::harness::{self, Order, Progress};
use super::home::Allowed;
use super::{Blueprint, ExecutorId, Flags, Header, Home, Output, Poller, TaskRef};

/// The right to poll a task once. Dropping it leaks the task, which can then never run or end.
///
/// It borrows the count that a task owns of itself until it ends.
#[must_use]
pub(crate) struct Claim(ManuallyDrop<TaskRef>);

#[must_use]
pub(crate) enum Polled {
    /// Follow this with [`Claim::sleep`].
    Pending(Claim),
    /// The task's handle is ready. The reference is what `seam::retire` returned.
    Ended(Option<TaskRef>),
    /// The task does not allow this thread, and has not been touched.
    Refused(Claim),
}

impl Claim {
    /// Makes a task that any thread of `executor` may poll.
    #[inline(always)]
    pub(crate) fn of_new<F: Future<Output: Send> + Send + 'static>(
        blueprint: Blueprint,
        executor: ExecutorId,
        future: F,
    ) -> (Self, Output<F::Output>) {
        // SAFETY: the future and its output are `Send`.
        unsafe { Self::allocate(Header::new(blueprint, Allowed::any_thread_of(executor)), future) }
    }

    /// Makes a task that only `poller` may poll.
    ///
    /// # Panics
    ///
    /// If `poller` has no home.
    #[inline]
    pub(crate) fn of_new_local<F: Future + 'static>(
        blueprint: Blueprint,
        poller: &Poller,
        future: F,
    ) -> (Self, Output<F::Output>) {
        let allowed =
            poller.only_here().expect("a local task is spawned on a thread with a mailbox");
        // SAFETY: the future and the poller are on this thread, and the poller cannot leave it.
        unsafe { Self::allocate(Header::new(blueprint, allowed), future) }
    }

    /// Makes a task that only the thread of `home` may poll, and that calls `make` there.
    #[inline]
    pub(crate) fn of_new_at<F: Future<Output: Send> + 'static>(
        blueprint: Blueprint,
        home: Home,
        make: impl FnOnce() -> F + Send + 'static,
    ) -> (Self, Output<F::Output>) {
        let future = Deferred::Unmade { make: Some(make) };
        // SAFETY: until its first poll the future holds only `make`, which is `Send`. From then on
        // it stays on the one thread that has the key to `home`. Its output is `Send`.
        unsafe { Self::allocate(Header::new(blueprint, Allowed::moving_to(home)), future) }
    }

    /// # Safety
    ///
    /// The future may be polled and dropped wherever the header allows. Its output may be dropped
    /// there too.
    #[inline(always)]
    unsafe fn allocate<F: Future + 'static>(
        header: Header,
        future: F,
    ) -> (Self, Output<F::Output>) {
        /// A larger future is boxed, so that it is not copied from frame to frame of the stack.
        const LARGEST_INLINE: usize = 4096;

        // SAFETY: the caller's promise.
        let (task, output) = unsafe {
            if size_of::<F>() > LARGEST_INLINE {
                harness::allocate(header, Box::pin(future))
            } else {
                harness::allocate(header, future)
            }
        };
        (Self(task), output)
    }

    /// Polls the task's future, if the task allows this thread.
    #[inline(always)]
    pub(crate) fn poll(self, poller: &Poller) -> Polled {
        if !poller.may_poll(&self) {
            poller.put_down();
            return Polled::Refused(self);
        }
        // SAFETY: `self` is the task's claim, and the task allows this thread.
        match unsafe { harness::advance(&self.0, Order::Poll(poller)) } {
            Progress::Pending => Polled::Pending(self),
            Progress::Ended(task) => Polled::Ended(task),
        }
    }

    /// Ends the task by dropping its future, if that may be done on this thread.
    pub(crate) fn cancel(self, poller: Option<&Poller>) -> Polled {
        self.end(poller, Order::Cancel(poller))
    }

    /// As [`Self::cancel`], but a future that has never been polled is leaked, and runs no destructor.
    pub(crate) fn abandon(self, poller: Option<&Poller>) -> Polled {
        poller.inspect(|poller| poller.forget(self.id()));
        let order = if self.has_been_polled() { Order::Cancel(poller) } else { Order::Abandon };
        self.end(poller, order)
    }

    fn end(self, poller: Option<&Poller>, order: Order<'_>) -> Polled {
        let is_send = self.allowed.is_send(self.has_been_polled());
        if !is_send && !poller.is_some_and(|poller| poller.may_poll(&self)) {
            poller.inspect(|poller| poller.forget(self.id()));
            return Polled::Refused(self);
        }
        // SAFETY: `self` is the task's claim, and the future may be dropped here.
        match unsafe { harness::advance(&self.0, order) } {
            Progress::Ended(task) => Polled::Ended(task),
            Progress::Pending => unreachable!("a cancelled future is not polled"),
        }
    }

    pub(crate) fn has_been_polled(&self) -> bool {
        // SAFETY: `self` is the task's claim.
        unsafe { self.body.has_been_polled() }
    }

    /// Gives the claim up until the next wake. If the task has been woken since `poller` took it up,
    /// the claim comes back instead.
    #[inline(always)]
    pub(crate) fn sleep(self, poller: &Poller) -> Option<Self> {
        // Another thread may then free the task, so nothing but the atomic is borrowed.
        let flags = &self.flags;
        (poller.put_down() || !flags.try_sleep()).then_some(self)
    }

    /// Leaves the claim in the task's header, for whoever calls [`TaskRef::unpark`] first.
    pub(crate) fn park(self) -> TaskRef {
        let task = TaskRef::clone(&self);
        task.flags.set(Flags::PARKED);
        task
    }
}

impl Deref for Claim {
    type Target = TaskRef;

    #[inline(always)]
    fn deref(&self) -> &TaskRef {
        &self.0
    }
}

impl TaskRef {
    /// Wakes the task. If it was asleep, the caller gets its claim and must poll or queue it.
    #[inline(always)]
    pub(crate) fn claim(&self) -> Option<Claim> {
        // SAFETY: a task that could be claimed has not ended, so it still owns a count of itself.
        self.flags.wake().then(|| Claim(unsafe { Self::borrow(self.as_ptr()) }))
    }

    /// Takes the claim that [`Claim::park`] left, unless that has been taken.
    pub(crate) fn unpark(&self) -> Option<Claim> {
        let is_first = self.flags().is_parked() && self.flags.clear(Flags::PARKED).is_parked();
        // SAFETY: a parked task has not ended, so it still owns a count of itself.
        is_first.then(|| Claim(unsafe { Self::borrow(self.as_ptr()) }))
    }
}

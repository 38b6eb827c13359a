//! tokio's cooperative budget, on threads that tokio does not run.
//!
//! The budget is what makes an always-ready socket or channel yield. tokio grants one only inside
//! its own runtime, and entering that for each poll would take a lock that all workers share. But
//! `poll_proceed` returns a guard that, when dropped, puts back the budget it saw. So each thread
//! keeps a guard that saw a full budget, drops it before a poll, and at once takes another.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use real_tokio::runtime::Handle as Reactor;
use real_tokio::task::coop::{RestoreOnPending, poll_proceed, unconstrained};

thread_local! {
    static REFILL: RefCell<Refill> = const { RefCell::new(Refill(None)) };
}

struct Refill(Option<RestoreOnPending>);

impl Refill {
    fn of_this_budget() -> Option<RestoreOnPending> {
        match poll_proceed(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(guard) => Some(guard),
            Poll::Pending => None,
        }
    }
}

impl Drop for Refill {
    /// Other thread-local destructors must not be left with a budget that nothing renews.
    fn drop(&mut self) {
        self.0.iter().for_each(RestoreOnPending::made_progress);
    }
}

/// Makes [`fresh`] work on this thread.
///
/// # Panics
///
/// If the thread is running a task of real tokio's.
#[track_caller]
pub(crate) fn prepare(reactor: &Reactor) {
    if REFILL.try_with(|refill| refill.borrow().0.is_none()) == Ok(true) {
        let guard = in_reactor(reactor, Refill::of_this_budget);
        REFILL.with_borrow_mut(|refill| refill.0 = guard);
    }
}

/// Calls `poll` with a budget of its own. On a thread that is not prepared it shares the caller's.
#[inline]
pub(crate) fn fresh<R>(poll: impl FnOnce() -> R) -> R {
    let Ok(Some(full)) = REFILL.try_with(|refill| refill.borrow_mut().0.take()) else {
        return poll();
    };
    // This puts the caller's budget back afterwards.
    unlimited(|| {
        drop(full);
        REFILL.with_borrow_mut(|refill| refill.0 = Refill::of_this_budget());
        poll()
    })
}

#[inline]
pub(crate) fn unlimited<R>(body: impl FnOnce() -> R) -> R {
    match pin!(unconstrained(once(body))).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => unreachable!("the closure is all that there is to wait for"),
    }
}

/// Calls `body` with a full budget, as async code of `reactor`: tokio's blocking calls refuse it.
#[track_caller]
pub(crate) fn in_reactor<R>(reactor: &Reactor, body: impl FnOnce() -> R) -> R {
    reactor.block_on(once(body))
}

#[inline]
fn once<R>(body: impl FnOnce() -> R) -> impl Future<Output = R> {
    let mut body = Some(body);
    poll_fn(move |_| Poll::Ready(body.take().expect("it is polled once")()))
}

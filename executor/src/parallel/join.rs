//! Running two closures, perhaps side by side.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;

use crate::platform::{Payload, catch};
use crate::runtime::jobs::JobBody;
use crate::runtime::{Current, current, running};

use super::first_panic::resume;
use super::fork::Fork;

/// Runs `a` on this thread, and `b` on another if one is free in time, and returns both results.
///
/// It is cheap enough to call at every node of a recursion. A thread offers only its outermost few
/// `b`s at a time, so for a flat list of unrelated jobs use [`scope`](super::scope()).
///
/// # Panics
///
/// If either closure does, once both have ended. If both do, it is `a`'s panic.
///
/// ```
/// # use framebeat::prelude::*;
/// fn sum(values: &[u64]) -> u64 {
///     if values.len() <= 100 {
///         return values.iter().sum();
///     }
///     let (left, right) = values.split_at(values.len() / 2);
///     let (left, right) = parallel::join(|| sum(left), || sum(right));
///     left + right
/// }
///
/// let exec = Executor::new();
/// let _entered = exec.handle().enter();
/// assert_eq!(sum(&Vec::from_iter(1..=1000)), 500_500);
/// ```
#[inline]
#[track_caller]
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    // With `current`, the two paths would share one closure, which is then not inlined.
    let on_own_thread = running(|thread| match thread {
        Some(thread) => Ok(Current::on(thread, |current| run_both(current, a, b))),
        None => Err((a, b)),
    });
    match on_own_thread {
        Ok(results) => results,
        Err((a, b)) => join_entered(a, b),
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn join_entered<A, B: Send>(a: impl FnOnce() -> A, b: impl FnOnce() -> B + Send) -> (A, B) {
    current("parallel::join", |current| run_both(current, a, b))
}

#[inline(always)]
fn run_both<A, B: Send>(
    current: Current<'_>,
    a: impl FnOnce() -> A,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    // It is emptied below, whatever happens.
    let second = ManuallyDrop::new(Second(UnsafeCell::new(Progress::Waiting(b))));
    let fork = Fork::new(&*second, current);
    // SAFETY: `catch` keeps anything from unwinding before `end`.
    unsafe { fork.begin(current) };
    let a = catch(a);
    fork.take_back(current);
    // SAFETY: no helper is left, and none can come.
    let b = match unsafe { second.take() } {
        Progress::Waiting(b) => catch(b),
        Progress::Ended(result) => result,
        Progress::Taken => unreachable!("a helper leaves only when it has a result"),
    };
    fork.end(current);
    match (a, b) {
        (Ok(a), Ok(b)) => (a, b),
        (Err(payload), other) => resume(payload, other),
        (other, Err(payload)) => resume(payload, other),
    }
}

enum Progress<F, R> {
    Waiting(F),
    Taken,
    Ended(Result<R, Payload>),
}

/// The second closure, and then its result.
struct Second<F, R>(UnsafeCell<Progress<F, R>>);

// SAFETY: a single-piece job gets at most one helper, and the owner looks only once that has left.
unsafe impl<F: Send, R: Send> Sync for Second<F, R> {}

impl<F, R> Second<F, R> {
    /// # Safety
    ///
    /// No other thread is using it.
    #[inline]
    unsafe fn take(&self) -> Progress<F, R> {
        // SAFETY: the caller's promise.
        unsafe { self.0.get().replace(Progress::Taken) }
    }
}

impl<F: FnOnce() -> R + Send, R: Send> JobBody for Second<F, R> {
    fn help(&self, _: &dyn Fn() -> bool) {
        // SAFETY: see `Sync` above.
        if let Progress::Waiting(second) = unsafe { self.take() } {
            let ended = Progress::Ended(catch(second));
            // SAFETY: as above.
            unsafe { self.0.get().write(ended) };
        }
    }

    fn has_work(&self) -> bool {
        // Only its helper asks, when it leaves.
        false
    }
}

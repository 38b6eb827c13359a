//! Small numbers for the threads that push.
//!
//! Two threads with one number only contend, so a thread may go on using its number after giving it
//! back. That lets the destructor of a thread-local push, which the `thread_local` crate does not.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) const NUMBERS: usize = 1024;
const NONE: usize = usize::MAX;

thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(NONE) };
    static LEASE: Lease = Lease::new();
}

/// How many threads have each number.
fn holders() -> MutexGuard<'static, [u32; NUMBERS]> {
    static HOLDERS: Mutex<[u32; NUMBERS]> = Mutex::new([0; NUMBERS]);
    HOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Lease(usize);

impl Lease {
    fn new() -> Self {
        let mut holders = holders();
        let number = (0..NUMBERS).min_by_key(|&number| holders[number]).unwrap_or(0);
        holders[number] += 1;
        Self(number)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        holders()[self.0] -= 1;
    }
}

/// The lowest number that was free at this thread's first call. It never changes.
#[inline]
pub(super) fn thread_number() -> usize {
    match NUMBER.get() {
        NONE => take_number(),
        number => number,
    }
}

#[cold]
fn take_number() -> usize {
    NUMBER.set(LEASE.try_with(|lease| lease.0).unwrap_or(0));
    NUMBER.get()
}

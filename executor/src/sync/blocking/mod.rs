//! Locks that hold up their thread, for sections of a few instructions.
//!
//! | Lock | While it waits | Right when |
//! |---|---|---|
//! | [`SpinLock`] | spins | each contender has a core to itself, and the section never blocks |
//! | [`CriticalSection`] | spins briefly, yields, then sleeps | threads may outnumber cores |
//!
//! Neither is fair, re-entrant or poisoned by a panic. Their guards are not `Send`, so a `Send`
//! task that holds one across an `await` does not compile:
//!
//! ```compile_fail
//! use framebeat::{prelude::*, sync::blocking::SpinLock};
//!
//! static SCORE: SpinLock<u32> = SpinLock::new(0);
//! Executor::new().spawn(async {
//!     let mut score = SCORE.lock();
//!     next_frame().await;
//!     *score += 1;
//! });
//! ```

mod critical_section;
mod spin_lock;

pub use critical_section::{CriticalSection, CriticalSectionGuard, RawCriticalSection};
pub use spin_lock::{RawSpinLock, SpinLock, SpinLockGuard};

/// Pauses that double in length, so that waiters leave the lock's cache line with its holder.
struct Backoff(u32);

impl Backoff {
    const LONGEST: u32 = 64;

    fn new() -> Self {
        Self(1)
    }

    fn pause(&mut self) {
        (0..self.0).for_each(|_| std::hint::spin_loop());
        self.0 = Self::LONGEST.min(2 * self.0);
    }
}

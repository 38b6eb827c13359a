//! Everything that depends on the operating system, the processor or loom.

pub(crate) mod affinity;
mod cpu_timer;
#[cfg(loom)]
mod loom_parking;
mod prefetch;
mod seam;
mod sleep;
mod timer_slack;
mod unwind;
mod wasm;
#[cfg(all(windows, not(loom)))]
mod windows;

pub(crate) use cpu_timer::CpuTimer;
pub(crate) use prefetch::prefetch;
pub(crate) use seam::{
    AtomicWaker, Mutex, MutexGuard, Thread, ThreadWaker, atomic, cores, mpsc, park_thread,
    spawn_thread, thread_slot,
};
pub(crate) use sleep::{Parker, SLEEP_GRAIN, Spin, TIMER_STEP, Unparker};
pub(crate) use timer_slack::PreciseTimers;
pub(crate) use unwind::{Payload, catch, defer, discard};
pub use wasm::Instant;
pub(crate) use wasm::{CAN_SLEEP, HAS_THREADS};

use std::time::Duration;

/// `duration` in nanoseconds, saturating at 584 years.
#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// `start + duration`, saturating at a century: some systems cannot represent much more.
#[inline]
pub(crate) fn later(start: Instant, duration: Duration) -> Instant {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    start + duration.min(CENTURY)
}

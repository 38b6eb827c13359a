//! What the rooms of one executor share.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::runtime::Core;
use crate::sync::{Semaphore, SemaphorePermit};

#[cfg(feature = "metrics")]
use super::readings::{Reading, Register};

/// What the slow ticks divide among them. It is the square of the most workers that an executor can
/// have, so that rounding a share down never makes space for one tick more.
const SLOW_PERMITS: usize = 1024 * 1024;

pub(super) struct Commons {
    /// A demoted room holds a share of these during its tick, so such rooms never have every worker.
    slow_ticks: Semaphore,
    /// How many rooms have left their offset to the executor.
    placed: AtomicU64,
    #[cfg(feature = "metrics")]
    register: Register,
}

impl Commons {
    pub(super) fn of(core: &Core) -> &Self {
        let make = || {
            Box::new(Self {
                slow_ticks: Semaphore::new(SLOW_PERMITS),
                placed: AtomicU64::new(0),
                #[cfg(feature = "metrics")]
                register: Register::default(),
            }) as _
        };
        core.rooms.get_or_init(make).downcast_ref().expect("only this function fills the place")
    }

    /// Waits until one more slow tick would still leave an active worker free.
    ///
    /// The number of active workers can change at any time, and a semaphore cannot take back permits
    /// that are held. So it is the size of a tick's share that follows the number.
    pub(super) async fn admit_slow_tick(core: &Core) -> SemaphorePermit<'_> {
        let share = || SLOW_PERMITS / core.idle.active_workers().saturating_sub(1).max(1);
        loop {
            let asked_for = share();
            let permit = Self::of(core).slow_ticks.acquire_many(asked_for).await;
            if asked_for == share() {
                return permit;
            }
        }
    }

    #[cfg(feature = "metrics")]
    pub(super) fn register(&self) -> &Register {
        &self.register
    }

    /// Multiples of the golden ratio spread evenly over the period, however many rooms there are.
    pub(super) fn next_offset(&self, period: u64) -> u64 {
        const GOLDEN_FRACTION: u64 = 0x9E37_79B9_7F4A_7C15;
        let fraction = self.placed.fetch_add(1, Relaxed).wrapping_mul(GOLDEN_FRACTION);
        ((u128::from(fraction) * u128::from(period)) >> 64) as u64
    }
}

/// What the rooms have done since the last call, by name.
#[cfg(feature = "metrics")]
pub(crate) fn readings(core: &Core) -> impl Iterator<Item = (std::sync::Arc<str>, Reading)> {
    Commons::of(core).register.read().into_iter()
}

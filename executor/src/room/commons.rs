//! What the rooms of one executor share.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::runtime::Core;
use crate::sync::Semaphore;

#[cfg(feature = "metrics")]
use super::readings::{Reading, Register};

pub(super) struct Commons {
    /// A room that is behind holds one during its tick, so such rooms never have every worker.
    slow_ticks: Semaphore,
    /// How many rooms have left their offset to the executor.
    placed: AtomicU64,
    #[cfg(feature = "metrics")]
    register: Register,
}

impl Commons {
    pub(super) fn of(core: &Core) -> &Self {
        let make = || {
            let workers = core.idle.worker_seats().len();
            let slow_ticks = Semaphore::new(workers.saturating_sub(1).max(1));
            Box::new(Self {
                slow_ticks,
                placed: AtomicU64::new(0),
                #[cfg(feature = "metrics")]
                register: Register::default(),
            }) as _
        };
        core.rooms.get_or_init(make).downcast_ref().expect("only this function fills the place")
    }

    pub(super) fn slow_ticks(&self) -> &Semaphore {
        &self.slow_ticks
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

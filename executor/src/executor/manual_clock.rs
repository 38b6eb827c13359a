//! Putting an executor on a test's clock.

use std::sync::Arc;

use crate::runtime::ManualClock;

use super::Executor;

/// Has an executor that has run no frame yet go by `clock`, which must be ahead of the system's.
///
/// # Panics
///
/// If it has a manual clock already.
pub fn set_manual_clock<W>(executor: &Executor<W>, clock: Arc<dyn ManualClock>) {
    let core = executor.engine.core();
    core.wall.set_manual(clock);
    // A worker that is asleep must lie down again, where the clock can see it.
    core.idle.worker_seats().iter().for_each(|seat| seat.unpark());
}

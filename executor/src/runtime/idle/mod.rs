//! How threads sleep, and how they are woken.

mod driver;
mod seat;
mod sleepers;

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::platform::atomic::{AtomicUsize, Ordering};
use crate::runtime::{Core, Lanes, seam};

pub use driver::IoDriver;
pub(crate) use driver::{Bed, Io, Turn};
pub(crate) use seat::Seat;
pub(crate) use sleepers::Interest;
use sleepers::{Sleeper, Sleepers};

pub(crate) struct Idle {
    sleepers: CachePadded<Sleepers>,
    /// The frame thread's seat, and then each worker's.
    seats: Box<[Arc<Seat>]>,
    active_workers: AtomicUsize,
    io: Option<Box<CachePadded<Io>>>,
}

impl Idle {
    pub(crate) fn new(seats: Box<[Arc<Seat>]>, driver: Option<Arc<dyn IoDriver>>) -> Self {
        let workers = seats.len() - 1;
        let sleepers = CachePadded::new(Sleepers::new(workers));
        let io = driver.map(|driver| Box::new(CachePadded::new(Io::new(driver))));
        Self { sleepers, seats, active_workers: AtomicUsize::new(workers), io }
    }

    /// The host's I/O driver, if the workers poll one.
    #[inline]
    pub(crate) fn io(&self) -> Option<&Io> {
        self.io.as_deref().map(|io| &**io)
    }

    /// Leaves the I/O driver in a sleeping worker's care, since `worker` may now be away for long.
    #[inline]
    pub(crate) fn step_aside(&self, worker: usize) {
        if let Some(deputy) = self.io().and_then(|io| io.step_aside(worker)) {
            self.seats[deputy].unpark();
        }
    }

    #[inline]
    pub(crate) fn sleepers(&self) -> &Sleepers {
        &self.sleepers
    }

    pub(crate) fn seats(&self) -> &[Arc<Seat>] {
        &self.seats
    }

    pub(crate) fn frame_seat(&self) -> &Seat {
        &self.seats[Core::FRAME_THREAD]
    }

    pub(crate) fn worker_seats(&self) -> &[Arc<Seat>] {
        &self.seats[Core::FRAME_THREAD + 1..]
    }

    pub(crate) fn active_workers(&self) -> usize {
        self.active_workers.load(Ordering::Acquire)
    }

    pub(crate) fn set_active_workers(&self, count: usize) {
        self.active_workers.store(count, Ordering::Release);
        self.worker_seats().iter().for_each(|seat| seat.summon(None));
    }

    /// Wakes up to `count` sleeping workers, whether or not any is searching.
    pub(crate) fn rouse_workers(&self, count: usize) {
        for worker in std::iter::from_fn(|| self.sleepers.rouse_worker()).take(count) {
            self.seats[worker].unpark();
        }
    }
}

/// Wakes a thread for `Send` work that is queued in `lanes`, unless one is searching.
#[inline(never)]
pub(crate) fn rouse_for(core: &Core, lanes: Lanes) {
    let (sleepers, inside) = (&core.idle.sleepers, core.idle.io().and_then(Io::worker_inside));
    // A worker that sleeps in the I/O driver takes what it wakes there, which costs no system call.
    let own = inside.filter(|&worker| sleepers.get_up(worker)).map(Sleeper::Worker);
    rouse(core, own.or_else(|| sleepers.choose(lanes)));
}

/// Wakes the frame thread for work in its mailbox.
#[inline]
pub(crate) fn rouse_for_mailbox(core: &Core) {
    rouse(core, core.idle.sleepers.choose_for_mailbox());
}

/// Wakes the frame thread for news that is in no queue.
pub(crate) fn alert_frame_thread(core: &Core) {
    rouse(core, core.idle.sleepers.alert_frame_thread());
    core.idle.frame_seat().unpark();
}

#[inline]
fn rouse(core: &Core, sleeper: Option<Sleeper>) {
    match (sleeper, &core.settings.on_wake) {
        (Some(Sleeper::Worker(index)), _) => core.idle.seats[index].unpark(),
        (Some(Sleeper::FrameThread), _) => core.idle.frame_seat().unpark(),
        (Some(Sleeper::Host), Some(on_wake)) => seam::guarded(core, "on_wake", on_wake),
        (Some(Sleeper::Host), None) | (None, _) => {}
    }
}

//! What a room's code is told in each tick.

use std::time::Duration;

use crate::platform::Instant;

/// One tick of a room.
///
/// ```
/// use framebeat::prelude::*;
/// use framebeat::room::Room;
///
/// Executor::new().block_on(async {
///     let fuse = Room::builder("fuse").rate(100.0).start(Duration::ZERO, |burnt, tick| {
///         // It keeps up with wall time by making up for the ticks that it has missed.
///         *burnt += tick.dt() * (1 + tick.missed().min(8) as u32);
///         if *burnt >= Duration::from_millis(30) {
///             tick.close();
///         }
///     });
///     fuse.unwrap().closed().await;
/// });
/// ```
#[derive(Debug)]
pub struct Tick {
    dt: Duration,
    due: Instant,
    missed: u64,
    is_last: bool,
}

impl Tick {
    pub(super) fn new(dt: Duration, due: Instant, missed: u64) -> Self {
        Self { dt, due, missed, is_last: false }
    }

    /// The room's period, rounded up to a nanosecond. It is the same in every tick.
    pub fn dt(&self) -> Duration {
        self.dt
    }

    /// When the room should have ticked. It is late by the time since then.
    pub fn due(&self) -> Instant {
        self.due
    }

    /// How many more ticks fell due before this one began. The room skips those.
    pub fn missed(&self) -> u64 {
        self.missed
    }

    /// Makes this tick the last, as [`RoomHandle::close`](super::RoomHandle::close) does.
    pub fn close(&mut self) {
        self.is_last = true;
    }

    pub(super) fn is_last(&self) -> bool {
        self.is_last
    }
}

//! A room's figures.

use std::time::Duration;

use crate::platform::Mutex;
use crate::profile::Tally;

/// What a room has done since it started. It comes from [`RoomHandle::stats`](super::RoomHandle::stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoomStats {
    /// How long each tick took. Their count is the number of ticks.
    pub ticks: Tally,
    /// How long after it was [due](super::Tick::due) each tick began.
    pub lateness: Tally,
    /// How many ticks were [skipped](super::Tick::missed). Those of a pause do not count.
    pub missed_ticks: u64,
    /// How many ticks went over the [budget](super::RoomBuilder::budget).
    pub overruns: u64,
    /// Whether it gives way to other rooms just now, because it has gone over its
    /// [budget](super::RoomBuilder::budget). Being late does not demote a room.
    pub is_demoted: bool,
    /// The processor time of its ticks and calls, without the help that
    /// [parallel calls](crate::parallel) got from other threads.
    ///
    /// Only on Linux and Android does it leave out time in which the thread was not running.
    pub cpu_time: Duration,
    /// How many calls have run, with those of [`try_send`](super::RoomHandle::try_send).
    pub calls: u64,
    /// How often `try_send` has found the room full.
    pub refused_calls: u64,
}

/// Where a room's task writes its figures, for any thread to read.
#[derive(Default)]
pub(super) struct Meter(Mutex<Figures>);

#[derive(Default)]
struct Figures {
    stats: RoomStats,
    /// Since the figures were last exported.
    worst_lateness: Duration,
}

/// What is known of a tick when it has ended.
pub(super) struct TickRecord {
    pub(super) lateness: Duration,
    pub(super) took: Duration,
    pub(super) cpu_time: Duration,
    pub(super) missed: u64,
    pub(super) is_overrun: bool,
    pub(super) is_demoted: bool,
}

impl Meter {
    pub(super) fn stats(&self) -> RoomStats {
        self.0.lock().stats
    }

    /// The figures, and the worst lateness since the last call.
    #[cfg(feature = "metrics")]
    pub(super) fn read_and_reset_worst(&self) -> (RoomStats, Duration) {
        let mut figures = self.0.lock();
        (figures.stats, std::mem::take(&mut figures.worst_lateness))
    }

    pub(super) fn add_tick(&self, tick: &TickRecord) {
        let Figures { stats, worst_lateness } = &mut *self.0.lock();
        *worst_lateness = tick.lateness.max(*worst_lateness);
        stats.ticks.add(tick.took);
        stats.lateness.add(tick.lateness);
        stats.missed_ticks += tick.missed;
        stats.overruns += u64::from(tick.is_overrun);
        stats.is_demoted = tick.is_demoted;
        stats.cpu_time += tick.cpu_time;
    }

    pub(super) fn add_calls(&self, count: usize, cpu_time: Duration) {
        let stats = &mut self.0.lock().stats;
        stats.calls += count as u64;
        stats.cpu_time += cpu_time;
    }

    pub(super) fn add_refusal(&self) {
        self.0.lock().stats.refused_calls += 1;
    }
}

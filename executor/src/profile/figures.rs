//! The rows of a profile's tables.

use std::panic::Location;
use std::time::Duration;

use crate::phase::Stage;
use crate::priority::Priority;
use crate::runtime::observe::{Activity, Sum};

/// A number of durations, summed up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub total: Duration,
    /// The longest.
    pub worst: Duration,
}

impl Tally {
    pub(super) fn of(sum: Sum) -> Self {
        let [total, worst] = [sum.total, sum.worst].map(Duration::from_nanos);
        Self { count: sum.count, total, worst }
    }

    pub(crate) fn add(&mut self, one: Duration) {
        self.count += 1;
        self.total = self.total.saturating_add(one);
        self.worst = self.worst.max(one);
    }

    /// Their mean, or zero if there were none.
    pub fn mean(&self) -> Duration {
        let nanos = self.total.as_nanos().checked_div(self.count.into()).unwrap_or(0);
        Duration::from_nanos(u64::try_from(nanos).unwrap_or(u64::MAX))
    }
}

/// How some thread time was spent. Times of several threads are added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// In polls and parallel jobs.
    pub active: Duration,
    /// In anything else: asleep, looking for work, or in the host's own code.
    pub idle: Duration,
}

impl Usage {
    pub(super) fn of(active: u64, available: u64) -> Self {
        let [active, idle] = [active, available.saturating_sub(active)].map(Duration::from_nanos);
        Self { active, idle }
    }

    /// The active share, from 0 to 1. It is 0 if no time has passed.
    pub fn efficiency(&self) -> f64 {
        if self.active.is_zero() {
            0.0
        } else {
            self.active.div_duration_f64(self.active + self.idle)
        }
    }
}

/// The tasks that share a name or, without one, a spawn site. Each [`Activity`] has its own row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KindProfile {
    /// The name or the spawn site, or `host` for parallel calls from outside any task.
    pub label: String,
    /// Where one of the tasks was spawned.
    pub site: Option<&'static Location<'static>>,
    /// What was done for them.
    pub activity: Activity,
    /// The most urgent ring that one of them ran in.
    pub ring: Priority,
    /// How long their polls took, on all threads. One that crosses the window's edge counts whole.
    pub polls: Tally,
    /// The [path](crate::GroupHandle::path) of the group that the longest of those was in, if it
    /// took 10 µs or more.
    pub worst_group: Option<String>,
    /// How long it was from a wake, or a spawn, to the start of the poll.
    pub waits: Tally,
}

/// One thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadProfile {
    /// `frame thread`, `worker N`, `framebeat-blocking`, or a module's name.
    pub name: String,
    /// Over the whole window.
    pub usage: Usage,
}

/// One ring, on the frame thread and the workers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RingProfile {
    /// Which.
    pub ring: Priority,
    /// The time in this ring, against the time in none.
    pub usage: Usage,
    /// How long its polls took.
    pub polls: Tally,
    /// How long they waited for a thread.
    pub waits: Tally,
}

/// One phase, or the catch-up, over all frames.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhaseProfile {
    /// Which one.
    pub stage: Stage,
    /// How long it took in each frame. The runs of `Fixed` in one frame count as one.
    pub time: Tally,
    /// What the frame thread and the workers did meanwhile.
    pub usage: Usage,
}

/// One frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrameProfile {
    /// As [`FrameReport::index`](crate::FrameReport::index).
    pub index: u64,
    /// From the start of the window.
    pub start: Duration,
    /// Under `run`: how long after its moment it started.
    pub lateness: Duration,
    /// How long the catch-up and the phases took.
    pub phase_time: Duration,
    /// The slowest of those.
    pub slowest: Stage,
    /// What took its time: the four causes at most that have the most [`Cause::wall_time`]. They
    /// are in order of [`Cause::time`], longest first, but background work is last.
    pub causes: Vec<Cause>,
    /// For how long it waited only for tasks that are not among the causes.
    pub in_other_tasks: Duration,
    /// How much of its lateness and its phases passed while no task that it waited for was running.
    /// That time went to the system, the host or the scheduler, and may be more than any cause's.
    pub outside_tasks: Duration,
}

/// What one kind of task cost one frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// An index into [`Profile::kinds`](super::Profile::kinds).
    pub kind: usize,
    /// In what way.
    pub effect: Effect,
    /// How much thread time. It is a sum over its threads, so it can be longer than the frame.
    pub time: Duration,
    /// For how long it was running on at least one thread.
    pub wall_time: Duration,
    /// In how many polls.
    pub polls: u64,
    /// Where it ran: indices into [`Profile::threads`](super::Profile::threads), in order.
    pub threads: Vec<usize>,
}

/// How work bears on a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effect {
    /// When the frame was due, it had the frame thread or held a phase of the frame before.
    DelayedStart,
    /// A phase waited for it.
    HeldPhase,
    /// No phase waited for it, but it had a worker that could have helped.
    OccupiedWorker,
}

//! Predicting when frames need the workers, from when recent ones did.

use crate::phase::Phase;

use super::Outlook;

/// For how many frames a stage's demand is remembered.
const MEMORY: u8 = 8;
/// Above the 99th percentile of the time that a sleeping thread takes to wake, about 135 µs on
/// Linux. Where timers are coarser, a worker that sleeps allows for that as well.
const WAKE_LEAD: u64 = 150_000;
/// Frames that come faster are not paced, and slower ones are not worth keeping a thread for.
const PERIODS: std::ops::RangeInclusive<u64> = 1_000_000..=1_000_000_000;

/// The catch-up or a phase.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StageIndex(usize);

impl StageIndex {
    const COUNT: usize = Phase::ALL.len() + 1;
    pub(crate) const CATCH_UP: Self = Self(0);

    pub(crate) fn of(phase: Phase) -> Self {
        Self(phase as usize + 1)
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// What a stage asks of the workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    #[default]
    None,
    /// Its waiters, which are all queued as it begins.
    AtStart,
    /// Spawned steps or parallel jobs, at any time in it.
    Throughout,
}

/// A stage's latest demand, with its start and end as offsets in the frame.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    demand: Demand,
    start: u64,
    end: u64,
    /// The offset at which it really began, last time.
    last_start: u64,
    frames_left: u8,
}

impl Record {
    /// The earlier of the last two starts, since a demand that comes early finds the workers busy.
    fn next_start(&mut self, start: u64) -> u64 {
        let last = std::mem::replace(&mut self.last_start, start);
        if self.frames_left > 0 { start.min(last) } else { start }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Forecaster {
    frame_start: Option<u64>,
    /// The times between the latest frames, newest first.
    intervals: [u64; 5],
    /// The next frame's start, and how far it may be off.
    next: Option<(u64, u64)>,
    period: u64,
    stages: [Record; StageIndex::COUNT],
}

impl Forecaster {
    /// `next_due` is known under `run`. Under `tick` it is predicted from the host's cadence.
    pub(crate) fn begin_frame(&mut self, now: u64, next_due: Option<(u64, u64)>) {
        if let Some(last) = self.frame_start.replace(now) {
            self.intervals.rotate_right(1);
            self.intervals[0] = now.saturating_sub(last);
        }
        // Medians, so that one hitch does not move the forecast.
        let typical = median(self.intervals);
        let jitter = median(self.intervals.map(|interval| interval.abs_diff(typical)));
        let (next, period, jitter) =
            next_due.map_or((now + typical, typical, jitter), |(due, period)| (due, period, 0));
        self.period = period;
        self.next = PERIODS.contains(&period).then_some((next, jitter));
        for record in &mut self.stages {
            record.frames_left = record.frames_left.saturating_sub(1);
        }
    }

    /// Records a stage that has just ended.
    pub(crate) fn note(&mut self, stage: StageIndex, start: u64, end: u64, demand: Demand) {
        let (Some(frame_start), record) = (self.frame_start, &mut self.stages[stage.0]) else {
            return;
        };
        if demand == Demand::None {
            return;
        }
        // `Fixed` may run several times in a frame.
        if record.frames_left < MEMORY {
            record.start = record.next_start(start.saturating_sub(frame_start));
            record.demand = demand;
        }
        record.demand = record.demand.max(demand);
        record.end = end.saturating_sub(frame_start);
        record.frames_left = MEMORY;
    }

    /// Whether the stage is expected to need workers after its waiters have been queued.
    pub(crate) fn lasts(&self, stage: StageIndex) -> bool {
        let record = &self.stages[stage.0];
        record.frames_left > 0 && record.demand == Demand::Throughout
    }

    /// The first demand in `stage` or after it, in this frame or the next.
    pub(crate) fn outlook(&self, now: u64, stage: StageIndex) -> Outlook {
        let remembered = |from: usize| self.stages[from..].iter().filter(|r| r.frames_left > 0);
        let (Some(frame_start), Some((next, jitter)), Some(first)) =
            (self.frame_start, self.next, remembered(0).next())
        else {
            return Outlook::default();
        };
        let (demand_at, lead) = match remembered(stage.0).next() {
            Some(record) => ((frame_start + record.start).max(now), WAKE_LEAD),
            None => (next.max(now) + first.start, WAKE_LEAD + (3 * jitter).min(self.period / 8)),
        };
        let starts = remembered(0).skip(1).map(|r| r.start).chain([self.period + first.start]);
        let ends =
            remembered(0).map(|r| if r.demand == Demand::Throughout { r.end } else { r.start });
        let gap = starts.zip(ends).map(|(start, end)| start.saturating_sub(end)).max();
        // A host that has stopped, or a demand that does not come, holds workers only this long.
        let under_way =
            Some(stage).filter(|stage| stage.0 < StageIndex::COUNT && self.lasts(*stage));
        let length = under_way.map(|stage| &self.stages[stage.0]).map_or(0, |r| r.end - r.start);
        let expires_at = demand_at + length.min(self.period) + self.period / 4;
        Outlook { demand_at, lead, expires_at, gap: gap.unwrap_or(0) }
    }
}

fn median(mut values: [u64; 5]) -> u64 {
    values.sort_unstable();
    values[2]
}

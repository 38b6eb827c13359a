//! From a timeline to a profile's tables.

mod causes;

use std::time::Duration;

use crate::phase::Stage;
use crate::priority::Priority;
use crate::runtime::Core;
use crate::runtime::observe::{FrameRecord, Subject, Sum};

use super::figures::{
    Cause, Effect, FrameProfile, KindProfile, PhaseProfile, RingProfile, Tally, ThreadProfile,
    Usage,
};
use super::timeline::{Row, Timeline, stages};

use causes::Shares;

pub(super) fn kinds(timeline: &Timeline, count: usize) -> Vec<KindProfile> {
    let mut sums =
        vec![(&Subject::HOST, Priority::Idle, Sum::default(), Sum::default(), None); count];
    for (span, kind) in timeline.rows.iter().flat_map(|row| &row.spans) {
        let (subject, ring, polls, waits, group) = &mut sums[*kind];
        if span.polls.worst > polls.worst {
            *group = span.group.as_deref();
        }
        (*subject, *ring) = (&span.subject, span.subject.ring.max(*ring));
        polls.add(span.polls);
        waits.add(span.waits);
    }
    let row =
        |(subject, ring, polls, waits, group): (&Subject, _, _, _, Option<&str>)| KindProfile {
            label: match (&subject.name, subject.site) {
                (Some(name), _) => name.to_string(),
                (None, Some(site)) => site.to_string(),
                (None, None) => "host".to_owned(),
            },
            site: subject.site,
            activity: subject.activity,
            ring,
            polls: Tally::of(polls),
            worst_group: group.map(str::to_owned),
            waits: Tally::of(waits),
        };
    sums.into_iter().map(row).collect()
}

pub(super) fn threads(timeline: &Timeline) -> Vec<ThreadProfile> {
    let window = &timeline.window;
    let thread = |row: &Row| ThreadProfile {
        name: row.name.clone(),
        usage: Usage::of(row.active(window.clone()), window.end - window.start),
    };
    timeline.rows.iter().map(thread).collect()
}

/// Of the frame thread and the workers.
pub(super) fn usage(timeline: &Timeline, range: std::ops::Range<u64>) -> Usage {
    let active = timeline.pool_rows().iter().map(|row| row.active(range.clone())).sum();
    Usage::of(active, (range.end - range.start).saturating_mul(timeline.pool as u64))
}

pub(super) fn rings(timeline: &Timeline) -> Vec<RingProfile> {
    let mut sums = [(0, Sum::default(), Sum::default()); Priority::ALL.len()];
    for row in timeline.pool_rows() {
        for (span, _, overlap) in row.during(timeline.window.clone()) {
            let (active, polls, waits) = &mut sums[span.subject.ring.rank()];
            *active += overlap;
            polls.add(span.polls);
            waits.add(span.waits);
        }
    }
    let idle = usage(timeline, timeline.window.clone()).idle;
    let row = |(ring, (active, polls, waits))| RingProfile {
        ring,
        usage: Usage { active: Duration::from_nanos(active), idle },
        polls: Tally::of(polls),
        waits: Tally::of(waits),
    };
    Priority::ALL.into_iter().zip(sums).map(row).collect()
}

pub(super) fn phases(timeline: &Timeline) -> Vec<PhaseProfile> {
    let mut sums = Vec::from_iter(Stage::all().map(|_| (Sum::default(), Usage::default())));
    for frame in &timeline.frames {
        let ran = stages(frame).zip(&mut sums).filter(|((_, range), _)| !range.is_empty());
        for ((_, range), (time, sum)) in ran {
            time.add(Sum::of(range.end - range.start));
            let usage = usage(timeline, range);
            sum.active += usage.active;
            sum.idle += usage.idle;
        }
    }
    let row = |(stage, (time, usage))| PhaseProfile { stage, time: Tally::of(time), usage };
    Stage::all().zip(sums).map(row).collect()
}

pub(super) fn frame(timeline: &Timeline, frame: &FrameRecord) -> FrameProfile {
    let slowest = stages(frame).max_by_key(|(_, range)| range.end - range.start);
    let Shares { causes, in_other_tasks, outside_tasks } = Shares::of(timeline, frame);
    FrameProfile {
        index: frame.index,
        start: Duration::from_nanos(frame.start - timeline.window.start),
        lateness: Duration::from_nanos(frame.lateness),
        phase_time: Duration::from_nanos(frame.stages.iter().sum()),
        slowest: slowest.map(|(stage, _)| stage).unwrap_or_default(),
        causes,
        in_other_tasks,
        outside_tasks,
    }
}

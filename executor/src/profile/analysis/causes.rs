//! Sharing out a frame's time among the kinds of task that took it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use super::{Cause, Core, Effect, FrameRecord, Timeline};

const MOST_CAUSES: usize = 4;

/// The part of a span that bears on a frame.
struct Work {
    kind: usize,
    effect: Effect,
    thread: usize,
    range: Range<u64>,
    polls: u64,
}

/// Where a frame's time went. [`FrameProfile`](super::FrameProfile) describes the fields.
pub(super) struct Shares {
    pub(super) causes: Vec<Cause>,
    pub(super) in_other_tasks: Duration,
    pub(super) outside_tasks: Duration,
}

impl Shares {
    pub(super) fn of(timeline: &Timeline, frame: &FrameRecord) -> Self {
        // What ran before the window is unknown, which is not to say that nothing did.
        let due = frame.start.saturating_sub(frame.lateness).max(timeline.window.start);
        Self::among(&work_for(timeline, frame, due), Duration::from_nanos(end_of(frame) - due))
    }

    fn among(work: &[Work], frame_time: Duration) -> Self {
        let causes = largest(work);
        let is_listed = |work: &&Work| {
            causes.iter().any(|cause| (cause.kind, cause.effect) == (work.kind, work.effect))
        };
        let awaited = work.iter().filter(|work| !is_background(work.effect));
        let in_tasks = wall_time(awaited.clone());
        let in_other_tasks = in_tasks - wall_time(awaited.filter(is_listed));
        Self { causes, in_other_tasks, outside_tasks: frame_time - in_tasks }
    }
}

/// What bears on the frame from `due` to its end, in the order in which it started.
fn work_for(timeline: &Timeline, frame: &FrameRecord, due: u64) -> Vec<Work> {
    let earlier = &timeline.frames[..timeline.frames.partition_point(|f| f.index < frame.index)];
    let previous_end = earlier.last().map_or(due, end_of).max(due).min(frame.start);

    let mut work = Vec::new();
    for (thread, row) in timeline.pool_rows().iter().enumerate() {
        let is_frame_thread = thread == Core::FRAME_THREAD;
        // A worker can delay the start only by holding a phase of the frame before.
        let overdue = due..if is_frame_thread { frame.start } else { previous_end };
        for (stretch, is_overdue) in [(overdue, true), (frame.start..end_of(frame), false)] {
            for (span, kind, overlap) in row.during(stretch.clone()) {
                let effect = match (is_overdue, is_frame_thread || span.subject.is_step) {
                    (true, true) => Effect::DelayedStart,
                    (true, false) => continue,
                    (false, true) => Effect::HeldPhase,
                    (false, false) => Effect::OccupiedWorker,
                };
                let start = span.start.max(stretch.start);
                let (range, polls) = (start..start + overlap, span.polls.count);
                work.push(Work { kind, effect, thread, range, polls });
            }
        }
    }
    work.sort_by_key(|work| work.range.start);
    work
}

fn is_background(effect: Effect) -> bool {
    effect == Effect::OccupiedWorker
}

fn end_of(frame: &FrameRecord) -> u64 {
    frame.start + frame.stages.iter().sum::<u64>()
}

/// For how long any of the work was running. It must come in the order in which it started.
fn wall_time<'a>(work: impl Iterator<Item = &'a Work>) -> Duration {
    let (mut covered, mut reached) = (0, 0);
    for Work { range, .. } in work {
        covered += range.end.saturating_sub(range.start.max(reached));
        reached = reached.max(range.end);
    }
    Duration::from_nanos(covered)
}

fn largest(work: &[Work]) -> Vec<Cause> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for work in work {
        by_cause.entry((work.kind, work.effect)).or_default().push(work);
    }
    let mut causes = Vec::from_iter(by_cause.into_iter().map(|((kind, effect), work)| Cause {
        kind,
        effect,
        time: Duration::from_nanos(work.iter().map(|w| w.range.end - w.range.start).sum()),
        wall_time: wall_time(work.iter().copied()),
        polls: work.iter().map(|work| work.polls).sum(),
        threads: Vec::from_iter(BTreeSet::from_iter(work.iter().map(|work| work.thread))),
    }));
    // By thread time, brief work on many threads would crowd out the one poll that held the frame.
    causes.sort_by_key(|cause| (is_background(cause.effect), Reverse(cause.wall_time)));
    causes.truncate(MOST_CAUSES);
    causes.shrink_to_fit();
    causes.sort_by_key(|cause| (is_background(cause.effect), Reverse(cause.time)));
    causes
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn step(kind: usize, thread: usize, range: Range<u64>) -> Work {
        Work { kind, effect: Effect::HeldPhase, thread, range, polls: 1 }
    }

    #[test]
    fn wall_time_counts_overlaps_once_and_gaps_never() {
        let work = [step(0, 2, 10..50), step(0, 1, 20..30), step(0, 1, 40..60), step(0, 0, 90..95)];
        let cause = &largest(&work)[0];
        assert_eq!((cause.time.as_nanos(), cause.wall_time.as_nanos()), (75, 55));
        assert_eq!((cause.polls, &*cause.threads), (4, &[0, 1, 2][..]));
    }

    #[test]
    fn the_causes_the_other_tasks_and_the_rest_add_up_to_the_frame() {
        let background = Work { effect: Effect::OccupiedWorker, ..step(9, 2, 0..100) };
        let listed = (0..4).map(|kind| step(kind, 0, 10 * kind as u64..10 * kind as u64 + 10));
        let others = [step(4, 1, 35..44), step(5, 0, 42..47), step(6, 0, 60..61)];
        let work = Vec::from_iter([background].into_iter().chain(listed).chain(others));
        let shares = Shares::among(&work, Duration::from_nanos(100));
        assert!(shares.causes.iter().map(|cause| cause.kind).eq(0..4));
        assert_eq!((shares.in_other_tasks.as_nanos(), shares.outside_tasks.as_nanos()), (8, 52));
    }

    #[test]
    fn sums_over_threads_do_not_crowd_out_the_longest_poll() {
        let wide = |kind: usize| {
            let start = 10 * kind as u64;
            (0..8).map(move |thread| step(kind, thread, start..start + 3 + kind as u64))
        };
        let work = Vec::from_iter((0..4).flat_map(wide).chain([step(4, 1, 50..70)]));
        let causes = Vec::from_iter(largest(&work).iter().map(|c| (c.kind, c.time.as_nanos())));
        assert_eq!(causes, [(3, 48), (2, 40), (1, 32), (4, 20)]);
    }
}

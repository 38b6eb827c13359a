//! A copy of the recording, cut to the window in which it is complete.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::Location;

use crate::phase::Stage;
use crate::runtime::Core;
use crate::runtime::observe::{Activity, FrameRecord, Span, Subject};

use super::threads::pool_thread_name;

/// Moments are offsets on the executor's wall clock, in nanoseconds.
#[derive(Clone)]
pub(super) struct Timeline {
    pub(super) window: Range<u64>,
    pub(super) budget: u64,
    pub(super) frames: Vec<FrameRecord>,
    /// The frame thread, the workers, and then the other threads that have done anything.
    pub(super) rows: Vec<Row>,
    /// How many of the rows are the frame thread and the workers.
    pub(super) pool: usize,
}

#[derive(Clone)]
pub(super) struct Row {
    pub(super) name: String,
    /// In order of time, without overlaps, each with the number of its kind.
    pub(super) spans: Vec<(Span, usize)>,
}

impl Timeline {
    pub(super) fn of(core: &Core) -> Self {
        let (window, horizon) = core.recording.window(|| core.wall.now());
        let row = |name| Row { name, spans: Vec::new() };
        let pool = core.idle.seats().len();
        let mut rows: Vec<_> = (0..pool).map(pool_thread_name).map(row).collect();
        let (mut start, end) = (window.opened.max(horizon), window.closed);
        for entry in window.tracks {
            let track = entry.track.lock().clone();
            start = start.max(track.complete_from);
            let spans = track.into_spans().into_iter().map(|span| (span, 0)).collect();
            match entry.seat {
                Some(seat) => rows[seat].spans = spans,
                None => rows.push(Row { name: entry.name, spans }),
            }
        }
        for row in &mut rows {
            row.spans.retain(|(span, _)| span.end() > start && span.start < end);
        }
        let others = rows.split_off(pool);
        rows.extend(others.into_iter().filter(|row| !row.spans.is_empty()));
        let frames = window.frames.into_iter().filter(|frame| frame.start >= start).collect();
        Self { window: start.min(end)..end, budget: window.budget, frames, rows, pool }
    }

    /// Numbers the kinds from the one with the most time down, and returns how many there are.
    pub(super) fn number_kinds(&mut self) -> usize {
        let (mut numbers, mut totals) = (HashMap::new(), Vec::new());
        for (span, kind) in self.rows.iter_mut().flat_map(|row| &mut row.spans) {
            let next = numbers.len();
            *kind = *numbers.entry(key_of(&span.subject)).or_insert(next);
            totals.resize(numbers.len(), 0);
            totals[*kind] += span.polls.total;
        }
        let mut order = Vec::from_iter(0..totals.len());
        order.sort_by_key(|&kind| std::cmp::Reverse(totals[kind]));
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &kind)| ranks[kind] = rank);
        self.rows
            .iter_mut()
            .flat_map(|row| &mut row.spans)
            .for_each(|(_, kind)| *kind = ranks[*kind]);
        ranks.len()
    }

    pub(super) fn pool_rows(&self) -> &[Row] {
        &self.rows[..self.pool]
    }
}

fn key_of(subject: &Subject) -> (Option<&str>, Option<&'static Location<'static>>, Activity) {
    (subject.name.as_deref(), subject.site.filter(|_| subject.name.is_none()), subject.activity)
}

impl Row {
    /// The spans that overlap `range`, each with its kind and the length of the overlap.
    pub(super) fn during(&self, range: Range<u64>) -> impl Iterator<Item = (&Span, usize, u64)> {
        let first = self.spans.partition_point(|(span, _)| span.end() <= range.start);
        // Nothing overlaps an empty range, not even a span that runs across it.
        let rest = if range.is_empty() { &[] } else { &self.spans[first..] };
        let spans = rest.iter().take_while(move |(span, _)| span.start < range.end);
        spans.map(move |(span, kind)| {
            (span, *kind, span.end().min(range.end) - span.start.max(range.start))
        })
    }

    pub(super) fn active(&self, range: Range<u64>) -> u64 {
        self.during(range).map(|(_, _, overlap)| overlap).sum()
    }
}

/// The catch-up and the phases of a frame, each with when it ran.
pub(super) fn stages(frame: &FrameRecord) -> impl Iterator<Item = (Stage, Range<u64>)> {
    Stage::all().zip(frame.stages).scan(frame.start, |moment, (stage, took)| {
        let start = std::mem::replace(moment, *moment + took);
        Some((stage, start..*moment))
    })
}

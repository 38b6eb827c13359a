//! What the profiler keeps of one thread's work.
//!
//! A frame can hold a million polls, so brief polls that run back to back are summed by kind. Their
//! counts and times stay exact, and only their order within [`Track::LONGEST_RUN`] is lost.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::panic::Location;
use std::sync::Arc;

use crate::priority::Priority;

/// What a thread was doing for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Polling it.
    Poll,
    /// Running the closure of a [`Module::call`](crate::Module::call).
    Call,
    /// Running the closure of a [`spawn_blocking`](crate::spawn_blocking).
    Blocking,
    /// Helping with a [`parallel`](crate::parallel) call. The caller's share is part of its poll.
    Job,
    /// Resuming its routines from one await. That time is not counted in its poll.
    Routine,
}

/// Whose work a span is.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub(crate) name: Option<Cow<'static, str>>,
    /// `None` for a parallel call from outside any task.
    pub(crate) site: Option<&'static Location<'static>>,
    pub(crate) activity: Activity,
    pub(crate) ring: Priority,
    /// Whether a phase waited for it.
    pub(crate) is_step: bool,
}

impl Subject {
    pub(crate) const HOST: Self = Self {
        name: None,
        site: None,
        activity: Activity::Job,
        ring: Priority::Normal,
        is_step: false,
    };

    #[inline]
    fn is(&self, other: &Self) -> bool {
        self.site.map(std::ptr::from_ref) == other.site.map(std::ptr::from_ref)
            && (self.activity, self.ring, self.is_step)
                == (other.activity, other.ring, other.is_step)
            && self.name == other.name
    }
}

/// A sum of durations in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sum {
    pub(crate) count: u64,
    pub(crate) total: u64,
    pub(crate) worst: u64,
}

impl Sum {
    #[inline]
    pub(crate) fn of(nanos: u64) -> Self {
        Self { count: 1, total: nanos, worst: nanos }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.worst = self.worst.max(other.worst);
    }
}

/// One poll, or several brief ones. Times are offsets on the executor's wall clock.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) subject: Subject,
    pub(crate) start: u64,
    pub(crate) polls: Sum,
    pub(crate) waits: Sum,
    /// The path of the task's group. A brief poll has none.
    pub(crate) group: Option<Arc<str>>,
}

impl Span {
    pub(crate) fn end(&self) -> u64 {
        self.start + self.polls.total
    }
}

/// Spans in order of time. A copy shares all but the newest, so it holds up the thread only briefly.
#[derive(Clone, Default)]
pub(crate) struct Track {
    full: VecDeque<Arc<Vec<Span>>>,
    /// It ends with the open run, whose spans all have the run's start until it is closed.
    newest: Vec<Span>,
    run_len: usize,
    run_start: u64,
    run_end: u64,
    /// Spans before this moment have been dropped.
    pub(crate) complete_from: u64,
}

impl Track {
    pub(super) const BRIEF: u64 = 10_000;
    const LONGEST_RUN: u64 = 250_000;
    const MOST_SUBJECTS_IN_RUN: usize = 16;
    const CHUNK: usize = 512;
    const MOST_CHUNKS: usize = 128;

    /// Adds a poll. What ended before `horizon` may be dropped.
    #[inline]
    pub(crate) fn add(
        &mut self,
        subject: &Subject,
        (start, end): (u64, u64),
        waits: Sum,
        group: Option<Arc<str>>,
        horizon: impl FnOnce() -> u64,
    ) {
        let polls = Sum::of(end - start);
        let is_brief = polls.total < Self::BRIEF;
        if !is_brief || start != self.run_end || end - self.run_start > Self::LONGEST_RUN {
            self.start_run(start, horizon());
        }
        self.run_end = end;
        let mut run = self.newest.iter_mut().rev().take(self.run_len);
        if let Some(span) = run.find(|span| span.subject.is(subject)) {
            span.polls.add(polls);
            return span.waits.add(waits);
        }
        let (subject, start) = (subject.clone(), self.run_start);
        self.newest.push(Span { subject, start, polls, waits, group });
        self.run_len += 1;
        if !is_brief || self.run_len == Self::MOST_SUBJECTS_IN_RUN {
            self.close_run();
        }
    }

    /// Adds the resumes of routines from one await, as if they had run back to back from `start`.
    /// Returns where that would have ended.
    #[cfg(feature = "routines")]
    pub(crate) fn add_routines(
        &mut self,
        task: &Subject,
        label: &'static str,
        start: u64,
        polls: Sum,
        horizon: u64,
    ) -> u64 {
        self.start_run(start, horizon);
        let subject = Subject { name: Some(label.into()), activity: Activity::Routine, ..*task };
        self.newest.push(Span { subject, start, polls, waits: Sum::default(), group: None });
        start + polls.total
    }

    #[inline(never)]
    fn start_run(&mut self, start: u64, horizon: u64) {
        self.close_run();
        self.run_start = start;
        if self.newest.len() + Self::MOST_SUBJECTS_IN_RUN > Self::CHUNK {
            self.seal(horizon);
        }
    }

    /// Lays the run's spans end to end. The next poll starts a new run.
    fn close_run(&mut self) {
        let (first, mut start) = (self.newest.len() - self.run_len, self.run_start);
        for span in &mut self.newest[first..] {
            span.start = start;
            start = span.end();
        }
        (self.run_len, self.run_end) = (0, u64::MAX);
    }

    fn seal(&mut self, horizon: u64) {
        let chunk = std::mem::replace(&mut self.newest, Vec::with_capacity(Self::CHUNK));
        self.full.push_back(Arc::new(chunk));
        while let Some(end) = self.full.front().and_then(|oldest| oldest.last()).map(Span::end)
            && (end <= horizon || self.full.len() >= Self::MOST_CHUNKS)
        {
            self.full.pop_front();
            self.complete_from = end;
        }
    }

    pub(crate) fn into_spans(mut self) -> Vec<Span> {
        self.close_run();
        self.full.iter().flat_map(|chunk| chunk.iter().cloned()).chain(self.newest).collect()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn named(name: &'static str) -> Subject {
        Subject { name: Some(name.into()), ..Subject::HOST }
    }

    fn spans_of(polls: &[(&'static str, u64, u64)]) -> Vec<(String, u64, u64, u64)> {
        let mut track = Track::default();
        for &(name, start, end) in polls {
            track.add(&named(name), (start, end), Sum::default(), None, || 0);
        }
        let describe = |span: Span| {
            let end = span.end();
            (span.subject.name.unwrap().into_owned(), span.start, end, span.polls.count)
        };
        track.into_spans().into_iter().map(describe).collect()
    }

    #[test]
    fn brief_polls_are_summed_by_kind_until_a_gap_or_a_long_poll() {
        let polls = [
            ("a", 10, 20),
            ("b", 20, 25),
            ("a", 25, 45),
            ("a", 50, 60),
            ("a", 60, 20_000),
            ("a", 20_000, 20_010),
        ];
        let expected = [
            ("a", 10, 40, 2),
            ("b", 40, 45, 1),
            ("a", 50, 60, 1),
            ("a", 60, 20_000, 1),
            ("a", 20_000, 20_010, 1),
        ];
        assert_eq!(spans_of(&polls), expected.map(|(name, a, b, n)| (name.to_owned(), a, b, n)));
    }

    #[test]
    fn a_track_is_bounded_and_knows_what_it_has_dropped() {
        let limit = Track::CHUNK * Track::MOST_CHUNKS;
        for (horizon, kept) in [(0, limit * 9 / 10..=limit), (u64::MAX, 1..=Track::CHUNK)] {
            let mut track = Track::default();
            for poll in 0..3 * limit as u64 {
                track.add(&named("a"), (2 * poll, 2 * poll + 1), Sum::default(), None, || horizon);
            }
            let (complete_from, spans) = (track.complete_from, track.into_spans());
            assert!(kept.contains(&spans.len()), "{} spans", spans.len());
            assert_eq!(spans[0].start, complete_from + 1);
        }
    }
}

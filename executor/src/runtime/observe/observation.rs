//! Showing polls to the profiler and to `tracing`.
//!
//! A loop asks [`is_observed`] once for a whole batch, and only then pays for an [`Observation`].

use std::sync::Arc;

use crate::priority::Priority;
use crate::runtime::group::Scope;
use crate::runtime::jobs::Job;
use crate::runtime::task::{Header, Place, TaskId, Traits};
use crate::runtime::{Core, ThreadContext};

use super::spans::{self, OpenSpan};
use super::track::Track;
use super::{Activity, Subject, Sum};

#[inline(always)]
pub(crate) fn is_observed(core: &Core) -> bool {
    core.recording.is_on() || spans::wants_polls()
}

/// Precedes the push of a task that has been spawned or woken.
#[inline(always)]
pub(crate) fn note_wake(core: &Core, task: &Header) {
    #[cold]
    fn note(core: &Core, task: TaskId) {
        core.recording.note_wake(task, core.wall.now());
    }

    if core.recording.is_on() {
        note(core, task.id());
    }
}

/// A poll, or some help with a job, that is in progress.
#[must_use]
pub(crate) struct Observation {
    /// The take and the start, if it is being recorded.
    began: Option<(u64, u64)>,
    woken_at: Option<u64>,
    span: OpenSpan,
    /// The task may be gone by the end of its poll.
    group: Option<Arc<Scope>>,
}

impl Observation {
    /// Of a task from a queue.
    pub(crate) fn of_queued(thread: &ThreadContext, task: &Header) -> Self {
        let recording = &thread.core.recording;
        let woken_at = recording.is_on().then(|| recording.take_wake(task.id())).flatten();
        Self::of_task(thread, task, woken_at)
    }

    /// Of a task that takes its step straight from a phase's batch.
    #[inline(always)]
    pub(crate) fn of_waiter(thread: &ThreadContext, task: &Header) -> Self {
        Self::of_task(thread, task, Some(thread.core.recording.phase_start()))
    }

    #[inline(always)]
    fn of_task(thread: &ThreadContext, task: &Header, woken_at: Option<u64>) -> Self {
        let activity = match task.traits().place() {
            Place::Blocking => Activity::Blocking,
            _ if task.traits().any(Traits::CALL) => Activity::Call,
            _ => Activity::Poll,
        };
        Self::begin(thread, Some(task), activity, thread.stepper.is_in_step(), woken_at)
    }

    pub(crate) fn of_job(thread: &ThreadContext, job: &Job<'_>) -> Self {
        let (task, lane) = (job.origin().task.map(|task| &**task), job.origin().lane);
        Self::begin(thread, task, Activity::Job, lane.is_step(), None)
    }

    #[inline(always)]
    fn begin(
        thread: &ThreadContext,
        task: Option<&Header>,
        activity: Activity,
        is_step: bool,
        woken_at: Option<u64>,
    ) -> Self {
        let (core, recorder) = (&thread.core, &thread.recorder);
        let subject: &mut Subject = &mut recorder.subject.borrow_mut();
        let name = task.and_then(Header::details).map_or(&None, |details| &details.name);
        if subject.name != *name {
            subject.name.clone_from(name);
        }
        subject.site = task.map(|task| task.site());
        subject.ring = task.map_or(Priority::Normal, |task| task.ring());
        (subject.activity, subject.is_step) = (activity, is_step);
        let began = core.recording.take().map(|take| match recorder.last_end.get() {
            Some(last_end) if last_end.0 == take => last_end,
            _ => (take, core.wall.now()),
        });
        #[cfg(feature = "routines")]
        if began.is_some() {
            recorder.routines.begin_poll();
        }
        let group = began.and(task).and_then(Header::group).cloned();
        Self { began, woken_at, span: spans::poll(core, subject), group }
    }

    /// `woken` is the task, if it was woken during the poll and is about to be queued again.
    #[inline(always)]
    pub(crate) fn end(self, thread: &ThreadContext, woken: Option<TaskId>) {
        let (core, recorder) = (&thread.core, &thread.recorder);
        self.span.exit(core);
        let Some((take, start)) = self.began else { return };
        let end = core.wall.now().max(start);
        recorder.last_end.set(Some((take, end)));
        let wait = self.woken_at.map(|woken_at| Sum::of(start.saturating_sub(woken_at)));
        let new_track = || core.recording.track_for(thread.seat.name(), thread.index());
        let (subject, horizon) = (recorder.subject.borrow(), || core.recording.horizon());
        let track = &recorder.track.get_or_init(new_track).track;
        let group = self.group.filter(|_| end - start >= Track::BRIEF);
        let path = group.and_then(|group| group.path()).map(Arc::from);
        #[cfg(feature = "routines")]
        let start = {
            let mut start = start;
            recorder.routines.end_poll(|label, resumes| {
                start = track.lock().add_routines(&subject, label, start, resumes, horizon());
            });
            start.min(end)
        };
        track.lock().add(&subject, (start, end), wait.unwrap_or_default(), path, horizon);
        if let Some(task) = woken {
            core.recording.note_wake(task, end);
        }
    }
}

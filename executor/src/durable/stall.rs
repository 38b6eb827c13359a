//! Saying why steps have not ended, when a freeze has run out of patience.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::error::listed;
use crate::profile::TaskState;
use crate::runtime::group::is_cancelled;
use crate::runtime::task::{TaskId, TaskRef};
use crate::runtime::threads::LifecycleState;

use super::{Jobs, SaveError};

/// What a look at every job has found.
#[derive(Default)]
pub(super) struct Stall {
    /// The jobs that are inside a step.
    pub(super) stalled: Vec<TaskRef>,
    /// By name: how many jobs wait for a frame between two steps, as they should.
    pub(super) resting_until_frame: HashMap<String, usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Cause {
    OwnFreeze,
    /// With the group's name, if it has one.
    PausedGroup(Option<String>),
    PausedExecutor,
    Frame {
        frames_pass: bool,
    },
    Running,
    Unknown {
        frames_pass: bool,
    },
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OwnFreeze => "awaits this freeze inside its own step",
            Self::PausedGroup(Some(path)) => return write!(f, "is in the paused group {path:?}"),
            Self::PausedGroup(None) => "is in a paused group",
            Self::PausedExecutor => "is paused with the executor",
            Self::Frame { frames_pass: true } => "waits for a frame",
            Self::Frame { frames_pass: false } => {
                "waits for a frame (none passes in `Executor::freeze`; return `Next::Frame`)"
            }
            Self::Running => "is still running",
            Self::Unknown { frames_pass: true } => {
                "is still waiting (a job that it awaits may be held back by the freeze)"
            }
            Self::Unknown { frames_pass: false } => {
                "is still waiting (no game time passes in `Executor::freeze`, and no other job steps)"
            }
        })
    }
}

impl Stall {
    /// `caller` is the task that awaits the freeze, if it is not the host's.
    pub(super) fn into_error(self, jobs: &Jobs, caller: Option<TaskId>) -> SaveError {
        let frames_pass = caller.is_some();
        // A dump tells tasks apart only by name, so the jobs of one name share what it says.
        let dump = jobs.0.executor.dump_tasks();
        let mut counts = HashMap::<_, usize>::new();
        for task in &dump.tasks {
            *counts.entry((task.name.as_deref(), task.state)).or_default() += 1;
        }
        let cause = |job: &TaskRef, name: &str| {
            let count = |state| counts.get(&(Some(name), state)).copied().unwrap_or(0);
            let resting = self.resting_until_frame.get(name).copied().unwrap_or(0);
            if Some(job.id()) == caller {
                Cause::OwnFreeze
            } else if count(TaskState::Paused) > 0
                && let Some(pause) = pause_over(jobs, job)
            {
                pause
            } else if count(TaskState::AwaitingFrame) > resting {
                Cause::Frame { frames_pass }
            } else if count(TaskState::Running) > 0 {
                Cause::Running
            } else {
                Cause::Unknown { frames_pass }
            }
        };
        let mut told = HashSet::new();
        let names = Vec::from_iter(self.stalled.iter().map(|job| job.label()));
        let causes = self.stalled.iter().zip(&names).map(|(job, name)| (name, cause(job, name)));
        let causes = causes.filter(|cause| told.insert(cause.clone()));
        let causes = Vec::from_iter(causes.map(|(name, cause)| format!("`{name}` {cause}")));
        let reason = listed(causes.iter());
        SaveError::Busy { jobs: names, reason }
    }
}

/// The nearest pause at or above the job's group.
fn pause_over(jobs: &Jobs, job: &TaskRef) -> Option<Cause> {
    let group = job.group().filter(|_| !is_cancelled(job));
    let mut above = std::iter::successors(group, |group| group.parent());
    let Some(paused) = above.find(|group| group.own_pace().paused) else {
        let is_paused = jobs.0.executor.state() == LifecycleState::Paused;
        return is_paused.then_some(Cause::PausedExecutor);
    };
    let names = jobs.0.groups.lock().token();
    Some(Cause::PausedGroup(paused.lock().path_in(&names).map(ToString::to_string)))
}

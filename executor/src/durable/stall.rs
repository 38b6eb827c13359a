//! Saying why steps have not ended, when a freeze has run out of patience.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::error::listed;
use crate::profile::TaskState;
use crate::runtime::threads::LifecycleState;

use super::census::{Census, ScopeEntry};
use super::{Jobs, SaveError};

/// A job that is inside a step.
pub(super) struct Stalled {
    pub(super) name: String,
    /// The index of its scope in the census, unless that has been cancelled.
    pub(super) scope: Option<usize>,
    /// Whether it is the task that awaits the freeze.
    pub(super) is_caller: bool,
}

/// What a look at every job has found.
#[derive(Default)]
pub(super) struct Stall {
    pub(super) stalled: Vec<Stalled>,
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
    pub(super) fn into_error(self, jobs: &Jobs, census: &Census, frames_pass: bool) -> SaveError {
        // A dump tells tasks apart only by name, so the jobs of one name share what it says.
        let dump = jobs.0.executor.dump_tasks();
        let mut counts = HashMap::<_, usize>::new();
        for task in &dump.tasks {
            *counts.entry((task.name.as_deref(), task.state)).or_default() += 1;
        }
        let cause = |job: &Stalled| {
            let count = |state| counts.get(&(Some(&*job.name), state)).copied().unwrap_or(0);
            let resting = self.resting_until_frame.get(&job.name).copied().unwrap_or(0);
            if job.is_caller {
                Cause::OwnFreeze
            } else if count(TaskState::Paused) > 0
                && let Some(pause) = pause_over(jobs, &census.scopes, job.scope)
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
        let causes = self.stalled.iter().map(|job| (&job.name, cause(job)));
        let causes = causes.filter(|cause| told.insert(cause.clone()));
        let causes = Vec::from_iter(causes.map(|(name, cause)| format!("`{name}` {cause}")));
        let reason = listed(causes.iter());
        SaveError::Busy { jobs: self.stalled.into_iter().map(|job| job.name).collect(), reason }
    }
}

/// The nearest pause at or above `scope`.
fn pause_over(jobs: &Jobs, scopes: &[ScopeEntry], scope: Option<usize>) -> Option<Cause> {
    let above = std::iter::successors(scope, |&scope| scopes[scope].parent);
    let Some(paused) = above.map(|scope| &scopes[scope]).find(|entry| entry.own_pace.paused) else {
        let is_paused = jobs.0.executor.state() == LifecycleState::Paused;
        return is_paused.then_some(Cause::PausedExecutor);
    };
    let named = jobs.0.groups.lock();
    Some(Cause::PausedGroup(named.path_at(paused.address()).map(ToString::to_string)))
}

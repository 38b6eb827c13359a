//! What a frame and a shutdown have to tell.

use std::fmt;
use std::time::Duration;

use crate::error::{Error, MissedDeadline, TaskPanic};
use crate::phase::Stage;
use crate::runtime::admission::Headroom;

/// What happened in a frame. It allocates only to list a panic or a missed deadline.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::new();
/// let report = exec.tick(&mut (), Duration::from_secs(3600)); // Back from a suspend.
/// assert_eq!(report.fixed_steps, 15);
/// assert_eq!(report.dropped_time, Duration::from_millis(3_599_750));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FrameReport {
    /// The frame's number. The first is 1.
    pub index: u64,
    /// The frame's length, as given to `tick`, or its real time as given to `begin_frame`.
    pub dt: Duration,
    /// How often [`Phase::Fixed`](crate::Phase::Fixed) ran.
    pub fixed_steps: u32,
    /// The part of `dt` beyond `max_delta`, which game time does not count.
    pub dropped_time: Duration,
    /// How long the catch-up and the phases took.
    pub phase_time: Duration,
    /// Under `run`: how long after its moment the frame started.
    pub lateness: Duration,
    /// The panics caught since the last report, also those of detached tasks. It lists at most
    /// 65,536.
    pub panics: Vec<TaskPanic>,
    /// How many more there were.
    pub unlisted_panics: usize,
    /// The tasks found to have missed their deadlines since the last report, the most overdue
    /// first. It lists at most 65,536.
    pub missed_deadlines: Vec<MissedDeadline>,
    /// How many more there were.
    pub unlisted_missed_deadlines: usize,
    /// How much of the frame period was left over, and the trend of that.
    pub headroom: Headroom,
    /// What ran too long.
    pub overruns: Overruns,
    /// In a [deterministic](crate::Builder::deterministic) run: a digest of the order of all polls
    /// so far.
    pub poll_order: Option<u64>,
    pub(crate) exact_time: bool,
}

impl FrameReport {
    pub(super) fn add(&mut self, mut next: Self) {
        self.index = next.index;
        self.dt += next.dt;
        self.exact_time = next.exact_time;
        self.poll_order = next.poll_order;
        self.fixed_steps = self.fixed_steps.saturating_add(next.fixed_steps);
        self.dropped_time += next.dropped_time;
        self.phase_time += next.phase_time;
        self.panics.append(&mut next.panics);
        self.unlisted_panics += next.unlisted_panics;
        self.missed_deadlines.append(&mut next.missed_deadlines);
        self.unlisted_missed_deadlines += next.unlisted_missed_deadlines;
        self.headroom = next.headroom;
        self.overruns.cut |= next.overruns.cut;
        self.overruns.cut_fast_forward |= next.overruns.cut_fast_forward;
        self.overruns.slow = self.overruns.slow.max(next.overruns.slow);
    }
}

/// One way in which a frame ran too long.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overrun {
    /// Tasks kept waking each other past the [limit](crate::Builder::chain_limit), so the phase
    /// stopped waiting for them. They run on as if they had yielded.
    ///
    /// It is also reported for a task whose waits kept ending at once, as those of
    /// [`every`](crate::every) do at an infinite time scale. That task goes on in the next frame.
    #[non_exhaustive]
    ChainCut {
        /// Where it was cut.
        stage: Stage,
    },
    /// The catch-up and the phases took longer than one frame period.
    #[non_exhaustive]
    SlowFrame {
        /// The slowest of them.
        stage: Stage,
        /// How long they all took.
        took: Duration,
    },
    /// A [fast-forward](crate::GroupHandle::fast_forward) reached the
    /// [limit](crate::Builder::chain_limit), as it does if the group holds an endless loop. The group
    /// goes on at its usual pace.
    FastForwardCut,
}

/// The [`Overrun`]s of a frame.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Overruns {
    /// A bit for each stage.
    cut: u8,
    cut_fast_forward: bool,
    slow: Option<(Duration, Stage)>,
}

impl Overruns {
    fn bit(stage: Stage) -> u8 {
        1 << stage.index()
    }

    pub(super) fn note_cut(&mut self, stage: Stage) {
        self.cut |= Self::bit(stage);
    }

    pub(super) fn note_fast_forward_cut(&mut self) {
        self.cut_fast_forward = true;
    }

    pub(super) fn note_slow(&mut self, stage: Stage, took: Duration) {
        self.slow = Some((took, stage));
    }

    /// Whether the frame had none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many the frame had.
    pub fn len(&self) -> usize {
        self.iter().count()
    }

    /// The cuts in the order of their stages, that of a fast-forward, and then the slow frame.
    pub fn iter(&self) -> impl Iterator<Item = Overrun> {
        Stage::all()
            .filter(|&stage| self.cut & Self::bit(stage) != 0)
            .map(|stage| Overrun::ChainCut { stage })
            .chain(self.cut_fast_forward.then_some(Overrun::FastForwardCut))
            .chain(self.slow.map(|(took, stage)| Overrun::SlowFrame { stage, took }))
    }
}

impl fmt::Debug for Overruns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// How a shutdown went. It comes from [`Executor::shutdown`](crate::Executor::shutdown).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// What still held a thread when the shutdown gave up on it: each task's name or spawn site,
    /// followed by `on module NAME` if it is a module's, or just a module's name if its state's
    /// destructor was running. Those threads end when they can.
    pub stuck: Vec<String>,
    /// The tasks, module calls and blocking closures that the shutdown dropped before they had begun.
    /// What the program had aborted or cancelled itself is not listed.
    pub unrun: Vec<Unrun>,
    /// The tasks whose destructors kept spawning more. The last of those were leaked and not dropped.
    pub endless: Vec<String>,
    /// Why the executor failed, if it did.
    pub failure: Option<Error>,
    /// The panics that no earlier report has listed, such as those in destructors.
    pub panics: Vec<TaskPanic>,
}

/// Work of one kind that was accepted, and that a shutdown dropped before it had begun.
///
/// ```
/// use framebeat::prelude::*;
///
/// let mut exec = Executor::<()>::builder().workers(0).build()?;
/// exec.new_task().name("autosave").spawn(async {});
/// let report = exec.shutdown(&mut (), Duration::ZERO);
/// assert_eq!((report.unrun[0].task.as_str(), report.unrun[0].count), ("autosave", 1));
/// # Ok::<(), framebeat::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unrun {
    /// Its name or else its spawn site, followed by `on module NAME` if it was for a module's thread.
    pub task: String,
    /// How many went by that.
    pub count: usize,
}

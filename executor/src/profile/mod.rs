//! Seeing where the time goes: the profiler, the dump of live tasks, and the watchdog.
//!
//! ```
//! use framebeat::prelude::*;
//!
//! let mut exec = Executor::<()>::builder().profile(true).build()?;
//! exec.new_task().name("guard").spawn(async {
//!     loop {
//!         next_frame().await;
//!     }
//! });
//! for _ in 0..10 {
//!     exec.tick(&mut (), Duration::from_millis(16));
//! }
//!
//! let profile = exec.handle().profile();
//! assert_eq!(profile.frames().len(), 10);
//! assert_eq!(profile.kind("guard").unwrap().polls.count, 11); // Its start, and once a frame.
//! println!("{profile}");
//! # Ok::<(), framebeat::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | record | [`Builder::profile`](crate::Builder::profile), [`Handle::set_profiling`] |
//! | read the figures | [`Handle::profile`] |
//! | write a page or a trace | `Profile::write_html` and `write_trace`, with the feature `profile-export` |
//! | list the live tasks | [`Handle::dump_tasks`] |
//! | catch a poll that blocks | [`Handle::watchdog`] |

mod analysis;
mod dump;
#[cfg(feature = "profile-export")]
mod export;
mod figures;
mod summary;
mod threads;
mod timeline;
mod watchdog;

use std::fmt;
use std::time::Duration;

use crate::task::Handle;

use timeline::Timeline;

pub use crate::runtime::observe::Activity;
pub use dump::{TaskDump, TaskInfo, TaskState, WaitInfo, WaitReason};
pub use figures::{
    Cause, Effect, FrameProfile, KindProfile, PhaseProfile, RingProfile, Tally, ThreadProfile,
    Usage,
};
pub use watchdog::{Stall, Watchdog};

impl Handle {
    /// Switches the profiler on or off, from any thread. Switching it on starts a new recording.
    /// Switching it off keeps the recording for [`Handle::profile`].
    pub fn set_profiling(&self, on: bool) {
        let core = self.core();
        core.recording.switch(on, core.wall.now());
    }

    /// Whether the profiler is on.
    pub fn is_profiling(&self) -> bool {
        self.core().recording.is_on()
    }

    /// What the profiler has recorded of the [recent frames](crate::Builder::profile_window). It is
    /// empty if the profiler has never been on. A poll that has not returned is not in it.
    ///
    /// The caller pays for the analysis, which can take many milliseconds. The executor's threads
    /// are held up for microseconds, so a background task is a good place to call it.
    pub fn profile(&self) -> Profile {
        let mut timeline = Timeline::of(self.core());
        let kinds = timeline.number_kinds();
        Profile {
            usage: analysis::usage(&timeline, timeline.window.clone()),
            kinds: analysis::kinds(&timeline, kinds),
            threads: analysis::threads(&timeline),
            rings: analysis::rings(&timeline),
            phases: analysis::phases(&timeline),
            frames: timeline.frames.iter().map(|frame| analysis::frame(&timeline, frame)).collect(),
            timeline,
        }
    }
}

/// Where the time went in a window of recent frames. It comes from [`Handle::profile`].
///
/// It displays as a few tables of text.
#[derive(Clone)]
pub struct Profile {
    timeline: Timeline,
    usage: Usage,
    kinds: Vec<KindProfile>,
    threads: Vec<ThreadProfile>,
    rings: Vec<RingProfile>,
    phases: Vec<PhaseProfile>,
    frames: Vec<FrameProfile>,
}

impl Profile {
    /// The length of the window.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.timeline.window.end - self.timeline.window.start)
    }

    /// The share of the window that the frame thread and the workers spent working, from 0 to 1.
    pub fn efficiency(&self) -> f64 {
        self.usage.efficiency()
    }

    /// Each kind of task that ran, from the one that took the most time down.
    pub fn kinds(&self) -> &[KindProfile] {
        &self.kinds
    }

    /// The kind with this label, leaving aside the help that its parallel calls got.
    pub fn kind(&self, label: &str) -> Option<&KindProfile> {
        self.kinds.iter().find(|kind| kind.label == label && kind.activity != Activity::Job)
    }

    /// The frame thread, the workers, and then the modules' and blocking threads that did anything.
    pub fn threads(&self) -> &[ThreadProfile] {
        &self.threads
    }

    /// The rings, most urgent first.
    pub fn rings(&self) -> &[RingProfile] {
        &self.rings
    }

    /// The catch-up, and then the phases in order.
    pub fn phases(&self) -> &[PhaseProfile] {
        &self.phases
    }

    /// The frames, oldest first.
    pub fn frames(&self) -> &[FrameProfile] {
        &self.frames
    }

    /// The frames, from the one that ended longest after it was due to start.
    pub fn worst_frames(&self) -> Vec<&FrameProfile> {
        let mut frames = Vec::from_iter(&self.frames);
        frames.sort_by_key(|frame| std::cmp::Reverse(frame.lateness + frame.phase_time));
        frames
    }

    /// How many frames took longer than the frame period, counting from when they were due.
    pub fn frames_over_budget(&self) -> usize {
        let budget = Duration::from_nanos(self.timeline.budget);
        self.frames.iter().filter(|frame| frame.lateness + frame.phase_time > budget).count()
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("duration", &self.duration())
            .field("frames", &self.frames.len())
            .field("efficiency", &self.efficiency())
            .finish_non_exhaustive()
    }
}

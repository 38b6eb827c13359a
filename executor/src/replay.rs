//! Recording a [deterministic](crate::Builder::deterministic) run, and playing it again.
//!
//! A run is fixed by its seed, each frame's `dt` and what the host puts in. A [`Recording`] holds
//! those, with enough about each frame to tell when a replay goes another way.
//!
//! ```
//! use framebeat::prelude::*;
//! use framebeat::replay::Recording;
//!
//! struct Ship { thrust: u64, height: u64 }
//!
//! fn start(seed: u64) -> Result<(Executor<Ship>, Ship), Error> {
//!     let exec = Executor::<Ship>::builder().deterministic(seed).build()?;
//!     let ship = exec.world();
//!     exec.spawn_local(async move {
//!         loop {
//!             next_frame().await;
//!             ship.with(|ship| ship.height += ship.thrust);
//!         }
//!     });
//!     Ok((exec, Ship { thrust: 0, height: 0 }))
//! }
//!
//! let (mut exec, mut ship) = start(7)?;
//! let mut recording = Recording::new(7);
//! for thrust in [3, 0, 5] {
//!     ship.thrust = thrust;
//!     let report = exec.tick(&mut ship, Duration::from_millis(16));
//!     recording.push(thrust, &report, ship.height);
//! }
//!
//! let (mut exec, mut ship) = start(recording.seed())?;
//! recording.replay(&mut exec, &mut ship, |ship, &thrust| ship.thrust = thrust, |ship| ship.height)?;
//! assert_eq!(ship.height, 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::time::Duration;

use crate::executor::{Executor, FrameReport};

/// A run, with an input of type `I` for each frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recording<I> {
    pub(crate) seed: u64,
    pub(crate) frames: Vec<RecordedFrame<I>>,
}

/// One frame of a [`Recording`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedFrame<I> {
    pub(crate) index: u64,
    pub(crate) dt: Duration,
    pub(crate) input: I,
    pub(crate) poll_order: u64,
    pub(crate) checksum: u64,
    pub(crate) exact_time: bool,
}

/// The first frame in which a replay did not do what was recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the replay diverges at frame {frame}: {difference}")]
#[non_exhaustive]
pub struct Divergence {
    /// The number of the recorded frame.
    pub frame: u64,
    /// What was not the same.
    pub difference: Difference,
}

/// What a [`Divergence`] was noticed by. If several differ, it is `ExactTime`, or else the first of
/// these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Difference {
    /// The frame has another number or `dt`: the host played too many, too few, or others.
    #[error("the frame has another number or length")]
    Frame,
    /// Other tasks were polled, or in another order. Another seed or setting does that too.
    #[error("tasks were polled in another order")]
    PollOrder,
    /// The polls were the same, but the host's checksum is not.
    #[error("the world's checksum differs")]
    Checksum,
    /// One executor was built with [`exact_time`](crate::Builder::exact_time), and the other without.
    #[error("`exact_time` is not set as it was for the recording")]
    ExactTime,
}

impl<I> Recording<I> {
    /// An empty recording of an executor that was built with `deterministic(seed)`.
    pub fn new(seed: u64) -> Self {
        Self { seed, frames: Vec::new() }
    }

    /// The seed to build the replaying executor with.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// What to give to [`exact_time`](crate::Builder::exact_time) for the replaying executor. It is
    /// `false` while there are no frames.
    pub fn exact_time(&self) -> bool {
        self.frames.first().is_some_and(|frame| frame.exact_time)
    }

    /// The frames so far, for a host that replays them at its own pace.
    pub fn frames(&self) -> &[RecordedFrame<I>] {
        &self.frames
    }

    /// Adds the frame of `report`. `input` is all that the host put in before it, and `checksum`
    /// sums up the world after it; pass 0 to compare only the order of polls.
    ///
    /// # Panics
    ///
    /// If the executor is not deterministic.
    #[track_caller]
    pub fn push(&mut self, input: I, report: &FrameReport, checksum: u64) {
        let poll_order = report.poll_order.expect(
            "a frame of an ordinary executor cannot be recorded; \
             build the executor with `deterministic(seed)`",
        );
        let FrameReport { index, dt, exact_time, .. } = *report;
        self.frames.push(RecordedFrame { index, dt, input, poll_order, checksum, exact_time });
    }

    /// Ticks through every frame without sleeping. `exec` and `world` are set up as they were for
    /// the recording. A host that ran the [phases itself](Executor::begin_frame) does so again, with
    /// [`frames`](Self::frames).
    ///
    /// # Errors
    ///
    /// At the first frame that differs. `exec` and `world` are left as they are after that frame.
    ///
    /// # Panics
    ///
    /// Inside a task.
    #[track_caller]
    pub fn replay<W: 'static>(
        &self,
        exec: &mut Executor<W>,
        world: &mut W,
        mut put_in: impl FnMut(&mut W, &I),
        mut checksum: impl FnMut(&W) -> u64,
    ) -> Result<(), Divergence> {
        for frame in &self.frames {
            put_in(world, &frame.input);
            let report = exec.tick(world, frame.dt);
            frame.check(&report, checksum(world))?;
        }
        Ok(())
    }
}

impl<I> RecordedFrame<I> {
    /// What to give to `tick`.
    pub fn dt(&self) -> Duration {
        self.dt
    }

    /// What the host put in before the frame.
    pub fn input(&self) -> &I {
        &self.input
    }

    /// Compares the frame with its replay.
    ///
    /// # Errors
    ///
    /// If they differ.
    pub fn check(&self, report: &FrameReport, checksum: u64) -> Result<(), Divergence> {
        let difference = if report.exact_time != self.exact_time {
            Difference::ExactTime
        } else if (report.index, report.dt) != (self.index, self.dt) {
            Difference::Frame
        } else if report.poll_order != Some(self.poll_order) {
            Difference::PollOrder
        } else if checksum != self.checksum {
            Difference::Checksum
        } else {
            return Ok(());
        };
        Err(Divergence { frame: self.index, difference })
    }
}

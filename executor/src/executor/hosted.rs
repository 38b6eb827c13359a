//! Frames whose phases the host runs one by one.

use std::time::Duration;

use crate::error::Error;
use crate::phase::{Phase, Stage};
use crate::runtime::observe::spans;

use super::engine::Engine;
use super::frames::OpenFrame;
use super::{Executor, FrameReport};

impl<W: 'static> Executor<W> {
    /// Begins a frame whose phases the host runs itself, and returns how many fixed steps are due in it.
    ///
    /// Follow it with [`run_phase`](Self::run_phase) for each phase in order, and then with
    /// [`end_frame`](Self::end_frame). The host has the world between the calls, so its physics can run
    /// between two fixed steps. [`tick`](Self::tick) is this sequence.
    ///
    /// `game_dt` is what the game's clock gains, and is not clamped. `real_dt` drives the tasks that no
    /// pause touches, up to [`max_delta`](crate::Builder::max_delta). They differ if the host has a
    /// pause or a speed of its own.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfOrder`] if the last frame has not been ended. After shutdown, these three calls do
    /// nothing, in any order.
    ///
    /// # Panics
    ///
    /// Inside a task.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// struct Ball { speed: u32, height: u32 }
    ///
    /// let step = Duration::from_millis(10);
    /// let mut exec = Executor::<Ball>::builder().exact_time(true).fixed_step(step).build()?;
    /// let world = exec.world();
    /// exec.new_task().on_fixed_clock().spawn_local(async move {
    ///     world.until(|ball| ball.height >= 2).await;
    ///     world.with(|ball| ball.speed = 0);
    /// });
    ///
    /// let (mut ball, dt) = (Ball { speed: 1, height: 0 }, 5 * step);
    /// let steps = exec.begin_frame(&mut ball, dt, dt)?;
    /// exec.run_phase(&mut ball, Phase::Input)?;
    /// for _ in 0..steps {
    ///     exec.run_phase(&mut ball, Phase::Fixed)?;
    ///     ball.height += ball.speed; // The host's physics.
    /// }
    /// for phase in [Phase::Update, Phase::Late, Phase::Render] {
    ///     exec.run_phase(&mut ball, phase)?;
    /// }
    /// exec.end_frame(&mut ball)?;
    /// assert_eq!(ball.height, 2);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    #[track_caller]
    pub fn begin_frame(
        &mut self,
        world: &mut W,
        game_dt: Duration,
        real_dt: Duration,
    ) -> Result<u32, Error> {
        self.drive("begin_frame", world, |engine| {
            if !engine.admit(Call::Begin)? {
                return Ok(0);
            }
            let frame = engine.begin_frame(game_dt, real_dt, None);
            let due = u32::try_from(frame.steps_due).unwrap_or(u32::MAX);
            engine.hand_to_host(frame);
            Ok(due)
        })
    }

    /// Runs one phase of the frame that [`begin_frame`](Self::begin_frame) has begun. It first catches
    /// up on the tasks that the host has spawned or woken since its last call.
    ///
    /// [`Phase::Fixed`] may be run any number of times, so a host with an accumulator of its own can go
    /// by that. Each run is one [fixed step](crate::Handle::set_fixed_step).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfOrder`] if no frame has begun, or if it is another phase's turn.
    ///
    /// # Panics
    ///
    /// Inside a task.
    #[track_caller]
    pub fn run_phase(&mut self, world: &mut W, phase: Phase) -> Result<(), Error> {
        self.drive("run_phase", world, |engine| {
            if engine.admit(Call::Run(phase))?
                && let Some(mut frame) = engine.take_from_host()
            {
                engine.run_phase(&mut frame, phase);
                engine.hand_to_host(frame);
            }
            Ok(())
        })
    }

    /// Ends the frame that [`begin_frame`](Self::begin_frame) has begun, and gives yielded and background
    /// tasks that need this thread their [budget](crate::Builder::spare_budget).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfOrder`] unless the last call ran [`Phase::Render`].
    ///
    /// # Panics
    ///
    /// Inside a task.
    #[track_caller]
    pub fn end_frame(&mut self, world: &mut W) -> Result<FrameReport, Error> {
        self.drive("end_frame", world, |engine| {
            let report = if engine.admit(Call::End)? { engine.finish_hosted_frame() } else { None };
            Ok(report.unwrap_or_default())
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Begin,
    Run(Phase),
    End,
}

impl Call {
    fn name(self) -> String {
        match self {
            Self::Begin => "begin_frame".to_owned(),
            Self::Run(phase) => format!("run_phase({phase:?})"),
            Self::End => "end_frame".to_owned(),
        }
    }
}

impl Engine {
    fn next_calls(&self) -> &'static [Call] {
        match self.hosted.as_ref().map(|frame| frame.latest) {
            None => &[Call::Begin],
            Some(None) => &[Call::Run(Phase::Input)],
            Some(Some(Phase::Input | Phase::Fixed)) => {
                &[Call::Run(Phase::Fixed), Call::Run(Phase::Update)]
            }
            Some(Some(Phase::Update)) => &[Call::Run(Phase::Late)],
            Some(Some(Phase::Late)) => &[Call::Run(Phase::Render)],
            Some(Some(Phase::Render)) => &[Call::End],
        }
    }

    fn out_of_order(&self, call: String) -> Error {
        let names = self.next_calls().iter().map(|call| format!("`{}`", call.name()));
        Error::OutOfOrder { call, expected: Vec::from_iter(names).join(" or ") }
    }

    /// Returns whether the call has anything to do.
    fn admit(&self, call: Call) -> Result<bool, Error> {
        if self.shutdown.is_none() && !self.next_calls().contains(&call) {
            return Err(self.out_of_order(call.name()));
        }
        Ok(self.shutdown.is_none())
    }

    /// # Panics
    ///
    /// If the host is in the middle of a frame.
    #[track_caller]
    pub(super) fn refuse_in_frame(&self, what: &str) {
        if self.hosted.is_some() && self.shutdown.is_none() {
            panic!("{}", self.out_of_order(what.to_owned()));
        }
    }

    fn hand_to_host(&mut self, frame: OpenFrame) {
        let core = self.core();
        if frame.latest == Some(Phase::Fixed) && frame.goes_on() {
            // Tasks may run before the next phase, and must find that the step is complete.
            core.roster.amend(|beat| {
                frame.publish(beat);
                beat.round = None;
            });
        }
        core.queues.set_in_phases(false);
        self.hosted = Some(frame);
    }

    fn take_from_host(&mut self) -> Option<OpenFrame> {
        let (mut frame, thread) = (self.hosted.take()?, self.thread.context());
        if frame.goes_on() && thread.core.gate.is_closed() {
            frame.give_up();
        }
        if frame.goes_on() {
            let take_over = || self.phases.take_over_from_host(thread);
            frame.note(Stage::CatchUp, spans::stage(&thread.core, Stage::CatchUp, take_over));
        }
        Some(frame)
    }

    /// Runs what is left of the host's frame, if it is in one.
    pub(super) fn finish_hosted_frame(&mut self) -> Option<FrameReport> {
        let mut frame = self.take_from_host()?;
        for phase in [Phase::Input, Phase::Update, Phase::Late, Phase::Render] {
            if Some(phase) > frame.latest {
                self.run_phase(&mut frame, phase);
            }
        }
        Some(self.end_frame(frame, false))
    }
}

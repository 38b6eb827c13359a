//! One frame: its beginning, its phases and its end. A tick is these in a row.

use std::sync::Arc;
use std::time::Duration;

use crate::phase::{Phase, Stage};
use crate::platform::nanos;
use crate::runtime::group::{Scope, Source};
use crate::runtime::observe::{FrameRecord, spans};
use crate::runtime::phase::Beat;
use crate::runtime::threads::{self, Outcome};

use super::FrameReport;
use super::deterministic;
use super::engine::Engine;
use super::pacer::FrameStart;

/// A frame that is longer than this, and than twice the one before, follows a stall.
const STALL: Duration = Duration::from_millis(100);

const GAME: usize = Source::Game as usize;
const STEADY: usize = Source::Steady as usize;

/// A frame that has begun, and what is known of it so far.
#[derive(Default)]
pub(super) struct OpenFrame {
    pub(super) report: FrameReport,
    /// The phase that ran last.
    pub(super) latest: Option<Phase>,
    /// The beat as the next phase will publish it, but for the counts of phases.
    pub(super) time: Beat,
    pub(super) steps_due: u64,
    steps_run: u64,
    /// When it began, or `None` if it is no frame at all, because the executor takes no more.
    start: Option<u64>,
    /// A phase has not ended in time, and no other may begin.
    is_given_up: bool,
    is_paused: bool,
    /// Whether the executor's pause lets it through, and the groups whose pauses do.
    is_stepped: bool,
    stepped_groups: Vec<Arc<Scope>>,
    slowest: (Duration, Stage),
    /// As in a `FrameRecord`.
    stages: [u64; Stage::COUNT],
}

impl OpenFrame {
    pub(super) fn goes_on(&self) -> bool {
        self.start.is_some() && !self.is_given_up
    }

    pub(super) fn give_up(&mut self) {
        self.is_given_up = true;
    }

    /// Returns whether anything waited for the stage.
    pub(super) fn note(&mut self, stage: Stage, outcome: Outcome) -> bool {
        if outcome.was_cut {
            self.report.overruns.note_cut(stage);
        }
        self.report.phase_time += outcome.took;
        self.stages[stage.index()] += nanos(outcome.took);
        self.slowest = self.slowest.max((outcome.took, stage));
        self.is_given_up |= outcome.was_abandoned;
        outcome.had_waiters
    }

    /// Copies the frame's time to the beat.
    pub(super) fn publish(&self, beat: &mut Beat) {
        *beat = Beat { begun: beat.begun, phase: beat.phase, round: beat.round, ..self.time };
    }

    /// Follows a change to the accumulator that the fixed steps go by.
    fn update_alpha(&mut self) {
        let Beat { clocks, accumulators, .. } = &mut self.time;
        if !self.is_paused {
            accumulators[GAME] = accumulators[STEADY];
            let alpha = accumulators[GAME].alpha(clocks[GAME].step);
            clocks.iter_mut().for_each(|clock| clock.alpha = alpha);
        }
    }
}

impl Engine {
    /// Runs a frame. `paced` is given under `run`, where the gap takes the place of the budget.
    pub(super) fn tick(&mut self, dt: Duration, paced: Option<&FrameStart>) -> FrameReport {
        // Only a shutdown ticks while the host is in a frame.
        let unfinished = self.finish_hosted_frame();
        let core = self.core().clone();
        let index = self.thread.context().with_beat(Beat::frame) + 1;
        let span = (!core.gate.is_closed()).then(|| spans::frame(&core, index));

        let mut frame = self.begin_frame(dt.min(self.timing.max_delta), dt, paced);
        self.run_phase(&mut frame, Phase::Input);
        self.run_due_steps(&mut frame);
        for phase in [Phase::Update, Phase::Late, Phase::Render] {
            self.run_phase(&mut frame, phase);
        }
        span.into_iter().for_each(|span| span.exit(&core));
        let mut report = self.end_frame(frame, paced.is_some());
        report.panics.extend(unfinished.into_iter().flat_map(|report| report.panics));
        report
    }

    /// Catches up, and works out the frame's time. Tasks see that from `Input` on.
    pub(super) fn begin_frame(
        &mut self,
        game_dt: Duration,
        real_dt: Duration,
        paced: Option<&FrameStart>,
    ) -> OpenFrame {
        let thread = self.thread.context().clone();
        let (core, mut frame) = (&thread.core, OpenFrame::default());
        frame.report.dt = real_dt;
        frame.report.exact_time = core.settings.exact_time;
        frame.report.lateness = paced.map_or(Duration::ZERO, |start| start.lateness);
        threads::start(core);
        if core.gate.is_closed() {
            return frame;
        }
        self.update_frame_rate();
        let next_due = paced.map(|start| (start.next_due, self.timing.period()));
        frame.start = Some(self.phases.begin_frame(core, next_due));
        frame.is_stepped = threads::begin_stepped_frame(core);
        frame.stepped_groups = threads::begin_stepping_groups(core);
        deterministic::pass_time(core, real_dt);
        let outcome = spans::stage(core, Stage::CatchUp, || self.phases.catch_up(&thread));
        frame.note(Stage::CatchUp, outcome);
        if frame.goes_on() {
            self.advance_time(&mut frame, nanos(game_dt), real_dt);
        }
        frame
    }

    fn advance_time(&mut self, frame: &mut OpenFrame, game_dt: u64, real_dt: Duration) {
        let thread = self.thread.context();
        let core = &thread.core;
        core.requests.begin_frame();
        self.timing.fixed_step = core.requests.take_fixed_step().unwrap_or(self.timing.fixed_step);
        let (step, steady_dt) = (nanos(self.timing.fixed_step), real_dt.min(self.timing.max_delta));
        frame.report.dropped_time = real_dt - steady_dt;
        frame.is_paused = core.gate.is_paused();

        let mut time = thread.with_beat(|beat| *beat);
        if step != time.clocks[GAME].step {
            core.groups.set_fixed_step(step);
            // What is left of one long step must not turn into countless short ones.
            time.accumulators.iter_mut().for_each(|accumulator| accumulator.fit(step));
        }
        time.was_clamped = steady_dt < real_dt;
        let usual = if time.frame() == 0 { self.timing.period() } else { time.real_dt };
        let is_stall =
            real_dt > STALL && real_dt / 2 > usual && (time.frame() > 0 || time.was_clamped);
        time.stall =
            if is_stall { (1.0 - usual.div_duration_f32(steady_dt)).max(0.0) } else { 0.0 };
        (time.frame_start, time.real_dt) = (Some(core.wall.shown()), real_dt);
        time.clocks[STEADY].begin_frame(Some(nanos(steady_dt)));
        time.clocks[GAME].begin_frame((!frame.is_paused).then_some(game_dt));
        time.clocks.iter_mut().for_each(|clock| clock.step = step);
        if core.settings.exact_time && !frame.is_paused {
            // The game goes on from the very point between two steps at which it was paused.
            time.accumulators[STEADY] = time.accumulators[GAME];
        }
        frame.steps_due = time.accumulators[STEADY].add(game_dt, step, core.settings.exact_time);
        frame.time = time;
        frame.update_alpha();
    }

    /// Runs any phase but `Fixed`, or one step of that.
    pub(super) fn run_phase(&mut self, frame: &mut OpenFrame, phase: Phase) {
        match phase {
            Phase::Fixed => {
                self.run_steps(frame, 1);
                return;
            }
            Phase::Update if frame.goes_on() && frame.steps_run != frame.steps_due => {
                let step = frame.time.clocks[STEADY].step;
                frame.time.accumulators[STEADY].correct(frame.steps_due, frame.steps_run, step);
                frame.update_alpha();
            }
            _ => {}
        }
        self.run_with_rounds(frame, phase, 0);
    }

    fn run_due_steps(&mut self, frame: &mut OpenFrame) {
        let mut count = 1;
        while frame.goes_on() && frame.steps_run < frame.steps_due {
            let had_waiters = self.run_steps(frame, count.min(frame.steps_due - frame.steps_run));
            // After a step that nothing waited for, the next stands for all up to the first timer.
            count = if had_waiters {
                1
            } else {
                let idle = self.core().groups.agenda().time_to_fixed_timer();
                idle.map_or(u64::MAX, |idle| (idle / frame.time.clocks[STEADY].step).max(1))
            };
        }
    }

    /// Runs `Fixed` once, for the last of `count` steps. Returns whether anything waited for it.
    fn run_steps(&mut self, frame: &mut OpenFrame, count: u64) -> bool {
        frame.steps_run += count;
        frame.time.clocks[STEADY].begin_steps(count);
        frame.time.clocks[GAME].begin_steps(if self.core().gate.is_paused() { 0 } else { count });
        self.run_with_rounds(frame, Phase::Fixed, count - 1)
    }

    /// Gives the tasks that need this thread their budget, unless a gap follows, and reports.
    pub(super) fn end_frame(&mut self, mut frame: OpenFrame, has_gap: bool) -> FrameReport {
        let thread = self.thread.context().clone();
        let (core, mut report) = (&thread.core, std::mem::take(&mut frame.report));
        report.index = thread.with_beat(Beat::frame);
        if let Some(start) = frame.start {
            self.phases.end(&thread);
            threads::end_stepping_groups(core, frame.stepped_groups);
            if frame.is_stepped {
                threads::end_stepped_frame(core);
            }
            let period = self.timing.period();
            if core.recording.is_on() {
                let (index, lateness) = (report.index, nanos(report.lateness));
                let record = FrameRecord { index, start, lateness, stages: frame.stages };
                core.recording.add_frame(record, nanos(period), self.timing.profile_window);
            }
            let busy = if thread.picker.is_seeded() { Duration::ZERO } else { report.phase_time };
            report.headroom =
                core.forecast.note_headroom(report.index, 1.0 - busy.div_duration_f32(period));
            if report.phase_time > period {
                report.overruns.note_slow(frame.slowest.1, report.phase_time);
            }
            report.fixed_steps = u32::try_from(frame.steps_run).unwrap_or(u32::MAX);
        }
        let budget = if has_gap { Duration::ZERO } else { self.timing.spare_budget };
        deterministic::spend(&thread, budget, 1);

        report.poll_order = thread.picker.poll_order();
        report.unlisted_panics = core.panics.take_into(&mut report.panics);
        report.unlisted_missed_deadlines = core.deadlines.take_missed(&mut report.missed_deadlines);
        if let Some(on_frame) = self.on_frame.as_mut().filter(|_| frame.start.is_some()) {
            on_frame(&report);
        }
        report
    }
}

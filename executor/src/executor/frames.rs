//! One tick: the catch-up, the phases, and what is left.

use std::time::Duration;

use crate::phase::{Phase, Stage};
use crate::platform::nanos;
use crate::runtime::group::Source;
use crate::runtime::observe::{FrameRecord, spans};
use crate::runtime::phase::Beat;
use crate::runtime::threads::{self, Outcome};

use super::deterministic;
use super::engine::Engine;
use super::pacer::FrameStart;
use super::{FrameReport, Overruns};

/// Times the stages of a frame, and notes what went wrong in them.
#[derive(Default)]
struct Stopwatch {
    total: Duration,
    slowest: (Duration, Stage),
    overruns: Overruns,
    /// As in a `FrameRecord`.
    stages: [u64; Stage::COUNT],
}

impl Stopwatch {
    /// Returns whether anything waited for the stage, or `None` if the frame must be given up.
    fn note(&mut self, stage: Stage, outcome: Outcome) -> Option<bool> {
        if outcome.was_cut {
            self.overruns.note_cut(stage);
        }
        self.total += outcome.took;
        self.stages[stage.index()] += nanos(outcome.took);
        self.slowest = self.slowest.max((outcome.took, stage));
        (!outcome.was_abandoned).then_some(outcome.had_waiters)
    }
}

impl Engine {
    /// Runs a frame. `paced` is given under `run`, where the gap takes the place of the budget.
    pub(super) fn tick(&mut self, dt: Duration, paced: Option<&FrameStart>) -> FrameReport {
        let mut report = FrameReport {
            dt,
            lateness: paced.map_or(Duration::ZERO, |start| start.lateness),
            ..Default::default()
        };
        let thread = self.thread.context().clone();
        let core = &thread.core;
        threads::start(core);

        let mut watch = Stopwatch::default();
        let has_frame = !core.gate.is_closed();
        if has_frame {
            let period = self.timing.period();
            let start = self.phases.begin_frame(core, paced.map(|start| (start.next_due, period)));
            deterministic::pass_time(core, dt);
            let index = thread.with_beat(Beat::frame) + 1;
            let span = spans::frame(core, index);
            self.run_phases(dt, &mut watch, &mut report);
            self.phases.end(&thread);
            span.exit(core);
            if core.recording.is_on() {
                let (lateness, stages) = (nanos(report.lateness), watch.stages);
                let frame = FrameRecord { index, start, lateness, stages };
                core.recording.add_frame(frame, nanos(period), self.timing.profile_window);
            }
            report.phase_time = watch.total;
            let busy = if thread.picker.is_seeded() { Duration::ZERO } else { watch.total };
            report.headroom = core
                .forecast
                .note_headroom(thread.with_beat(Beat::frame), 1.0 - busy.div_duration_f32(period));
            if report.phase_time > period {
                watch.overruns.note_slow(watch.slowest.1, report.phase_time);
            }
        }
        let budget = if paced.is_some() { Duration::ZERO } else { self.timing.spare_budget };
        deterministic::spend(&thread, budget, 1);

        report.index = thread.with_beat(Beat::frame);
        report.poll_order = thread.picker.poll_order();
        report.overruns = watch.overruns;
        report.unlisted_panics = core.panics.take_into(&mut report.panics);
        report.unlisted_missed_deadlines = core.deadlines.take_missed(&mut report.missed_deadlines);
        if let Some(on_frame) = self.on_frame.as_mut().filter(|_| has_frame) {
            on_frame(&report);
        }
        report
    }

    fn run_phases(
        &mut self,
        real_dt: Duration,
        watch: &mut Stopwatch,
        report: &mut FrameReport,
    ) -> Option<()> {
        let (thread, phases) = (&**self.thread.context(), &mut self.phases);
        let core = &thread.core;
        watch
            .note(Stage::CatchUp, spans::stage(core, Stage::CatchUp, || phases.catch_up(thread)))?;

        let dt = nanos(real_dt.min(self.timing.max_delta));
        let fixed_dt = nanos(self.timing.fixed_step);
        let unstepped = self.unstepped.saturating_add(dt);
        let fixed_steps = unstepped / fixed_dt;
        self.unstepped = unstepped % fixed_dt;
        let alpha = ((self.unstepped as f64 / fixed_dt as f64) as f32).min(1.0_f32.next_down());
        report.dropped_time = real_dt - Duration::from_nanos(dt);
        report.fixed_steps = u32::try_from(fixed_steps).unwrap_or(u32::MAX);

        let mut clocks = thread.with_beat(|beat| beat.clocks);
        clocks[Source::Steady as usize].advance(dt);
        if !core.gate.is_paused() {
            clocks[Source::Game as usize].advance(dt);
        }
        core.groups.agenda().set_now(clocks);
        let mut run = |phase, advance: &dyn Fn(&mut Beat)| {
            let stage = Stage::Phase(phase);
            watch.note(stage, spans::stage(core, stage, || phases.run(thread, phase, advance)))
        };

        run(Phase::Input, &|beat| *beat = Beat { clocks, dt, fixed_dt, real_dt, alpha, ..*beat })?;
        let mut left = fixed_steps;
        while left > 0 {
            // After a step that nothing waited for, the next stands for all that are left.
            let had_waiters = run(Phase::Fixed, &|_| {})?;
            left -= 1;
            if !had_waiters && left > 0 {
                run(Phase::Fixed, &|beat| beat.begun[Phase::Fixed as usize] += left - 1)?;
                break;
            }
        }
        run(Phase::Update, &|_| {})?;
        run(Phase::Late, &|_| {})?;
        run(Phase::Render, &|_| {}).map(drop)
    }
}

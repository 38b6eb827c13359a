//! One run of a phase, with the rounds that follow it for groups that run fast or are fast-forwarded.

use std::sync::Arc;

use crate::phase::{Phase, Stage};
use crate::platform::nanos;
use crate::runtime::group::{Round, Scope};
use crate::runtime::observe::spans;
use crate::runtime::threads;

use super::engine::Engine;
use super::frames::OpenFrame;

/// How many steps a fast-forward may take, for each round that `chain_limit` allows it.
const STEPS_PER_ROUND: usize = 16;

impl Engine {
    /// Runs `phase`, after `skipped` occurrences of it that nothing waited for. Returns whether
    /// anything waited for this one.
    pub(super) fn run_with_rounds(
        &mut self,
        frame: &mut OpenFrame,
        phase: Phase,
        skipped: u64,
    ) -> bool {
        frame.latest = Some(phase);
        if !frame.goes_on() {
            return false;
        }
        let thread = self.thread.context().clone();
        let (core, stage) = (&thread.core, Stage::Phase(phase));
        spans::stage(core, stage, || {
            let mut to_skip = Vec::new();
            if matches!(phase, Phase::Fixed | Phase::Update) {
                to_skip = threads::begin_fast_forwards(core, phase == Phase::Fixed);
            }
            if phase <= Phase::Update {
                core.groups.agenda().set_now(frame.time.clocks);
            }
            let outcome = self.phases.run(&thread, phase, |beat| {
                frame.publish(beat);
                beat.begun[phase as usize] += skipped;
            });
            let had_waiters = frame.note(stage, outcome);
            if phase == Phase::Fixed {
                self.run_substeps(frame, had_waiters);
            }
            if !to_skip.is_empty() {
                self.fast_forward(frame, phase, &to_skip);
            }
            had_waiters || !to_skip.is_empty()
        })
    }

    /// Returns whether anything waited for the round.
    fn run_round(&mut self, frame: &mut OpenFrame, phase: Phase, round: Round) -> bool {
        let outcome = self
            .phases
            .run_round(self.thread.context(), (phase, round), |beat| frame.publish(beat));
        frame.note(Stage::Phase(phase), outcome)
    }

    /// Completes a fixed step. It ends because no clock takes more than so many substeps.
    fn run_substeps(&mut self, frame: &mut OpenFrame, mut had_waiters: bool) {
        let thread = self.thread.context().clone();
        let (agenda, is_exact) = (thread.core.groups.agenda(), thread.core.settings.exact_time);
        let set_substep = |frame: &mut OpenFrame, substep| {
            frame.time.clocks.iter_mut().for_each(|clock| clock.substep = substep);
            agenda.set_now(frame.time.clocks);
        };
        let mut substep = 1;
        while is_exact
            && frame.goes_on()
            && (agenda.has_substep_waiters()
                || (had_waiters || self.phases.release().due_timers().has_more_in_step())
                    && agenda.time_to_fixed_timer() == Some(0))
        {
            substep += 1;
            set_substep(frame, Some(substep));
            had_waiters = self.run_round(frame, Phase::Fixed, Round::Substep);
        }
        set_substep(frame, None);
    }

    fn fast_forward(&mut self, frame: &mut OpenFrame, phase: Phase, groups: &[Arc<Scope>]) {
        let core = self.core().clone();
        let period = nanos(self.timing.period().min(self.timing.max_delta));
        let (limit, fired_before) =
            (core.settings.chain_limit, self.phases.release().timers_fired());
        let (mut rounds, mut has_looked_again) = (0, false);
        while frame.goes_on() && !core.gate.is_paused() {
            let release = self.phases.release();
            let steps = release.timers_fired().wrapping_sub(fired_before);
            let span = core.groups.span_to_skip(groups, period);
            if span.is_some() && (rounds >= limit || steps / STEPS_PER_ROUND > limit) {
                frame.report.overruns.note_fast_forward_cut();
                break;
            }
            // The last effect may have made a condition true, so those that watch one look again.
            if std::mem::replace(&mut has_looked_again, span.is_none()) && span.is_none() {
                break;
            }
            core.groups.skip_ahead(groups, span.unwrap_or(0), release.due_timers());
            self.run_round(frame, phase, Round::Skip);
            rounds += 1;
        }
        threads::end_fast_forwards(&core, groups);
        // The waiters that are left find that nothing is skipped now, and wait for their phase itself.
        if frame.goes_on() {
            self.run_round(frame, phase, Round::Skip);
        }
    }
}

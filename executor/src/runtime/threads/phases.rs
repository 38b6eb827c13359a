//! Running a phase on the frame thread: releasing its waiters, and waiting for its steps.

use std::time::Duration;

use crate::phase::Phase;
use crate::platform::Instant;
use crate::runtime::admission::Planner;
use crate::runtime::group::Round;
use crate::runtime::phase::{Beat, Release};
use crate::runtime::queue::{Reach, promote_owed};
use crate::runtime::spare_room::FRAMES_BETWEEN_TRIMS;
use crate::runtime::{Core, ThreadContext};

use super::dispatch::{run_next, settle};
use super::frame_thread::wait_for_work;

/// How soon the frame thread looks again for an owed task, which it misses if it looks while the
/// task is on its way between two queues.
const OWED_RECHECK: Duration = Duration::from_micros(200);

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) had_waiters: bool,
    /// The phase did not end by [`Phases::give_up_at`], and no other may begin.
    pub(crate) was_abandoned: bool,
    /// A chain of wakes, or a loop of waits, reached its limit.
    pub(crate) was_cut: bool,
    pub(crate) took: Duration,
}

/// What the frame thread keeps from one phase to the next.
#[derive(Default)]
pub(crate) struct Phases {
    give_up_at: Option<Instant>,
    planner: Planner,
    release: Release,
}

impl Phases {
    /// The end of a shutdown's grace period, which a stuck step must not outlast.
    pub(crate) fn give_up_at(&self) -> Option<Instant> {
        self.give_up_at
    }

    pub(crate) fn set_give_up_at(&mut self, moment: Option<Instant>) {
        self.give_up_at = moment;
    }

    /// Precedes the catch-up of a frame, and returns when the frame began. Under `run`, `next_due` is
    /// when the next one starts, with the period.
    pub(crate) fn begin_frame(
        &mut self,
        core: &Core,
        next_due: Option<(Instant, Duration)>,
    ) -> u64 {
        self.planner.begin_frame(core, next_due);
        self.planner.stage_start()
    }

    /// Steps what the frame thread has spawned, and the local tasks that have been woken.
    pub(crate) fn catch_up(&mut self, thread: &ThreadContext) -> Outcome {
        begin_catch_up(thread);
        self.finish_stage(thread, None, 0)
    }

    /// As [`Self::catch_up`], when the host has had the thread in the middle of a frame. The host may
    /// have caused steps, and no phase may begin until they have ended.
    pub(crate) fn take_over_from_host(&mut self, thread: &ThreadContext) -> Outcome {
        let (core, start) = (&thread.core, thread.core.wall.now());
        begin_catch_up(thread);
        let has_ended = help_until_end(thread, self.give_up_at);
        self.planner.restart_stage(core);
        let took = Duration::from_nanos(self.planner.stage_start() - start);
        Outcome {
            had_waiters: false,
            was_abandoned: !has_ended,
            was_cut: has_ended && was_cut(core),
            took,
        }
    }

    /// Goes on with `phase`, which has just run, for one round.
    pub(crate) fn run_round(
        &mut self,
        thread: &ThreadContext,
        (phase, round): (Phase, Round),
        advance: impl FnOnce(&mut Beat),
    ) -> Outcome {
        let released = self.release.begin_round(thread, round, advance);
        let outcome = self.finish_stage(thread, Some(phase), released.unwrap_or(0));
        Outcome { had_waiters: released.is_some(), ..outcome }
    }

    pub(crate) fn release(&mut self) -> &mut Release {
        &mut self.release
    }

    /// Runs `phase`. `advance` makes any other change to the beat that goes with it.
    pub(crate) fn run(
        &mut self,
        thread: &ThreadContext,
        phase: Phase,
        advance: impl FnOnce(&mut Beat),
    ) -> Outcome {
        thread.core.recording.begin_phase(self.planner.stage_start());
        let released = self.release.begin_phase(thread, phase, advance);
        let outcome = self.finish_stage(thread, Some(phase), released.unwrap_or(0));
        Outcome { had_waiters: released.is_some(), ..outcome }
    }

    /// Follows the last phase, or a catch-up that no phase follows.
    pub(crate) fn end(&mut self, thread: &ThreadContext) {
        let core = &thread.core;
        core.roster.end_phases();
        core.queues.batches().keep_margin();
        core.queues.set_in_phases(false);
        if thread.with_beat(Beat::frame) % FRAMES_BETWEEN_TRIMS == FRAMES_BETWEEN_TRIMS - 1 {
            self.release.trim();
            core.queues.trim();
            core.modules.mailboxes().iter().for_each(|mailbox| mailbox.trim());
            core.groups.agenda().trim();
            core.timers.trim();
        }
    }

    fn finish_stage(
        &mut self,
        thread: &ThreadContext,
        phase: Option<Phase>,
        released: usize,
    ) -> Outcome {
        let (core, mut has_ended) = (&thread.core, false);
        let took = self.planner.time_stage(core, phase, released, || {
            has_ended = help_until_end(thread, self.give_up_at);
            thread.stepper.take_shared_count()
        });
        let was_cut = has_ended && was_cut(core);
        Outcome { had_waiters: false, was_abandoned: !has_ended, was_cut, took }
    }
}

fn begin_catch_up(thread: &ThreadContext) {
    let core = &thread.core;
    thread.picker.set_reach(Reach::STEPS);
    core.steps.reset_chains();
    core.queues.set_in_phases(true);
    thread.stepper.enter(Some(core.steps.open()));
    core.queues.frame_mailbox().promote_woken(&thread.stepper);
    thread.stepper.leave();
}

fn was_cut(core: &Core) -> bool {
    core.steps.reset_chains() | core.roster.take_cut()
}

/// Helps with steps until none is left, and returns `false` if it has given up before.
fn help_until_end(thread: &ThreadContext, give_up_at: Option<Instant>) -> bool {
    let steps = &thread.core.steps;
    loop {
        while run_next(thread) {
            thread.seat.answer();
        }
        settle(thread);
        if steps.is_zero() {
            return true;
        }
        if give_up_at.is_some_and(|deadline| Instant::now() >= deadline) {
            return false;
        }
        let is_owed = steps.is_any_owed();
        if is_owed {
            promote_owed(thread);
            settle(thread);
        }
        let deadline = is_owed.then(|| Instant::now() + OWED_RECHECK).or(give_up_at);
        wait_for_work(thread, deadline, || steps.is_zero());
    }
}

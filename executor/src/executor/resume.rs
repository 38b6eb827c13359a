//! What a thaw needs of the executor: to begin at a frame other than the first.

use std::sync::Arc;

use crate::platform::nanos;
use crate::runtime::Core;
use crate::runtime::group::Source;
use crate::runtime::phase::{Accumulator, Beat};

use super::Executor;
use super::engine::refuse_in_task;

impl<W: 'static> Executor<W> {
    /// The shared state, for `what`, which must not be called inside a task.
    #[track_caller]
    pub(crate) fn core_for_host(&self, what: &str) -> &Arc<Core> {
        refuse_in_task(what);
        self.engine.core()
    }

    /// Makes `beat` the latest frame, but for what this executor's settings decide. Nothing may be
    /// waiting for a frame or for game time.
    pub(crate) fn start_from(&mut self, mut beat: Beat, accumulators: Option<[Accumulator; 2]>) {
        let core = self.engine.core().clone();
        if let Some(step) = core.requests.take_fixed_step() {
            self.engine.timing.fixed_step = step;
        }
        let step = nanos(self.engine.timing.fixed_step);
        // Without a record of its own, the steady clock is the sum of the very `dt`s that fed it.
        let unstepped = (beat.clocks[Source::Steady as usize].reading.nanos % step).into();
        beat.accumulators = accumulators.unwrap_or([Accumulator { unstepped, trend: 0 }; 2]);
        let alpha = beat.accumulators[Source::Game as usize].alpha(step);
        for clock in &mut beat.clocks {
            (clock.step, clock.alpha, clock.is_exact) = (step, alpha, core.settings.exact_time);
        }
        core.groups.agenda().set_now(beat.clocks);
        core.roster.amend(|latest| *latest = beat);
    }

    /// Polls the new tasks of the frame rings, as a tick would before its frame.
    pub(crate) fn catch_up(&mut self) {
        self.engine.enter(|engine| {
            engine.phases.catch_up(&engine.thread.context());
            engine.phases.end(engine.thread.context());
        });
    }
}

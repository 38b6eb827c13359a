//! What a thaw needs of the executor: to begin at a frame other than the first.

use std::sync::Arc;

use crate::platform::nanos;
use crate::runtime::Core;
use crate::runtime::group::Source;
use crate::runtime::phase::Beat;

use super::Executor;
use super::engine::refuse_in_task;

impl<W: 'static> Executor<W> {
    /// The shared state, for `what`, which must not be called inside a task.
    #[track_caller]
    pub(crate) fn core_for_host(&self, what: &str) -> &Arc<Core> {
        refuse_in_task(what);
        self.engine.core()
    }

    /// Makes `beat` the latest frame, but for what this executor's fixed step decides. Nothing may be
    /// waiting for a frame or for game time.
    pub(crate) fn start_from(&mut self, beat: Beat) {
        let fixed_dt = nanos(self.engine.timing.fixed_step);
        // The steady clock is the sum of the very `dt`s that feed the fixed steps.
        self.engine.unstepped = beat.clocks[Source::Steady as usize].nanos % fixed_dt;
        let alpha = (self.engine.unstepped as f64 / fixed_dt as f64) as f32;
        let alpha = alpha.min(1.0_f32.next_down());

        let core = self.engine.core();
        core.groups.agenda().set_now(beat.clocks);
        core.roster.start_from(Beat { fixed_dt, alpha, ..beat });
    }

    /// Polls the new tasks of the frame rings, as a tick would before its frame.
    pub(crate) fn catch_up(&mut self) {
        self.engine.enter(|engine| {
            engine.phases.catch_up(&engine.thread.context());
            engine.phases.end(engine.thread.context());
        });
    }
}

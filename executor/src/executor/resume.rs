//! What a thaw needs of the executor: to begin at a frame other than the first.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::context::{Beat, Core, Source};
use crate::platform::nanos;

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
        core.agenda.set_now(beat.clocks);
        let mut roster = core.roster.lock();
        roster.beat = Beat { number: roster.beat.number + 1, fixed_dt, alpha, ..beat };
        core.notices.beat.store(roster.beat.number, Ordering::Release);
    }

    /// Polls the new tasks of the frame rings, as a tick would before its frame.
    pub(crate) fn catch_up(&mut self) {
        self.engine.enter(|engine| {
            engine.phases.catch_up(&engine.thread.0);
            engine.phases.end(&engine.thread.0.core);
        });
    }
}

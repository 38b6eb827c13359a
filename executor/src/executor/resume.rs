//! What a thaw needs of the executor: to begin at a frame other than the first.

use std::sync::Arc;

use crate::runtime::Core;
use crate::runtime::group::Source;
use crate::runtime::phase::Beat;

use super::Executor;
use super::engine::refuse_in_task;

impl<W: 'static> Executor<W> {
    /// The shared state, for `what`, which must not be called inside a task, or in the middle of a frame.
    #[track_caller]
    pub(crate) fn core_for_host(&self, what: &str) -> &Arc<Core> {
        refuse_in_task(what);
        self.engine.refuse_in_frame(what);
        self.engine.core()
    }

    /// Makes `beat` the latest frame. The next one takes this executor's own fixed step over. Nothing
    /// may be waiting for a frame or for game time.
    pub(crate) fn start_from(&mut self, mut beat: Beat) {
        let (core, game) = (self.engine.core(), beat.accumulators[Source::Game as usize]);
        for clock in &mut beat.clocks {
            (clock.alpha, clock.is_exact) = (game.alpha(clock.step), core.settings.exact_time);
        }
        core.groups.agenda().set_now(beat.clocks);
        core.roster.amend(|latest| *latest = beat);
    }

    /// Polls the new tasks of the frame rings, as a tick would before its frame.
    pub(crate) fn catch_up(&mut self) {
        self.engine.enter(|engine| {
            engine.phases.catch_up(engine.thread.context());
            engine.phases.end(engine.thread.context());
        });
    }
}

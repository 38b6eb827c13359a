//! The frame thread's side of admission: noting what each stage asks of the workers, and telling them
//! of the next demand.

use std::time::Duration;

use crate::phase::Phase;
use crate::platform::{Instant, nanos};
use crate::runtime::Core;

use super::forecast::{publish, wake_oversleepers};
use super::{Demand, Forecaster, Outlook, StageIndex};

/// In nanoseconds: steps that are all over sooner than a worker can wake gain nothing from one.
const WORTH_A_WORKER: u64 = 50_000;

#[derive(Default)]
pub(crate) struct Planner {
    forecaster: Forecaster,
    published: Outlook,
    /// When the current stage began.
    stage_start: u64,
}

impl Planner {
    /// When the last stage ended, and so the next begins.
    pub(crate) fn stage_start(&self) -> u64 {
        self.stage_start
    }

    /// Leaves the time since the last stage ended out of the next.
    pub(crate) fn restart_stage(&mut self, core: &Core) {
        self.stage_start = core.wall.now();
    }

    /// Precedes the catch-up of a frame. Under `run`, `next_due` is when the next one starts, with
    /// the period.
    pub(crate) fn begin_frame(&mut self, core: &Core, next_due: Option<(Instant, Duration)>) {
        self.stage_start = core.wall.now();
        let next_due = next_due.map(|(due, period)| (core.wall.offset(due), nanos(period)));
        self.forecaster.begin_frame(self.stage_start, next_due);
        self.look_ahead(core, StageIndex::CATCH_UP);
    }

    /// Times `finish`, which waits for the end of a phase or, with none, of the catch-up. The stage
    /// began by queueing `released` steps for any thread, and `finish` returns how many more it caused.
    pub(crate) fn time_stage(
        &mut self,
        core: &Core,
        phase: Option<Phase>,
        released: usize,
        finish: impl FnOnce() -> usize,
    ) -> Duration {
        let stage = phase.map_or(StageIndex::CATCH_UP, StageIndex::of);
        if released > 0 && !self.forecaster.lasts(stage) {
            self.look_ahead(core, stage.next());
        }
        let caused = finish();
        let (start, end) = (self.stage_start, core.wall.now());
        let demand = match caused {
            _ if core.board.take_want_of_helpers() => Demand::Throughout,
            _ if released + caused < 2 || end - start < WORTH_A_WORKER => Demand::None,
            0 | 1 => Demand::AtStart,
            _ => Demand::Throughout,
        };
        self.forecaster.note(stage, start, end, demand);
        self.stage_start = end;
        self.look_ahead(core, stage.next());
        Duration::from_nanos(end - start)
    }

    /// Tells the workers of the first demand in `stage` or after it.
    fn look_ahead(&mut self, core: &Core, stage: StageIndex) {
        let outlook = self.forecaster.outlook(self.stage_start, stage);
        if std::mem::replace(&mut self.published, outlook) != outlook {
            publish(core, outlook);
            wake_oversleepers(core, outlook);
        }
    }
}

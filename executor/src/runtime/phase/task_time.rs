//! The frame and the game time as one task sees them.

use std::sync::Arc;

use crate::phase::Phase;
use crate::runtime::Current;
use crate::runtime::group::{Clock, Mode, Rate, Reading, Source};

use super::Beat;

/// A frame in numbers. It has no niche, which lets the optimiser drop the fields that nobody reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FrameFacts {
    pub(crate) index: u64,
    pub(crate) dt: u64,
    pub(crate) elapsed: u64,
    pub(crate) fixed_index: u64,
    pub(crate) real_dt_seconds: u64,
    pub(crate) real_dt_nanos: u32,
    pub(crate) alpha: f32,
}

impl FrameFacts {
    /// On the executor's own game clock.
    pub(super) fn new(beat: &Beat, phase: Phase) -> Self {
        Self {
            index: beat.frame(),
            dt: if phase == Phase::Fixed { beat.fixed_dt } else { beat.dt },
            elapsed: beat.clocks[Source::Game as usize].nanos,
            fixed_index: beat.begun(Phase::Fixed),
            real_dt_seconds: beat.real_dt.as_secs(),
            real_dt_nanos: beat.real_dt.subsec_nanos(),
            alpha: beat.alpha,
        }
    }
}

/// The clock that the calling code goes by.
pub(crate) struct TaskClock {
    source: Source,
    rate: Rate,
}

impl TaskClock {
    pub(super) fn of_group(rate: Rate) -> Self {
        Self { source: Source::Game, rate }
    }

    #[inline(always)]
    pub(crate) fn of(current: Current<'_>) -> Self {
        let group = match current.task {
            Some(task) if task.traits().has_steady_clock() => {
                return Self { source: Source::Steady, rate: Rate::ROOT };
            }
            task => task.and_then(|task| task.group()),
        };
        let paced = group.map(|group| (group, group.mode()));
        let paced = paced.filter(|(_, mode)| mode.rate_number() != Mode::ROOT_RATE);
        Self::of_group(match (paced, current.thread) {
            (Some((group, mode)), Some(thread)) => thread.rates.rate_of(group, mode),
            (Some((group, _)), None) => group.rate(),
            (None, _) => Rate::ROOT,
        })
    }

    /// Where the calling code sets its timers.
    pub(crate) fn for_timers(current: Current<'_>) -> &Arc<Clock> {
        match current.task {
            Some(task) if task.traits().has_steady_clock() => current.core().groups.steady_clock(),
            task => task.and_then(|task| task.group()).unwrap_or(current.scope).clock(),
        }
    }

    #[inline(always)]
    pub(crate) fn facts(&self, beat: &Beat, phase: Phase) -> FrameFacts {
        let root = FrameFacts::new(beat, phase);
        FrameFacts { dt: self.rate.scaled(root.dt), elapsed: self.read(beat).nanos, ..root }
    }

    #[inline(always)]
    pub(crate) fn read(&self, beat: &Beat) -> Reading {
        self.rate.at(beat.clocks[self.source as usize])
    }
}

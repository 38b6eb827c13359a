//! The frame and the game time as one task sees them.

use std::sync::Arc;

use crate::phase::Phase;
use crate::runtime::Current;
use crate::runtime::group::{Axis, Clock, Mode, Rate, RootClock, Round, Scope, Source};
use crate::runtime::task::Traits;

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

/// The clock that the calling code goes by, as it was when this was made.
pub(crate) struct TaskClock {
    root: RootClock,
    /// `None` stands for the root's, and spares most tasks all arithmetic.
    rate: Option<Rate>,
    /// What the task's waits count: `Nanos` or `Fixed`.
    axis: Axis,
}

impl TaskClock {
    #[inline(always)]
    pub(super) fn of_group(beat: &Beat, rate: Option<Rate>) -> Self {
        Self { root: beat.clocks[Source::Game as usize], rate, axis: Axis::Nanos }
    }

    #[inline(always)]
    pub(crate) fn of(current: Current<'_>) -> Self {
        current.with_beat(|beat| Self::at(current, beat))
    }

    /// The beat is read before the rate. Outside a step frames can pass at any moment, and an earlier
    /// rate would make a later beat a time that the clock has never shown.
    #[inline(always)]
    pub(crate) fn at(current: Current<'_>, beat: &Beat) -> Self {
        let traits = current.task.map_or(Traits::NONE, |task| task.traits());
        let group = group_of(current);
        let is_fixed = traits.any(Traits::FIXED_CLOCK)
            || group.is_some_and(|(_, mode)| mode.is_on_fixed_clock());
        let axis = if is_fixed { Axis::Fixed } else { Axis::Nanos };
        let source = if traits.has_steady_clock() { Source::Steady } else { Source::Game };
        // A rate is large, and this way only a task that has one copies it.
        let mut clock = Self { root: beat.clocks[source as usize], rate: None, axis };
        if source == Source::Game
            && group.is_some_and(|(_, mode)| mode.rate_number() != Mode::ROOT_RATE)
        {
            clock.rate = rate_of(current, group);
        }
        clock
    }

    /// Where the calling code sets its timers.
    pub(crate) fn for_timers(current: Current<'_>) -> &Arc<Clock> {
        match current.task {
            Some(task) if task.traits().has_steady_clock() => current.core().groups.steady_clock(),
            task => task.and_then(|task| task.group()).unwrap_or(current.scope).clock(),
        }
    }

    #[inline]
    pub(crate) fn axis(&self) -> Axis {
        self.axis
    }

    fn rate(&self) -> &Rate {
        self.rate.as_ref().unwrap_or(&Rate::ROOT)
    }

    /// The frame as the calling code sees it.
    pub(crate) fn facts_for(current: Current<'_>, phase: Phase) -> FrameFacts {
        current.with_beat(|beat| {
            let clock = Self::at(current, beat);
            // A task that no pause touches may well be drawing a group that one does.
            let steady = current.task.filter(|task| task.traits().has_steady_clock());
            let own = steady.and_then(|_| rate_of(current, group_of(current)));
            let facts = clock.facts(beat, phase);
            let alpha =
                own.filter(Rate::is_paused).map_or(facts.alpha, |own| own.alpha(&clock.root));
            FrameFacts { alpha, ..facts }
        })
    }

    #[inline]
    pub(super) fn facts(&self, beat: &Beat, phase: Phase) -> FrameFacts {
        let (root, is_fixed) = (&self.root, phase == Phase::Fixed);
        let (dt, alpha) = match &self.rate {
            None => (if is_fixed { root.step } else { root.dt }, root.alpha),
            Some(rate) => {
                (if is_fixed { rate.fixed_dt(root) } else { rate.dt(root) }, rate.alpha(root))
            }
        };
        let axis = if is_fixed && root.is_exact { Axis::Fixed } else { Axis::Nanos };
        FrameFacts {
            index: beat.frame(),
            dt,
            elapsed: self.read(axis),
            fixed_index: beat.begun(Phase::Fixed),
            real_dt_seconds: beat.real_dt.as_secs(),
            real_dt_nanos: beat.real_dt.subsec_nanos(),
            alpha,
        }
    }

    #[inline(always)]
    pub(crate) fn read(&self, axis: Axis) -> u64 {
        match &self.rate {
            None => self.root.reading.on(axis),
            Some(rate) => rate.on(axis, &self.root),
        }
    }

    /// The time that the task's waits count.
    #[inline]
    pub(crate) fn now(&self) -> u64 {
        self.read(self.axis)
    }

    /// Whether the clock passed `moment` in its latest frame or, for the fixed clock, its latest step.
    #[inline]
    pub(crate) fn has_just_passed(&self, moment: u64) -> bool {
        let root = &self.root;
        let latest = match &self.rate {
            _ if self.axis == Axis::Fixed => root.step,
            None => root.dt,
            Some(rate) => rate.dt(root),
        };
        self.now().checked_sub(moment).is_some_and(|late| late <= latest)
    }

    /// The span that a wait for `nanos` counts.
    ///
    /// A step is a whole number of nanoseconds, so sixty steps of a sixtieth fall just short of a second.
    /// A span that is longer than whole steps by no more than that rounding counts as those steps.
    #[inline]
    pub(crate) fn span(&self, nanos: u64) -> u64 {
        if self.axis != Axis::Fixed {
            return nanos;
        }
        let step = self.root.step;
        let over = nanos % step;
        if over <= (nanos / step).min(step / 2) { nanos - over } else { nanos }
    }

    /// Whether the clock sits out this run of `phase`, as one that runs slow does with `Fixed`.
    #[inline]
    pub(crate) fn sits_out(&self, phase: Phase) -> bool {
        let root = &self.root;
        phase == Phase::Fixed && root.is_exact && !self.rate().steps(root).is_taking_one()
    }

    /// The kind of round in which `phase` next comes for this clock, if that is before the current
    /// phase is over.
    #[inline]
    pub(crate) fn next_round(&self, phase: Phase) -> Option<Round> {
        let (rate, root) = (self.rate.as_ref()?, &self.root);
        if phase == Phase::Fixed && root.is_exact && rate.steps(root).still_to_reach().is_some() {
            return Some(Round::Substep);
        }
        (rate.is_skipping() && matches!(phase, Phase::Fixed | Phase::Update)).then_some(Round::Skip)
    }

    /// Whether a wait for `phase` that is woken for a round finds it come.
    pub(crate) fn takes_round(&self, beat: &Beat, phase: Phase) -> bool {
        let is_own = match beat.round {
            Some(Round::Substep) => phase == Phase::Fixed,
            Some(Round::Skip) => self.rate().is_skipping(),
            None => false,
        };
        is_own && !self.sits_out(phase)
    }

    /// Whether the clock may go on in rounds, which the short path of a turn knows nothing of.
    #[inline]
    pub(crate) fn has_rounds(&self) -> bool {
        self.rate.is_some() && self.next_round(Phase::Fixed).is_some()
    }
}

#[inline(always)]
fn group_of(current: Current<'_>) -> Option<(&Arc<Scope>, Mode)> {
    current.task?.group().map(|group| (group, group.mode()))
}

#[inline(always)]
fn rate_of(current: Current<'_>, group: Option<(&Arc<Scope>, Mode)>) -> Option<Rate> {
    let (group, mode) = group.filter(|(_, mode)| mode.rate_number() != Mode::ROOT_RATE)?;
    Some(current.thread.map_or_else(|| group.rate(), |thread| thread.rates.rate_of(group, mode)))
}

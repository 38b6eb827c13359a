//! Who waits for which phase.
//!
//! The slots and the [`Beat`] are under one lock, so a wait is either listed before its phase begins
//! or sees that it has begun. A thread that is taking a step knows that the phase cannot change, and
//! collects its waiters privately to hand them in by the batch.

use std::sync::atomic::AtomicBool;

use crossbeam_utils::CachePadded;

use crate::phase::Phase;
use crate::platform::atomic::{AtomicU64, Ordering};
use crate::platform::{Mutex, MutexGuard};
use crate::runtime::Core;
use crate::runtime::group::{Postponed, Round};
use crate::runtime::step::Step;

use super::slot::Enlisted;
use super::{Beat, Column, Slot};

#[derive(Default)]
pub(crate) struct Roster {
    /// The number of the beat, against which each thread checks its copy.
    number: CachePadded<AtomicU64>,
    state: CachePadded<Mutex<RosterState>>,
    /// A loop of waits has been cut. It is only reported, so it orders nothing.
    has_cut: AtomicBool,
}

#[derive(Default)]
pub(super) struct RosterState {
    beat: Beat,
    slots: [Enlisted; Slot::COUNT],
    is_closed: bool,
}

impl RosterState {
    pub(super) fn beat(&self) -> &Beat {
        &self.beat
    }

    /// `None` after shutdown, when a listed task would keep the executor's memory alive.
    pub(super) fn slot(&mut self, index: usize) -> Option<&mut Enlisted> {
        (!self.is_closed).then(|| &mut self.slots[index])
    }
}

impl Roster {
    pub(crate) fn beat(&self) -> Beat {
        self.lock().beat
    }

    #[inline(always)]
    pub(super) fn beat_number(&self) -> u64 {
        self.number.load(Ordering::Acquire)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, RosterState> {
        self.state.lock()
    }

    fn change_beat(&self, beat: &mut Beat, change: impl FnOnce(&mut Beat)) {
        let number = beat.number + 1;
        change(beat);
        beat.number = number;
        self.number.store(number, Ordering::Release);
    }

    /// Moves the phase's waiters to `waiters`, which is empty. `advance` makes any other change to the
    /// beat that goes with the phase. Returns the frame thread's step.
    pub(super) fn begin_phase(
        &self,
        core: &Core,
        phase: Phase,
        advance: impl FnOnce(&mut Beat),
        waiters: &mut Enlisted,
    ) -> Step {
        let state = &mut *self.lock();
        self.change_beat(&mut state.beat, |beat| {
            advance(beat);
            beat.begun[phase as usize] += 1;
            (beat.phase, beat.round) = (Some(phase), None);
        });
        let listed = &mut state.slots[Slot::of(phase, state.beat.begun(phase)).index()];
        if !listed.is_empty() {
            std::mem::swap(listed, waiters);
        }
        // It is opened under the lock, so that whoever sees this phase can join it.
        core.steps.open()
    }

    /// Goes on with the current phase, whose steps have all ended. Returns the frame thread's step.
    pub(super) fn begin_round(
        &self,
        core: &Core,
        round: Round,
        advance: impl FnOnce(&mut Beat),
    ) -> Step {
        let state = &mut *self.lock();
        self.change_beat(&mut state.beat, |beat| {
            advance(beat);
            beat.round = Some(round);
        });
        core.steps.open()
    }

    pub(crate) fn end_phases(&self) {
        self.amend(|beat| (beat.phase, beat.round) = (None, None));
    }

    /// Changes the beat without beginning anything. No step may be running.
    pub(crate) fn amend(&self, change: impl FnOnce(&mut Beat)) {
        self.change_beat(&mut self.lock().beat, change);
    }

    pub(super) fn note_cut(&self) {
        self.has_cut.store(true, Ordering::Relaxed);
    }

    /// Whether a loop of waits has been cut since the last call.
    pub(crate) fn take_cut(&self) -> bool {
        self.has_cut.load(Ordering::Relaxed) && self.has_cut.swap(false, Ordering::Relaxed)
    }

    /// Lists waiters whose steps were put off, for the next occurrence of their phase.
    pub(crate) fn list_again(
        &self,
        core: &Core,
        Postponed { phase, thread, mut tasks }: Postponed,
    ) {
        let Some(column) = tasks.first().map(|task| Column::of(core, task)) else { return };
        let mut state = self.lock();
        let slot = Slot::of(phase, state.beat.begun(phase) + 1);
        if let Some(enlisted) = state.slot(slot.index()) {
            enlisted.append(core, column, thread, tasks.drain(..));
        }
    }

    /// Lists nothing from now on, and returns what was listed. Dropping that drops the user's wakers.
    pub(crate) fn close(&self) -> impl Sized + use<> {
        let mut state = self.lock();
        state.is_closed = true;
        std::mem::take(&mut state.slots)
    }
}

//! One thread's view of the frame.
//!
//! What a wait comes to is worked out once per beat. So a waiter that takes its step straight from a
//! batch, which is called its *turn*, has next to nothing to compute when it resumes and waits again.

use std::cell::{Cell, RefCell};

use crate::runtime::ThreadContext;
use crate::runtime::group::{Mode, RateKey, Scope};
use crate::runtime::task::{Marks, TaskId, TaskRef, Traits, WaitStamp};

use super::carry::Carry;
use super::slot::goes_by_relay;
use super::{Beat, FrameFacts, Goal, Slot, TaskClock};

/// What a wait that begins now comes to.
#[derive(Clone, Copy, Default)]
struct Booking {
    goal: Goal,
    stamp: WaitStamp,
    slot: Slot,
}

#[derive(Default)]
pub(crate) struct Timetable {
    /// A copy of the roster's.
    beat: RefCell<Beat>,
    /// The number of the beat that the fields below were worked out for.
    worked_out_for: Cell<u64>,
    /// The `Goal::moment` of the goals that this beat meets.
    moment: Cell<u64>,
    frame: Cell<FrameFacts>,
    /// The frame on the group clock that was read last.
    group_frame: Cell<FrameFacts>,
    group_rate: Cell<Option<RateKey>>,
    bookings: [Cell<Booking>; Goal::KINDS as usize],
    /// The waiter whose turn it is, and where it is to be listed afterwards.
    turn: Cell<TaskId>,
    next_turn: Cell<Option<Slot>>,
    timers_set: Cell<u64>,
    /// It holds only during a poll that is marked as [`Marks::DATED`].
    date: Cell<u64>,
    carry: Carry,
}

impl Timetable {
    pub(crate) fn new(beat: Beat) -> Self {
        Self { beat: RefCell::new(beat), ..Self::default() }
    }

    /// A number that is higher for each timer that this thread sets.
    pub(crate) fn next_timer_order(&self) -> u64 {
        self.timers_set.replace(self.timers_set.get() + 1)
    }

    pub(crate) fn is_turn_of(&self, task: &TaskRef) -> bool {
        self.turn.get() == task.id()
    }

    pub(super) fn carry(&self) -> &Carry {
        &self.carry
    }

    /// Makes the waits of the rest of the current poll take the general path.
    pub(crate) fn leave_turn(&self) {
        self.turn.set(TaskId::NONE);
    }

    pub(super) fn work_out(&self, beat: &Beat) {
        if self.worked_out_for.replace(beat.number) == beat.number {
            return;
        }
        self.moment.set(0);
        self.group_rate.set(None);
        if let Some(phase) = beat.phase {
            self.moment.set(Goal::next(phase).at(beat.begun(phase)).moment());
            self.frame.set(TaskClock::of_group(beat, None).facts(beat, phase));
        }
        for kind in Goal::kinds() {
            let goal = kind.at(kind.first_after(beat));
            let slot = Slot::of(goal.phase(), goal.occurrence());
            let stamp = WaitStamp::only(beat.number, slot.index());
            self.bookings[kind.kind()].set(Booking { goal, stamp, slot });
        }
    }
}

impl ThreadContext {
    /// The current beat. `body` must not call this again.
    #[inline(always)]
    pub(crate) fn with_beat<R>(&self, body: impl FnOnce(&Beat) -> R) -> R {
        #[cold]
        fn copy(thread: &ThreadContext, beat: &mut Beat) {
            *beat = thread.core.roster.beat();
        }

        let mut beat = self.timetable.beat.borrow_mut();
        if beat.number != self.core.roster.beat_number() {
            copy(self, &mut beat);
        }
        body(&beat)
    }

    /// Whether no other phase can begin until this thread's poll has ended.
    #[inline(always)]
    pub(crate) fn holds_the_phase(&self) -> bool {
        self.stepper.is_in_step() || self.is_frame_thread()
    }

    /// A recent offset on the wall clock. A phase needs no read of the clock for it, and any other step one.
    #[inline]
    pub(crate) fn rough_time(&self) -> u64 {
        self.with_beat(|beat| beat.phase.map(|_| beat.frame_start)).unwrap_or_else(|| {
            if !(self.stepper.is_in_step() && self.poller.is_marked(Marks::DATED)) {
                self.poller.mark(Marks::DATED);
                self.timetable.date.set(self.core.wall.offset(self.core.wall.shown()));
            }
            self.timetable.date.get()
        })
    }

    /// Runs `body`, which does not unwind, as the turn of `task`. Returns the slot that the task is to
    /// be listed in, if a wait has left that to the caller.
    #[inline(always)]
    pub(super) fn as_turn<R>(&self, task: &TaskRef, body: impl FnOnce() -> R) -> (R, Option<Slot>) {
        // One test lets nearly every task through.
        let is_usual = !task.traits().any(Traits::STEADY_CLOCK | Traits::DEADLINE);
        if is_usual || !(task.traits().has_steady_clock() || goes_by_relay(&self.core, task)) {
            self.timetable.turn.set(task.id());
        }
        let result = body();
        self.timetable.turn.set(TaskId::NONE);
        (result, self.timetable.next_turn.take())
    }

    #[inline(always)]
    fn in_turn_of<R>(&self, id: TaskId, body: impl FnOnce(&TaskRef) -> Option<R>) -> Option<R> {
        let is_turn = self.timetable.turn.get() == id;
        self.poller.with_task(|task| body(task.filter(|task| is_turn && task.id() == id)?))
    }

    /// Begins a wait of `task` for `kind`, if this is its turn and the wait is its only one. Returns
    /// what the wait is then for.
    #[inline(always)]
    pub(crate) fn begin_wait_in_turn(&self, task: TaskId, kind: Goal) -> Option<Goal> {
        self.in_turn_of(task, |task| {
            let booking = self.timetable.bookings[kind.kind()].get();
            task.waits().try_begin_only(booking.stamp).then(|| {
                // It is the task's first wait in this beat, so no other has asked for a slot.
                self.timetable.next_turn.set(Some(booking.slot));
                booking.goal
            })
        })
    }

    /// Ends a wait of `task`, if this is its turn and meets `goal`. Returns the frame on its clock.
    #[inline(always)]
    pub(crate) fn end_wait_in_turn(&self, task: TaskId, goal: Goal) -> Option<&Cell<FrameFacts>> {
        self.in_turn_of(task, |task| {
            let moment = self.timetable.moment.get();
            // A step that a pause has put off is taken in a later occurrence of its phase.
            let is_postponed = || self.poller.is_marked(Marks::POSTPONED) && goal.is_before(moment);
            if goal.moment() != moment && !is_postponed() {
                return None;
            }
            let frame =
                task.group().map_or(Some(&self.timetable.frame), |group| self.frame_in(group))?;
            task.waits().end();
            Some(frame)
        })
    }

    /// `None` if the group's clock does not simply take this phase once.
    #[inline(never)]
    fn frame_in(&self, group: &Scope) -> Option<&Cell<FrameFacts>> {
        let (timetable, mode) = (&self.timetable, group.mode());
        if mode.rate_number() == Mode::ROOT_RATE {
            return Some(&timetable.frame);
        }
        let key = group.rate_key(mode);
        if key.is_none() || timetable.group_rate.get() != key {
            self.work_out_frame_in(group, mode)?;
        }
        Some(&timetable.group_frame)
    }

    #[inline(never)]
    fn work_out_frame_in(&self, group: &Scope, mode: Mode) -> Option<()> {
        let facts = self.with_beat(|beat| {
            let clock = TaskClock::of_group(beat, Some(self.rates.rate_of(group, mode)));
            // A step can outlast its phase if a shutdown has given up on it.
            let phase = beat.phase?;
            let is_plain = !clock.sits_out(phase) && clock.next_round(phase).is_none();
            is_plain.then(|| clock.facts(beat, phase))
        })?;
        self.timetable.group_frame.set(facts);
        self.timetable.group_rate.set(self.rates.key());
        Some(())
    }
}

//! One step of a store.

use std::any::Any;
use std::time::Duration;

use crate::platform::{Payload, catch, discard};
use crate::routine::catalog::Returned;
use crate::routine::columns::{Block, Columns, Outcome, Seat, Seating};
use crate::routine::erased::Output;
use crate::routine::lent::Refs;
use crate::routine::report::StepReport;
use crate::routine::schedule::{BLOCK, Due, lowest};
use crate::runtime::observe::are_routines_timed;

use super::control::{Control, Entry, Status, Topic};
use super::owners::{Owner, Place};
use super::{List, Routines};

/// How many rounds of starting and waking each other the routines get in one step.
const PASSES: usize = 1_000;
const FAST_FORWARD_STEPS: usize = 100_000;
/// The length of a fast-forward's steps, if the store's own has none.
const FAST_FORWARD_DT: u64 = 1_000_000_000 / 60;

impl<W, C> Routines<W, C> {
    /// Runs the routines that were started, cancelled or woken since the last step. Then advances
    /// the clock by `dt`, and resumes each routine whose wait is over.
    ///
    /// Routines resume in the order in which they were started. One that is woken after its turn, or
    /// started during the step, runs in a further pass of the same order.
    pub fn step(&mut self, world: &mut W, dt: Duration) -> StepReport {
        let (control, columns) = (&mut self.control, &mut *self.states.write());
        let (report, is_timed) = (StepReport::default(), are_routines_timed());
        Step { control, columns, world, report, is_timed }.take(dt)
    }
}

/// One block of a store's index, as its routines' columns see it.
#[expect(missing_debug_implementations, reason = "no other crate can name it")]
pub struct StoreBlock<'a, W: 'static> {
    /// The index of its first entry.
    first: usize,
    /// The owner whose clock is in use.
    owner: Option<Place>,
    world: &'a mut W,
    control: &'a mut Control<W>,
}

impl<W: 'static> Seating for List<W> {
    type Block<'a> = StoreBlock<'a, W>;

    const MOST_PASSIVE: usize = 1;
}

impl<W> Block<List<W>> for StoreBlock<'_, W> {
    #[inline(always)]
    fn seat(&self, bit: usize) -> Option<&Seat> {
        let entry = &self.control.entries[self.first + bit];
        (entry.status == Status::Running && entry.owner == self.owner).then_some(&entry.seat)
    }

    #[inline(always)]
    fn lend(&mut self, _: usize) -> Option<Refs<'_, List<W>>> {
        Some((self.world, (self.control, ())))
    }
}

struct Step<'a, W: 'static> {
    control: &'a mut Control<W>,
    columns: &'a mut Columns<List<W>>,
    world: &'a mut W,
    report: StepReport,
    is_timed: bool,
}

impl<W> Step<'_, W> {
    fn take(mut self, dt: Duration) -> StepReport {
        self.retime();
        self.run_due();
        self.retime();

        let control = &mut self.control;
        control.clock.advance(dt);
        for block in 0..control.schedule.block_count() {
            control.schedule.advance_block(block, control.clock.now);
        }
        if control.clock.whole_frames {
            for index in control.schedule.take_rung(control.clock.now) {
                self.run(index / BLOCK, 1 << (index % BLOCK));
            }
        }
        self.run_due();

        for owner in self.control.owners.take_fast_forwards() {
            self.play_to_the_end(owner);
        }
        if self.control.ended > self.control.len() + BLOCK {
            self.compact();
        }
        self.report
    }

    /// Alarms are on the store's clock, so the routines whose own has changed pace must set new ones.
    fn retime(&mut self) {
        let control = &mut self.control;
        if control.owners.retime(control.clock) {
            for (index, entry) in control.entries.iter().enumerate() {
                if entry.owner.is_some_and(|owner| control.owners.has_changed(owner)) {
                    control.schedule.wake(index);
                }
            }
            control.owners.settle();
        }
    }

    /// Passes the cancelling of owners on to their routines.
    fn sweep(&mut self) {
        let control = &mut self.control;
        let Some(moves) = control.owners.sweep() else { return };
        for (index, entry) in control.entries.iter_mut().enumerate() {
            let Some(owner) = entry.owner else { continue };
            entry.owner = moves[owner as usize];
            if entry.owner.is_none() && entry.status == Status::Running {
                entry.status = Status::Cancelled;
                control.schedule.wake(index);
            }
        }
    }

    fn run_due(&mut self) {
        for _ in 0..PASSES {
            self.sweep();
            if !self.control.schedule.has_due() {
                return;
            }
            self.control.seat_new_routines(self.columns);
            let end = self.control.entries.len();
            for block in 0..end.div_ceil(BLOCK) {
                // Those that are started in this pass, and those whose turn is over, wait for the next.
                let mut ahead = Due::MAX >> (BLOCK - (end - block * BLOCK).min(BLOCK));
                let mut due = self.control.schedule.take(block, ahead);
                while due != 0 {
                    ahead &= !1 << self.run(block, due);
                    due = (due & ahead) | self.control.schedule.take(block, ahead);
                }
            }
        }
        self.sweep();
        self.report.was_cut |= self.control.schedule.has_due();
    }

    /// Runs the first routine of `due`, and perhaps some that follow it. Returns the bit of the last.
    #[inline]
    fn run(&mut self, block: usize, due: Due) -> usize {
        let (control, first, bit) = (&mut *self.control, block * BLOCK, lowest(due));
        let Entry { seat, owner, status, .. } = control.entries[first + bit];
        let clock = match (status, owner) {
            (Status::Running, None) => control.clock,
            (Status::Running, Some(owner)) if !control.owners.is_cancelled(owner) => {
                if control.owners.is_held(owner) {
                    return bit;
                }
                control.owners.clock(owner, control.clock)
            }
            (Status::Ended, _) => return bit,
            _ => {
                self.cancel_now(first + bit, None);
                return bit;
            }
        };
        control.current = first + bit;
        // Without exact time, the order of the next step depends on each routine's own alarm.
        let offered = if clock.whole_frames { 1 << bit } else { due };
        let (view, mut left) = (StoreBlock { first, owner, world: self.world, control }, offered);
        let outcome = catch(|| self.columns.resume(seat, view, &mut left, &clock, self.is_timed));

        let (control, index) = (&mut *self.control, first + lowest(left));
        control.schedule.wake_next_step(block, offered & !left);
        match outcome {
            Ok(Outcome::Waiting(alarm)) => {
                let alarm = owner.map_or(alarm, |owner| control.owners.on_root(owner, alarm));
                control.schedule.set_alarm(index, alarm, control.clock.now);
                if clock.whole_frames {
                    control.schedule.note_alarm(index, alarm);
                }
            }
            Ok(Outcome::Ended(output)) => self.finish(index, output),
            Err(payload) => self.cancel_now(index, Some(payload)),
        }
        lowest(left)
    }

    #[cold]
    fn cancel_now(&mut self, index: usize, panic: Option<Payload>) {
        let Entry { seat, number, .. } = self.control.entries[index];
        let routine = self.columns.get_mut(seat);
        if let Some(payload) = panic {
            self.report.add_panic(routine.name(), number, payload);
        }
        routine.clean_up((self.world, (self.control, ())), number, &mut self.report);
        self.finish(index, None);
    }

    fn finish(&mut self, index: usize, output: Option<Output>) {
        let control = &mut self.control;
        let Entry { seat, number, is_claimed, .. } = control.entries[index];
        match output {
            Some(value) if is_claimed => {
                let routine = self.columns.get(seat);
                let (kind, name) = ((routine as &dyn Any).type_id(), routine.name());
                control.outputs.insert(number, Returned { kind, name, value });
            }
            unclaimed => discard(unclaimed),
        }
        self.columns.remove(seat);
        control.entries[index].status = Status::Ended;
        control.ended += 1;
        control.wake_waiters(Topic::End(number));
    }

    fn play_to_the_end(&mut self, top: Owner) {
        let dt = Some(self.control.clock.dt).filter(|&dt| dt > 0).unwrap_or(FAST_FORWARD_DT);
        let (mut members, mut seen) = (Vec::new(), 0);
        for steps in 0.. {
            let control = &mut self.control;
            members.extend(seen..control.entries.len());
            seen = control.entries.len();
            members.retain(|&index| {
                let (Entry { owner, status, .. }, owners) =
                    (control.entries[index], &control.owners);
                status == Status::Running
                    && owner.is_some_and(|it| owners.is_below(it, top) && !owners.is_held(it))
            });
            if members.is_empty() || steps == FAST_FORWARD_STEPS {
                self.report.was_cut |= !members.is_empty();
                return;
            }
            control.owners.add_step(top, control.clock, dt);
            members.iter().for_each(|&index| control.schedule.wake(index));
            self.run_due();
        }
    }

    /// Drops the entries that have ended. The rest are woken, to wait again under their new indices.
    fn compact(&mut self) {
        let control = &mut self.control;
        control.entries.retain(|entry| entry.status != Status::Ended);
        control.ended = 0;
        control.waiters.clear();
        control.schedule.clear();
        (0..control.entries.len()).for_each(|index| control.schedule.wake(index));
    }
}

//! One step of a store.

use std::any::Any;
use std::time::Duration;

use crate::platform::{Payload, catch, discard};
use crate::routine::catalog::Returned;
use crate::routine::clock::Context;
use crate::routine::erased::Output;
use crate::routine::report::StepReport;
use crate::routine::schedule::BLOCK;

use super::Routines;
use super::control::{Entry, Status, Topic};
use super::owners::Owner;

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
        let mut report = StepReport::default();
        self.retime();
        self.run_due(world, &mut report);
        self.retime();

        let control = &mut self.control;
        control.clock.advance(dt);
        for block in 0..control.schedule.block_count() {
            control.schedule.advance_block(block, control.clock.now);
        }
        if control.clock.whole_frames {
            for index in control.schedule.take_rung(control.clock.now) {
                self.run(index, world, &mut report);
            }
        }
        self.run_due(world, &mut report);

        for owner in self.control.owners.take_fast_forwards() {
            self.play_to_the_end(owner, world, &mut report);
        }
        if self.control.ended > self.control.len() + BLOCK {
            self.compact();
        }
        report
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

    pub(super) fn seat_new_routines(&mut self) {
        let control = &mut self.control;
        let first = control.entries.len() - control.unseated.len();
        for (entry, routine) in control.entries[first..].iter_mut().zip(control.unseated.drain(..))
        {
            entry.seat = routine.move_to(&mut self.columns);
        }
    }

    fn run_due(&mut self, world: &mut W, report: &mut StepReport) {
        for _ in 0..PASSES {
            self.sweep();
            if !self.control.schedule.has_due() {
                return;
            }
            self.seat_new_routines();
            let end = self.control.entries.len();
            for block in 0..end.div_ceil(BLOCK) {
                // Those that are started in this pass, and those whose turn is over, wait for the next.
                let mut ahead = u64::MAX >> (BLOCK - (end - block * BLOCK).min(BLOCK));
                while let Some(bit) = self.control.schedule.take_first(block, ahead) {
                    ahead &= !1 << bit;
                    self.run(block * BLOCK + bit, world, report);
                }
            }
        }
        self.sweep();
        report.was_cut |= self.control.schedule.has_due();
    }

    #[inline(always)]
    fn run(&mut self, index: usize, world: &mut W, report: &mut StepReport) {
        let control = &mut self.control;
        let Entry { seat, owner, status, .. } = control.entries[index];
        let clock = match (status, owner) {
            (Status::Running, None) => control.clock,
            (Status::Running, Some(owner)) if !control.owners.is_cancelled(owner) => {
                if control.owners.is_held(owner) {
                    return;
                }
                control.owners.clock(owner, control.clock)
            }
            (Status::Ended, _) => return,
            _ => return self.cancel_now(index, None, world, report),
        };
        control.current = index;
        let mut cx = Context::new(clock);
        match catch(|| self.columns.resume(seat, (&mut *world, (&mut *control, ())), &mut cx)) {
            Ok(None) => {
                let alarm = owner.map_or(cx.alarm(), |it| control.owners.on_root(it, cx.alarm()));
                control.schedule.set_alarm(index, alarm, control.clock.now);
                if clock.whole_frames {
                    control.schedule.note_alarm(index, alarm);
                }
            }
            Ok(output) => self.finish(index, output),
            Err(payload) => self.cancel_now(index, Some(payload), world, report),
        }
    }

    #[cold]
    fn cancel_now(
        &mut self,
        index: usize,
        panic: Option<Payload>,
        world: &mut W,
        report: &mut StepReport,
    ) {
        let Entry { seat, number, .. } = self.control.entries[index];
        let routine = self.columns.get_mut(seat);
        if let Some(payload) = panic {
            report.add_panic(routine.name(), number, payload);
        }
        routine.clean_up((world, (&mut self.control, ())), number, report);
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

    fn play_to_the_end(&mut self, top: Owner, world: &mut W, report: &mut StepReport) {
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
                report.was_cut |= !members.is_empty();
                return;
            }
            control.owners.add_step(top, control.clock, dt);
            members.iter().for_each(|&index| control.schedule.wake(index));
            self.run_due(world, report);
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

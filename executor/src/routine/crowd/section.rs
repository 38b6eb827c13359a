//! The routines of a run of neighbouring items, which one thread steps.

use crate::platform::{Payload, catch};
use crate::routine::clock::{Clock, Context};
use crate::routine::columns::{Columns, Seat};
use crate::routine::erased::AnyRoutine;
use crate::routine::report::StepReport;
use crate::routine::schedule::{BLOCK, Schedule, bits};

use super::{List, Outbox};

/// Items in a section. It does not depend on the number of threads, so neither do the results.
pub(super) const SECTION: usize = 4 * BLOCK;

/// Sections are written by different threads, so they share no cache line.
#[repr(align(128))]
pub(super) struct Section<I: 'static, S: 'static, E: 'static> {
    /// The index of its first item in the crowd.
    first: usize,
    seats: Vec<Option<Seat>>,
    columns: Columns<List<I, S, E>>,
    schedule: Schedule,
    /// These two are empty between steps.
    outbox: Outbox<E>,
    report: StepReport,
}

impl<I, S, E> Section<I, S, E> {
    pub(super) fn new(first: usize) -> Self {
        Self {
            first,
            seats: Vec::new(),
            columns: Columns::default(),
            schedule: Schedule::default(),
            outbox: Outbox::new(),
            report: StepReport::default(),
        }
    }

    pub(super) fn get(&self, index: usize) -> Option<&dyn AnyRoutine<List<I, S, E>>> {
        Some(self.columns.get(self.seat(index)?))
    }

    #[inline]
    pub(super) fn seat(&self, index: usize) -> Option<Seat> {
        *self.seats.get(index)?
    }

    /// Gives the vacant place `index` to the routine that `insert` adds.
    pub(super) fn put(
        &mut self,
        index: usize,
        insert: impl FnOnce(&mut Columns<List<I, S, E>>) -> Seat,
    ) {
        if index >= self.seats.len() {
            self.seats.resize(index + 1, None);
        }
        self.seats[index] = Some(insert(&mut self.columns));
        self.schedule.wake(index);
    }

    pub(super) fn remove(&mut self, index: usize) {
        if let Some(seat) = self.seats.get_mut(index).and_then(Option::take) {
            self.columns.remove(seat);
        }
    }

    pub(super) fn cancel(&mut self, index: usize, item: &mut I, scene: &S) {
        if let Some(seat) = self.seat(index) {
            let (lent, number) = ((item, (scene, (&mut self.outbox, ()))), self.first + index);
            self.columns.get_mut(seat).clean_up(lent, number as u64, &mut self.report);
            self.remove(index);
        }
    }

    /// Steps from the clock `before` to the clock `after`.
    pub(super) fn step<T>(
        &mut self,
        items: &mut [T],
        select: &impl Fn(&mut T) -> Option<&mut I>,
        scene: &S,
        [before, after]: [Clock; 2],
    ) {
        for block in 0..self.schedule.block_count() {
            let new = self.schedule.take_block(block);
            self.schedule.advance_block(block, after.now);
            for bit in bits(new | self.schedule.take_block(block)) {
                let index = block * BLOCK + bit;
                let Some(seat) = self.seat(index) else { continue };
                let Some(item) = items.get_mut(index).and_then(select) else {
                    self.remove(index);
                    continue;
                };
                if new >> bit & 1 == 0 || self.catch_up(index, seat, item, scene, before) {
                    self.resume(index, seat, item, scene, after);
                }
            }
        }
    }

    #[inline(never)]
    fn catch_up(&mut self, index: usize, seat: Seat, item: &mut I, scene: &S, at: Clock) -> bool {
        self.run(index, seat, item, scene, &mut Context::new(at))
    }

    #[inline(always)]
    fn resume(&mut self, index: usize, seat: Seat, item: &mut I, scene: &S, clock: Clock) {
        let mut cx = Context::new(clock);
        if self.run(index, seat, item, scene, &mut cx) {
            self.schedule.set_alarm(index, cx.alarm(), clock.now);
        }
    }

    /// Returns whether the routine is still running.
    #[inline(always)]
    fn run(&mut self, index: usize, seat: Seat, item: &mut I, scene: &S, cx: &mut Context) -> bool {
        let lent = (&mut *item, (scene, (&mut self.outbox, ())));
        match catch(|| self.columns.resume(seat, lent, cx).is_none()) {
            Ok(true) => return true,
            Ok(false) => self.remove(index),
            Err(payload) => self.fail(index, seat, item, scene, payload),
        }
        false
    }

    #[cold]
    fn fail(&mut self, index: usize, seat: Seat, item: &mut I, scene: &S, payload: Payload) {
        self.report.add_panic(self.columns.get(seat).name(), (self.first + index) as u64, payload);
        self.cancel(index, item, scene);
    }

    /// Hands over what was emitted, and what went wrong.
    pub(super) fn drain(&mut self, outbox: &mut Outbox<E>, report: &mut StepReport) {
        outbox.events.append(&mut self.outbox.events);
        report.panics.append(&mut self.report.panics);
    }
}

impl<I, S, E> Clone for Section<I, S, E> {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.first);
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.first = source.first;
        self.seats.clone_from(&source.seats);
        self.columns.clone_from(&source.columns);
        self.schedule.clone_from(&source.schedule);
    }
}

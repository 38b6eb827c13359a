//! The routines of a run of neighbouring items, which one thread steps.

use arrayvec::ArrayVec;

use crate::platform::{Payload, catch};
use crate::routine::clock::Clock;
use crate::routine::columns::{Columns, Seat, Stop, Turn};
use crate::routine::erased::AnyRoutine;
use crate::routine::report::StepReport;
use crate::routine::schedule::{BLOCK, Schedule, bits};

use super::{List, Outbox};

/// Items in a section. It does not depend on the number of threads, so neither do the results.
pub(super) const SECTION: usize = 4 * BLOCK;

/// The routines of one block that are due in a step, and those of them that have yet to run at all.
struct Masks {
    block: usize,
    due: u64,
    new: u64,
}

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
        let mut chunks = items.chunks_mut(BLOCK);
        for block in 0..self.schedule.block_count() {
            let new = self.schedule.take_block(block);
            self.schedule.advance_block(block, after.now);
            let (due, items) = (new | self.schedule.take_block(block), chunks.next());
            if due != 0 {
                let masks = Masks { block, due, new };
                self.step_block(masks, items.unwrap_or_default(), select, scene, [before, after]);
            }
        }
    }

    fn step_block<T>(
        &mut self,
        Masks { block, mut due, new }: Masks,
        items: &mut [T],
        select: &impl Fn(&mut T) -> Option<&mut I>,
        scene: &S,
        [before, after]: [Clock; 2],
    ) {
        let (mut turns, mut items) = (ArrayVec::<Turn<'_, I>, BLOCK>::new(), items.iter_mut());
        let mut passed = 0;
        for bit in bits(due) {
            let (index, item) = (block * BLOCK + bit, items.nth(bit - passed).and_then(select));
            passed = bit + 1;
            if let (Some(seat), Some(item)) = (self.seat(index), item) {
                turns.push(Turn { seat, item });
            } else {
                self.remove(index);
                due &= !(1 << bit);
            }
        }
        if new == 0 {
            return self.take_turns(block, due, &mut turns, scene, after);
        }
        // A new routine has two turns, and what it emits in both comes before its neighbour's.
        for (turn, bit) in turns.chunks_mut(1).zip(bits(due)) {
            if new >> bit & 1 == 1 {
                self.take_turns(block, 1 << bit, turn, scene, before);
            }
            if self.seat(block * BLOCK + bit).is_some() {
                self.take_turns(block, 1 << bit, turn, scene, after);
            }
        }
    }

    /// `due` has a bit for each of the turns.
    fn take_turns(
        &mut self,
        block: usize,
        due: u64,
        turns: &mut [Turn<'_, I>],
        scene: &S,
        clock: Clock,
    ) {
        let (mut next, mut awake) = (0, due);
        let (mut indices, mut passed) = (bits(due), 0);
        while next < turns.len() {
            let shared = (scene, (&mut self.outbox, ()));
            let stop = catch(|| self.columns.resume_many(turns, &mut next, shared, clock));
            if let Ok(Stop::EndOfRun) = stop {
                continue;
            }
            let bit = indices.nth(next - passed).expect("each turn has a bit");
            let (index, Turn { seat, item }) = (block * BLOCK + bit, &mut turns[next]);
            match stop {
                Ok(Stop::Asleep(alarm)) => self.schedule.set_alarm(index, alarm, clock.now),
                Ok(_) => self.remove(index),
                Err(payload) => self.fail(index, *seat, item, scene, payload),
            }
            awake &= !(1 << bit);
            next += 1;
            passed = next;
        }
        self.schedule.wake_next_step(block, awake);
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

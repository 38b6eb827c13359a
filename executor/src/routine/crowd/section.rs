//! The routines of a run of neighbouring items, which one thread steps.

use crate::platform::{Payload, catch, discard};
use crate::routine::clock::Clock;
use crate::routine::columns::{Block, Columns, Outcome, Seat, Seatable, Seating};
use crate::routine::lent::Refs;
use crate::routine::report::StepReport;
use crate::routine::schedule::{BLOCK, Due, Schedule, lowest};
use crate::runtime::observe::are_routines_timed;

use super::items::Items;
use super::{List, Outbox};

/// Items in a section. It does not depend on the number of threads, so neither do the results.
pub(super) const SECTION: usize = 4 * BLOCK;

/// One block of a section, as its routines' columns see it.
#[expect(missing_debug_implementations, reason = "no other crate can name it")]
pub struct CrowdBlock<'a, I, S, E> {
    /// The index of its first item in the section.
    first: usize,
    seats: &'a [Seat; BLOCK],
    items: Items<'a, I>,
    scene: &'a S,
    outbox: &'a mut Outbox<E>,
}

impl<I: 'static, S: 'static, E: 'static> Seating for List<I, S, E> {
    type Block<'a> = CrowdBlock<'a, I, S, E>;

    const MOST_PASSIVE: usize = usize::MAX;
}

impl<I: 'static, S: 'static, E: 'static> Block<List<I, S, E>> for CrowdBlock<'_, I, S, E> {
    #[inline(always)]
    fn seat(&self, bit: usize) -> Option<&Seat> {
        Some(&self.seats[bit])
    }

    #[inline(always)]
    fn lend(&mut self, bit: usize) -> Option<Refs<'_, List<I, S, E>>> {
        Some((self.items.get(self.first + bit)?, (self.scene, (self.outbox, ()))))
    }
}

/// What the blocks of a section share in one step.
struct Step<'a, I, S> {
    items: Items<'a, I>,
    scene: &'a S,
    is_timed: bool,
}

/// Sections are written by different threads, so they share no cache line.
#[repr(align(128))]
pub(super) struct Section<I: 'static, S: 'static, E: 'static> {
    /// The index of its first item in the crowd.
    first: usize,
    seats: Vec<[Seat; BLOCK]>,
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

    pub(super) fn get(&self, index: usize) -> Option<&dyn Seatable<List<I, S, E>>> {
        Some(self.columns.get(self.seat(index)?))
    }

    #[inline]
    pub(super) fn seat(&self, index: usize) -> Option<Seat> {
        Some(self.seats.get(index / BLOCK)?[index % BLOCK]).filter(|&seat| seat != Seat::NONE)
    }

    /// Gives the vacant place `index` to the routine that `insert` adds.
    pub(super) fn put(
        &mut self,
        index: usize,
        insert: impl FnOnce(&mut Columns<List<I, S, E>>) -> Seat,
    ) {
        if index / BLOCK >= self.seats.len() {
            self.seats.resize(index / BLOCK + 1, [Seat::NONE; BLOCK]);
        }
        self.seats[index / BLOCK][index % BLOCK] = insert(&mut self.columns);
        self.schedule.wake(index);
    }

    pub(super) fn remove(&mut self, index: usize) {
        if let Some(seat) = self.seat(index) {
            self.seats[index / BLOCK][index % BLOCK] = Seat::NONE;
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
    pub(super) fn step(
        &mut self,
        mut items: Items<'_, I>,
        scene: &S,
        [before, after]: &[Clock; 2],
    ) {
        let step = &mut Step { items: items.reborrow(), scene, is_timed: are_routines_timed() };
        for block in 0..self.schedule.block_count() {
            let mut new = self.schedule.take(block, Due::MAX);
            self.schedule.advance_block(block, after.now);
            let mut due = new | self.schedule.take(block, Due::MAX);
            // A new routine has two turns, and what it emits in both comes before its neighbour's.
            while new != 0 {
                let first = 1 << lowest(new);
                self.resume(block, due & (first - 1), step, after);
                self.resume(block, first, step, before);
                (due, new) = (due & !(first - 1), new & !first);
            }
            self.resume(block, due, step, after);
        }
    }

    fn resume(&mut self, block: usize, mut due: Due, step: &mut Step<'_, I, S>, clock: &Clock) {
        let (first, mut awake) = (block * BLOCK, due);
        while due != 0 {
            let (seats, outbox) = (&self.seats[block], &mut self.outbox);
            let seat = seats[lowest(due)];
            let outcome = (seat != Seat::NONE).then(|| {
                let (items, scene) = (step.items.reborrow(), step.scene);
                let view = CrowdBlock { first, seats, items, scene, outbox };
                catch(|| self.columns.resume(seat, view, &mut due, clock, step.is_timed))
            });
            let index = first + lowest(due);
            match outcome {
                Some(Ok(Outcome::Waiting(alarm))) => {
                    self.schedule.set_alarm(index, alarm, clock.now)
                }
                Some(Ok(Outcome::Ended(output))) => {
                    discard(output);
                    self.remove(index);
                }
                None => {}
                Some(Err(payload)) => self.fail(index, step, payload),
            }
            awake &= !(1 << lowest(due));
            due &= due - 1;
        }
        self.schedule.wake_next_step(block, awake);
    }

    #[cold]
    fn fail(&mut self, index: usize, step: &mut Step<'_, I, S>, payload: Payload) {
        let name = self.get(index).expect("it has just run").name();
        self.report.add_panic(name, (self.first + index) as u64, payload);
        // The panic may have been that of the caller's `select`, which then panics again.
        let cancel = || step.items.get(index).map(|item| self.cancel(index, item, step.scene));
        discard(catch(cancel));
        self.remove(index);
    }

    /// Hands over what was emitted, and what went wrong.
    pub(super) fn drain(&mut self, outbox: &mut Outbox<E>, report: &mut StepReport) {
        // With nothing to take, it must not write to what is in another core's cache.
        if !self.outbox.events.is_empty() || !self.report.panics.is_empty() {
            outbox.events.append(&mut self.outbox.events);
            report.panics.append(&mut self.report.panics);
        }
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

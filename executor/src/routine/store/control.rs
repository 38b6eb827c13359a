//! All of a store but the routines' own states, which is what a running routine may be lent.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::routine::catalog::Returned;
use crate::routine::clock::Clock;
use crate::routine::columns::{Columns, Seat, Seatable};
use crate::routine::lent::Lends;
use crate::routine::schedule::Schedule;
use crate::routine::traits::{ListOf, Routine, Saveable};

use super::List;
use super::events::AnyLog;
use super::handles::{Claim, RoutineHandle};
use super::owners::{Owner, Owners, Place};

/// What a routine can wait for besides time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Event(TypeId),
    End(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    /// Its cleanups have yet to run.
    Cancelled,
    Ended,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) number: u64,
    pub(super) seat: Seat,
    pub(super) owner: Option<Place>,
    pub(super) status: Status,
    pub(super) is_claimed: bool,
}

/// Starts and cancels the routines of a store, and has its owners and events.
///
/// A routine gets it by having `&mut Control<W>` as its second reference parameter. For the host,
/// [`Routines`](super::Routines) dereferences to it.
pub struct Control<W: 'static> {
    pub(super) clock: Clock,
    /// In the order in which they were started. The schedule has the same indices.
    pub(super) entries: Vec<Entry>,
    pub(super) schedule: Schedule,
    pub(super) owners: Owners,
    /// The states of the last entries, which have no seats yet.
    pub(super) unseated: Vec<Box<dyn Seatable<List<W>>>>,
    pub(super) started: u64,
    /// How many of the entries have ended.
    pub(super) ended: usize,
    /// The index of the routine that is being resumed.
    pub(super) current: usize,
    pub(super) outputs: BTreeMap<u64, Returned>,
    pub(super) logs: Vec<Box<dyn AnyLog>>,
    /// Each topic, with the index of an entry that waits for it.
    pub(super) waiters: BTreeSet<(Topic, usize)>,
}

impl<W> Control<W> {
    /// Starts a routine that has no owner. It first runs later in this step or, between steps, at the
    /// start of the next.
    pub fn start<R: Routine<Output: Saveable>>(&mut self, routine: R) -> RoutineHandle<R::Output>
    where
        List<W>: Lends<ListOf<R>>,
    {
        RoutineHandle::new(self.add(None, Box::new(routine)))
    }

    /// Starts a routine that belongs to `owner`. If that is cancelled, the routine never runs.
    pub fn start_in<R>(&mut self, owner: Owner, routine: R) -> RoutineHandle<R::Output>
    where
        R: Routine<Output: Saveable>,
        List<W>: Lends<ListOf<R>>,
    {
        RoutineHandle::new(match self.owners.find(owner) {
            Some(place) => self.add(Some(place), Box::new(routine)),
            None => self.next_number(),
        })
    }

    /// Ends a routine at the await that it is at. Its cleanups run later in this step or, between
    /// steps, at the start of the next; in both cases before a routine that is started after this.
    pub fn cancel<T>(&mut self, routine: RoutineHandle<T>) {
        if let Some(index) = self.find(routine.number()) {
            self.entries[index].status = Status::Cancelled;
            self.schedule.wake(index);
        }
    }

    /// Whether a routine has ended, and its cleanups have run.
    pub fn is_finished<T>(&self, routine: RoutineHandle<T>) -> bool {
        self.find(routine.number()).is_none()
    }

    /// Has the store keep what a routine returns, until the claim is awaited or taken. Without a
    /// claim, the output is dropped.
    pub fn claim<T: Saveable>(&mut self, routine: RoutineHandle<T>) -> Claim<T> {
        if let Some(index) = self.find(routine.number()) {
            self.entries[index].is_claimed = true;
        }
        Claim::new(routine)
    }

    /// How many routines have yet to finish.
    pub fn len(&self) -> usize {
        self.entries.len() - self.ended
    }

    /// Whether every routine has finished.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes an owner that has no parent.
    pub fn new_owner(&mut self) -> Owner {
        self.owners.add(None)
    }

    /// Makes an owner that is cancelled, paused, scaled and fast-forwarded with `parent`.
    pub fn new_owner_in(&mut self, parent: Owner) -> Owner {
        self.owners.add(Some(parent))
    }

    /// [Cancels](Self::cancel) the routines of an owner and of all below it, and any that is started
    /// there later.
    pub fn cancel_owner(&mut self, owner: Owner) {
        self.owners.cancel(owner);
    }

    /// Stops the routines and the clocks of an owner and of all below it. Events are kept for them.
    pub fn pause(&mut self, owner: Owner) {
        self.owners.set_paused(owner, true);
    }

    /// Lifts an owner's own pause, from the next step on.
    pub fn resume(&mut self, owner: Owner) {
        self.owners.set_paused(owner, false);
    }

    /// Whether an owner, or one above it, is paused.
    pub fn is_paused(&self, owner: Owner) -> bool {
        self.owners.find(owner).is_some_and(|place| self.owners.is_paused(place))
    }

    /// Multiplies an owner's game time, from the next step on. Nested scales multiply.
    ///
    /// # Panics
    ///
    /// If `scale` is negative, infinite or NaN.
    #[track_caller]
    pub fn set_time_scale(&mut self, owner: Owner, scale: f64) {
        assert!(
            scale.is_finite() && scale >= 0.0,
            "a time scale must be finite and at least 0, and not {scale}; to skip, use `fast_forward`"
        );
        self.owners.set_scale(owner, scale);
    }

    /// Plays the routines of an owner and of all below it to their ends, at the end of this step or,
    /// between steps, of the next.
    ///
    /// They get step after step of that step's `dt` while the rest of the store stands still, so their
    /// effects come in the usual order. After 100,000 steps it is cut, and reported.
    pub fn fast_forward(&mut self, owner: Owner) {
        self.owners.request_fast_forward(owner);
    }

    /// As [`Builder::exact_time`](crate::Builder::exact_time), but on by default. Saves carry it.
    ///
    /// When it is off, a wait counts from the frame, a tween shows its first value in the next, and
    /// routines whose timers are due go first, by deadline. That is what tasks do without it.
    pub fn set_exact_time(&mut self, exact: bool) {
        self.clock.whole_frames = !exact;
    }

    fn next_number(&mut self) -> u64 {
        self.started += 1;
        self.started - 1
    }

    fn add(&mut self, owner: Option<Place>, routine: Box<dyn Seatable<List<W>>>) -> u64 {
        let number = self.next_number();
        let status = Status::Running;
        self.push(Entry { number, seat: Seat::NONE, owner, status, is_claimed: false }, routine);
        number
    }

    pub(super) fn push(&mut self, entry: Entry, routine: Box<dyn Seatable<List<W>>>) {
        self.schedule.wake(self.entries.len());
        self.entries.push(entry);
        self.unseated.push(routine);
    }

    pub(super) fn seat_new_routines(&mut self, columns: &mut Columns<List<W>>) {
        let first = self.entries.len() - self.unseated.len();
        for (entry, routine) in self.entries[first..].iter_mut().zip(self.unseated.drain(..)) {
            entry.seat = routine.move_to(columns);
        }
    }

    /// The index of a routine that has yet to finish.
    fn find(&self, number: u64) -> Option<usize> {
        let index = self.entries.binary_search_by_key(&number, |entry| entry.number).ok()?;
        (self.entries[index].status != Status::Ended).then_some(index)
    }

    pub(super) fn take_output<T: Saveable>(&mut self, number: u64) -> Option<T> {
        let output: Box<dyn Any> = self.outputs.remove(&number)?.value;
        output.downcast().ok().map(|output| *output)
    }

    /// Has the current routine woken when something happens to `topic`.
    pub(super) fn wait_for(&mut self, topic: Topic) {
        self.waiters.insert((topic, self.current));
    }

    pub(super) fn wake_waiters(&mut self, topic: Topic) {
        while let Some(&waiter) = self.waiters.range((topic, 0)..=(topic, usize::MAX)).next() {
            self.waiters.remove(&waiter);
            self.schedule.wake(waiter.1);
        }
    }

    pub(super) fn empty() -> Self {
        Self {
            clock: Clock::default(),
            entries: Vec::new(),
            schedule: Schedule::default(),
            owners: Owners::default(),
            unseated: Vec::new(),
            started: 0,
            ended: 0,
            current: 0,
            outputs: BTreeMap::new(),
            logs: Vec::new(),
            waiters: BTreeSet::new(),
        }
    }

    /// As `clone_from`. It is not `Clone`, since half a store is of no use.
    pub(super) fn copy_from(&mut self, source: &Self) {
        (self.clock, self.started, self.ended) = (source.clock, source.started, source.ended);
        self.entries.clone_from(&source.entries);
        self.schedule.clone_from(&source.schedule);
        self.owners.clone_from(&source.owners);
        self.unseated.clone_from(&source.unseated);
        self.outputs.clone_from(&source.outputs);
        self.logs.clone_from(&source.logs);
        if self.waiters != source.waiters {
            self.waiters.clone_from(&source.waiters);
        }
    }
}

impl<W> fmt::Debug for Control<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Control");
        fields.field("clock", &self.clock).field("len", &self.len()).finish_non_exhaustive()
    }
}

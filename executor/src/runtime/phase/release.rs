//! Beginning a phase: moving its waiters, and the timers that are due in it, to the run queues.
//!
//! Each thread's batches are one list, which goes to its queue whole. So the frame thread's work before
//! its first step grows with the number of threads, and not with the number of waiters.

use std::sync::Arc;

use crate::phase::Phase;
use crate::runtime::group::{Axis, DueTimers, Round};
use crate::runtime::queue::announce;
use crate::runtime::step::Step;
use crate::runtime::task::{Batch, TaskId, TaskRef};
use crate::runtime::{Core, ThreadContext, seam};

use super::by_deadline::ByDeadline;
use super::slot::{Enlisted, Relay};
use super::{Beat, Column};

/// The frame thread's buffers, kept between phases for their capacity.
#[derive(Default)]
pub(crate) struct Release {
    due: DueTimers,
    timers: Enlisted,
    waiters: Enlisted,
    by_deadline: ByDeadline,
    timers_fired: usize,
}

impl Release {
    /// `advance` makes any other change to the beat that goes with the phase. Returns how many steps
    /// it has queued that any thread can take, or `None` if nothing waited.
    pub(crate) fn begin_phase(
        &mut self,
        thread: &ThreadContext,
        phase: Phase,
        advance: impl FnOnce(&mut Beat),
    ) -> Option<usize> {
        let core = &thread.core;
        let own_step = core.roster.begin_phase(core, phase, advance, &mut self.waiters);
        let axes: &[_] = match phase {
            Phase::Update => &[Axis::Nanos, Axis::Frames],
            Phase::Fixed if core.settings.exact_time => &[Axis::Fixed],
            _ => &[],
        };
        if !axes.is_empty() {
            self.list_due_timers(core, axes, None);
        }
        self.release(thread, own_step)
    }

    /// As [`Self::begin_phase`], for a round of the current phase.
    pub(crate) fn begin_round(
        &mut self,
        thread: &ThreadContext,
        round: Round,
        advance: impl FnOnce(&mut Beat),
    ) -> Option<usize> {
        let own_step = thread.core.roster.begin_round(&thread.core, round, advance);
        // A fast-forward has named its clocks, and must fire no timer of any other.
        let axes: &[_] = if round == Round::Substep { &[Axis::Fixed] } else { &[] };
        self.list_due_timers(&thread.core, axes, Some(round));
        self.release(thread, own_step)
    }

    pub(crate) fn due_timers(&mut self) -> &mut DueTimers {
        &mut self.due
    }

    /// How many timers, and waiters for rounds, have been released so far.
    pub(crate) fn timers_fired(&self) -> usize {
        self.timers_fired
    }

    fn release(&mut self, thread: &ThreadContext, own_step: Step) -> Option<usize> {
        thread.stepper.enter(Some(own_step));
        let had_waiters = !(self.timers.is_empty() && self.waiters.is_empty());
        let shared_steps = had_waiters.then(|| {
            self.wake_relays(thread);
            self.queue_batches(thread)
        });
        thread.stepper.leave();
        shared_steps
    }

    pub(crate) fn trim(&mut self) {
        self.due.trim();
    }

    fn list_due_timers(&mut self, core: &Core, axes: &[Axis], round: Option<Round>) {
        core.groups.agenda().collect(axes, round, &mut self.due);
        self.timers_fired = self.timers_fired.wrapping_add(self.due.len());
        let mut last = TaskId::NONE;
        for waiter in self.due.drain() {
            let task = waiter.task;
            self.timers
                .relays
                .extend(waiter.relay.map(|waker| Relay::new(core, waker, task.as_ref())));
            // One step serves all of a task's timers.
            if let Some(task) = task.filter(|task| std::mem::replace(&mut last, task.id()) != last)
            {
                self.timers.append(
                    core,
                    Column::of(core, &task),
                    Core::FRAME_THREAD,
                    [task].into_iter(),
                );
            }
        }
        if last != TaskId::NONE {
            self.timers.mark_as_timers();
        }
    }

    /// These go first, so that a task finds all its futures ready.
    fn wake_relays(&mut self, thread: &ThreadContext) {
        for Relay { waker, listed } in
            self.timers.relays.drain(..).chain(self.waiters.relays.drain(..))
        {
            thread
                .poller
                .muting(listed, || seam::guarded(&thread.core, "a waker", || waker.wake()));
        }
    }

    fn queue_batches(&mut self, thread: &ThreadContext) -> usize {
        let (core, mut shared_steps) = (&thread.core, 0);
        let mut occupied = self.timers.take_occupied() | self.waiters.take_occupied();
        while occupied != 0 {
            shared_steps +=
                self.queue_column(thread, Column::at(occupied.trailing_zeros() as usize));
            occupied &= occupied - 1;
        }
        // Left to wake each other, workers would arrive one wake-up time apart.
        core.idle.rouse_workers(shared_steps.div_ceil(Batch::CAPACITY).saturating_sub(2));
        shared_steps
    }

    /// Returns how many steps it has queued that any thread can take.
    fn queue_column(&mut self, thread: &ThreadContext, column: Column) -> usize {
        let (core, lane) = (&thread.core, column.lane());
        let (timers, waiters) = (self.timers.lists(column), self.waiters.lists(column));
        let count = timers.iter().chain(&*waiters).map(|list| list.waiters).sum();
        let lists = timers.iter_mut().enumerate().chain(waiters.iter_mut().enumerate());
        if column.has_deadline() {
            let batches = lists.flat_map(|(_, list)| list.drain());
            if !ByDeadline::is_worth_it(lane, count) {
                batches.for_each(|batch| wake_one_by_one(thread, batch));
                return 0;
            }
            core.steps.add_waiters(count);
            for (first, batch) in self.by_deadline.sort(batches) {
                core.queues.push_sorted(column.is_local(), lane, first, batch);
            }
        } else {
            core.steps.add_waiters(if lane.is_step() { count } else { 0 });
            for (index, list) in lists.filter(|(_, list)| list.waiters > 0) {
                list.waiters = 0;
                core.queues.append((!column.is_local()).then_some(index), lane, &mut list.batches);
            }
        }
        if column.is_local() {
            return 0;
        }
        announce(core, lane);
        if lane.is_step() { count } else { 0 }
    }
}

fn wake_one_by_one(thread: &ThreadContext, batch: Arc<Batch>) {
    while let Some(task) = batch.take() {
        match task.claim() {
            Some(claim) => seam::route_wake(Some(thread), claim),
            None if task.takes_steps() => owe_step(thread, &task, &batch),
            None => {}
        }
    }
    thread.core.queues.batches().put(batch);
}

/// Makes the phase wait for the next poll of a waiter from `batch` that is already queued or running.
#[cold]
pub(crate) fn owe_step(thread: &ThreadContext, task: &TaskRef, batch: &Batch) {
    let still_waits = batch.is_of_timers() || task.waits().may_be_alive();
    if !still_waits || task.has_ended() || !thread.stepper.owe(task) {
        return;
    }
    if let Some(claim) = task.claim() {
        seam::route_wake(Some(thread), claim);
    }
    // The task may sit in a free lane that no thread has time for. The frame thread fetches it.
    if !thread.is_frame_thread() {
        thread.core.idle.frame_seat().unpark();
    }
}

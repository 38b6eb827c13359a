//! Running a phase on the frame thread: releasing its waiters, and waiting for its steps.

use std::sync::Arc;
use std::time::Duration;

use crate::context::{
    Beat, Column, Core, DueTimers, Enlisted, Flags, Reach, Ready, Relay, Slot, ThreadContext, Work,
};
use crate::phase::Phase;
use crate::platform::atomic::Ordering;
use crate::platform::{Instant, nanos};
use crate::policy::{Demand, Forecaster, Outlook, Stage};
use crate::protocol::Lanes;

use super::driver::wait_for_work;
use super::panics::guarded;
use super::pick::import_to_frame_thread;
use super::poll::{run_next, settle};
use super::protect;
use super::readiness::wake_oversleepers;
use super::route::promote;
use super::signal::{announce, rouse};

/// How soon the frame thread looks again for an owed task, which it misses if it looks while the
/// task is on its way between two queues.
const OWED_RECHECK: Duration = Duration::from_micros(200);

/// In nanoseconds: steps that are all over sooner than a worker can wake gain nothing from one.
const WORTH_A_WORKER: u64 = 50_000;

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) had_waiters: bool,
    /// The phase did not end by [`Phases::give_up_at`], and no other may begin.
    pub(crate) was_abandoned: bool,
    /// A chain of wakes reached the limit.
    pub(crate) was_cut: bool,
    pub(crate) took: Duration,
}

/// The frame thread's buffers, kept between phases for their capacity.
#[derive(Default)]
pub(crate) struct Phases {
    /// The end of a shutdown's grace period, which a stuck step must not outlast.
    pub(crate) give_up_at: Option<Instant>,
    forecaster: Forecaster,
    published: Outlook,
    /// When the current stage began.
    stage_start: u64,
    due: DueTimers,
    timers: Enlisted,
    waiters: Enlisted,
}

impl Phases {
    /// Precedes the catch-up of a frame. Under `run`, `next_due` is when the next one starts, with
    /// the period.
    pub(crate) fn begin_frame(&mut self, core: &Core, next_due: Option<(Instant, Duration)>) {
        self.stage_start = core.wall.now();
        let next_due = next_due.map(|(due, period)| (core.wall.offset(due), nanos(period)));
        self.forecaster.begin_frame(self.stage_start, next_due);
        self.look_ahead(core, Stage::CATCH_UP);
    }

    /// Tells the workers of the first demand in `stage` or after it.
    fn look_ahead(&mut self, core: &Core, stage: Stage) {
        let outlook = self.forecaster.outlook(self.stage_start, stage);
        if std::mem::replace(&mut self.published, outlook) != outlook {
            protect::publish(core, outlook);
            wake_oversleepers(core, outlook);
        }
    }

    /// Waits for the end of `stage`, which began by queueing `released` steps for any thread.
    fn finish_stage(&mut self, thread: &ThreadContext, stage: Stage, released: usize) -> Outcome {
        let core = &thread.core;
        if released > 0 && !self.forecaster.lasts(stage) {
            self.look_ahead(core, stage.next());
        }
        let outcome = finish(thread, self.give_up_at);
        let (start, end) = (self.stage_start, core.wall.now());
        let caused = thread.shared_steps.take();
        let wants_helpers = core.phase.wants_helpers.load(Ordering::Relaxed)
            && core.phase.wants_helpers.swap(false, Ordering::Relaxed);
        let demand = match caused {
            _ if wants_helpers => Demand::Throughout,
            _ if released + caused < 2 || end - start < WORTH_A_WORKER => Demand::None,
            0 | 1 => Demand::AtStart,
            _ => Demand::Throughout,
        };
        self.forecaster.note(stage, start, end, demand);
        self.stage_start = end;
        self.look_ahead(core, stage.next());
        Outcome { took: Duration::from_nanos(end - start), ..outcome }
    }

    /// Steps what the frame thread has spawned, and the local tasks that have been woken.
    pub(crate) fn catch_up(&mut self, thread: &ThreadContext) -> Outcome {
        let core = &thread.core;
        thread.picker.reach.set(Reach::STEPS);
        core.phase.chained.store(0, Ordering::Relaxed);
        core.notices.in_phases.store(true, Ordering::Relaxed);
        core.phase.steps.add(1);
        thread.credit.earn();
        let mut mailbox = core.frame_mailbox.queue.lock();
        for lane in mailbox.occupied() & Lanes::FREE_FRAME {
            promote(thread, &mut mailbox, lane, |ready| !ready.yielded);
        }
        drop(mailbox);
        self.finish_stage(thread, Stage::CATCH_UP, 0)
    }

    /// Runs `phase`. `advance` makes any other change to the beat that goes with it.
    pub(crate) fn run(
        &mut self,
        thread: &ThreadContext,
        phase: Phase,
        advance: impl FnOnce(&mut Beat),
    ) -> Outcome {
        let core = &thread.core;
        core.recording.begin_phase(self.stage_start);
        let mut roster = core.roster.lock();
        advance(&mut roster.beat);
        roster.beat.begun[phase as usize] += 1;
        let slot = Slot::of(phase, roster.beat.begun(phase));
        publish(core, &mut roster.beat, Some(phase));
        // Under the lock, so that whoever sees this phase can join it.
        core.phase.steps.add(1);
        let listed = &mut roster.slots[slot.index()];
        self.waiters.relays.append(&mut listed.relays);
        for (taken, listed) in self.waiters.batches.iter_mut().zip(&mut listed.batches) {
            // Or it would grow again in the first frame that has one batch more.
            taken.reserve(listed.capacity());
            taken.append(listed);
        }
        drop(roster);

        if phase == Phase::Update {
            self.list_due_timers(core);
        }
        let had_waiters = !(self.timers.is_empty() && self.waiters.is_empty());
        let released = if had_waiters { self.release(thread) } else { 0 };
        thread.credit.earn();
        Outcome { had_waiters, ..self.finish_stage(thread, Stage::of(phase), released) }
    }

    /// When the last stage ended, and so the next begins.
    pub(crate) fn stage_start(&self) -> u64 {
        self.stage_start
    }

    /// Follows the last phase, or a catch-up that no phase follows.
    pub(crate) fn end(&mut self, core: &Core) {
        let mut roster = core.roster.lock();
        publish(core, &mut roster.beat, None);
        roster.pool.keep_margin();
        drop(roster);
        core.notices.in_phases.store(false, Ordering::Relaxed);
    }

    fn list_due_timers(&mut self, core: &Core) {
        core.agenda.collect(&mut self.due);
        if self.due.timers.is_empty() {
            return;
        }
        let mut roster = core.roster.lock();
        let mut last = None;
        for timer in self.due.timers.drain(..) {
            let task = timer.waiter.task;
            self.timers
                .relays
                .extend(timer.waiter.relay.map(|waker| Relay::new(waker, task.as_ref())));
            // One step serves all of a task's timers.
            if let Some(task) = task.filter(|task| last.replace(task.ptr()) != Some(task.ptr())) {
                let (column, task) = (Column::of(&task), [task].into_iter());
                self.timers.append(column, Core::FRAME_THREAD, task, &mut roster.pool);
            }
        }
        let batches = self.timers.batches.iter_mut().flatten();
        for batch in batches.filter_map(|(_, batch)| Arc::get_mut(batch)) {
            batch.of_timers = true;
        }
    }

    /// Wakes the relays, so that a task finds all its futures ready, then queues the batches.
    /// Returns how many of their steps any thread can take.
    fn release(&mut self, thread: &ThreadContext) -> usize {
        let core = &thread.core;
        thread.step.set(Some(0));
        for relay in self.timers.relays.drain(..).chain(self.waiters.relays.drain(..)) {
            thread.muted.set(relay.listed);
            guarded(core, "a waker", || relay.waker.wake());
        }
        thread.muted.set(None);
        thread.step.set(None);

        let mut shared_steps = 0;
        for column in (0..Column::COUNT).map(Column::from_index) {
            let lane = column.lane();
            let timers = &mut self.timers.batches[column.index()];
            let waiters = &mut self.waiters.batches[column.index()];
            let batches = timers.len() + waiters.len();
            if batches == 0 {
                continue;
            }
            if lane.is_step() {
                let steps = timers.iter().chain(&*waiters).map(|(_, batch)| batch.len()).sum();
                core.phase.steps.add(steps);
                shared_steps += if column.is_local() { 0 } else { steps };
            }
            for (filler, batch) in timers.drain(..).chain(waiters.drain(..)) {
                let queue = if column.is_local() {
                    &core.frame_mailbox.queue
                } else {
                    &core.queues[filler]
                };
                queue.lock().push(lane, Work::Batch(batch));
            }
            if !column.is_local() {
                announce(core, lane);
                // Left to wake each other, workers would arrive one wake-up time apart.
                let more = std::iter::from_fn(|| core.sleepers.rouse_worker());
                more.take(batches.saturating_sub(2)).for_each(|worker| rouse(core, Some(worker)));
            }
        }
        shared_steps
    }
}

fn publish(core: &Core, beat: &mut Beat, phase: Option<Phase>) {
    beat.phase = phase;
    beat.number += 1;
    core.notices.beat.store(beat.number, Ordering::Release);
}

/// Helps with steps until none is left.
fn finish(thread: &ThreadContext, give_up_at: Option<Instant>) -> Outcome {
    let ledger = &thread.core.phase;
    loop {
        while run_next(thread) {
            thread.seat.answer();
        }
        settle(thread);
        if ledger.steps.is_zero() {
            break;
        }
        if give_up_at.is_some_and(|deadline| Instant::now() >= deadline) {
            return Outcome { was_abandoned: true, ..Outcome::default() };
        }
        let is_owed = ledger.owed.load(Ordering::Acquire) > 0;
        if is_owed {
            promote_owed(thread);
            settle(thread);
        }
        let deadline = is_owed.then(|| Instant::now() + OWED_RECHECK).or(give_up_at);
        wait_for_work(thread, deadline, || ledger.steps.is_zero());
    }
    let chained = ledger.chained.load(Ordering::Relaxed);
    if chained > 0 {
        ledger.chained.store(0, Ordering::Relaxed);
    }
    Outcome { was_cut: chained > thread.core.settings.chain_limit, ..Outcome::default() }
}

/// Moves the tasks that are owed a step from free lanes, which the frame thread must not run and
/// the workers may be too busy for, to step lanes.
#[cold]
fn promote_owed(thread: &ThreadContext) {
    let core = &thread.core;
    for lane in Lanes::FREE_FRAME {
        if import_to_frame_thread(core, lane) {
            announce(core, lane);
        }
    }
    let is_owed = |ready: &mut Ready| ready.runnable.header().flags().any(Flags::OWED);
    let shared = core.queues.iter().map(|queue| (&**queue, true));
    for (queue, is_shared) in shared.chain([(&core.frame_mailbox.queue, false)]) {
        let mut locked = queue.lock();
        for lane in locked.occupied() & Lanes::FREE_FRAME {
            promote(thread, &mut locked, lane, is_owed);
        }
        let steps = locked.occupied() & Lanes::STEPS;
        drop(locked);
        steps.filter(|_| is_shared).for_each(|lane| announce(core, lane));
    }
}

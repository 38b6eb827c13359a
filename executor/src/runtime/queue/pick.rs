//! Choosing a thread's next piece of work.
//!
//! The rule is the most urgent lane in reach. Within a lane a parallel job goes first, since its
//! caller waits, and then work with a deadline. The constants below are the exceptions that keep
//! anything from starving.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use crate::platform::Instant;
use crate::runtime::task::{Batch, Header};
use crate::runtime::{Core, Lane, Lanes, ThreadContext};

use super::fetch::{Theft, bring_in, fetch};
use super::seeded_rng::SeededRng;
use super::steal_backoff::StealBackoff;
use super::{
    Mailbox, Picked, Popped, Ready, RunQueue, Work, announce, glance, push, withdraw_hint,
};

/// After this many picks in a row have passed over less urgent work, that work gets one.
const SHARE_INTERVAL: u32 = 32;
/// Once in this many picks a busy thread relieves any that is stuck in a poll.
const RELIEF_INTERVAL: u32 = 64;
/// How many tasks from the common queue may go ahead of a lane for each of its tasks that yields.
const NEWCOMERS_PER_YIELD: u8 = 8;

/// The lanes that a thread takes work from just now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// The lanes of `Send` work.
    pub(crate) shared: Lanes,
    /// The lanes of its mailbox.
    pub(crate) local: Lanes,
}

impl Reach {
    pub(crate) const ALL: Self = Self { shared: Lanes::ALL, local: Lanes::ALL };
    pub(crate) const STEPS: Self = Self { shared: Lanes::STEPS, local: Lanes::STEPS };
    pub(crate) const LOCAL: Self = Self { shared: Lanes::NONE, local: Lanes::ALL };
}

/// One thread's queues, and the state of its choice among them.
pub(crate) struct Picker {
    index: Option<usize>,
    queue: Option<Arc<RunQueue>>,
    mailbox: Option<Arc<Mailbox>>,
    reach: Cell<Reach>,
    /// The frame thread is between two paced frames.
    is_in_gap: Cell<bool>,
    /// A plain task that has just yielded or was woken in its poll. It joins a queue at the next pick.
    pub(super) carried: Cell<Option<(Lane, Ready)>>,
    /// Picks in a row that passed over a less urgent lane.
    passed_over: Cell<u32>,
    /// The lane that last got its share.
    last_shared: Cell<Option<Lane>>,
    picks: Cell<u32>,
    is_mailbox_next: Cell<bool>,
    /// The lane that the last picks have passed by for tasks from outside, and how many there were.
    pub(super) newcomers: Cell<Option<(Lane, u8)>>,
    /// Each queue's progress when this thread last looked.
    pub(super) seen_progress: Box<[[Cell<u32>; Lane::COUNT]]>,
    pub(super) backoff: StealBackoff,
    /// The latest look elsewhere has left work to a thread that was getting on with it.
    pub(super) has_left_work: Cell<bool>,
    pub(super) loot: RefCell<Vec<Work>>,
    /// A batch that this thread has spent and will fill again, since it is in this thread's cache.
    spare_batch: Cell<Option<Arc<Batch>>>,
    /// The frame thread has one in a deterministic run.
    pub(super) rng: Option<SeededRng>,
}

impl Picker {
    pub(crate) fn new(core: &Core, index: Option<usize>, mailbox: Option<Arc<Mailbox>>) -> Self {
        Self {
            index,
            queue: index.map(|index| core.queues.of_threads[index].clone()),
            mailbox,
            reach: Cell::new(if index.is_some() { Reach::ALL } else { Reach::LOCAL }),
            is_in_gap: Cell::new(false),
            carried: Cell::new(None),
            passed_over: Cell::new(0),
            last_shared: Cell::new(None),
            picks: Cell::new(0),
            is_mailbox_next: Cell::new(false),
            newcomers: Cell::new(None),
            seen_progress: core.queues.of_threads.iter().map(|_| Default::default()).collect(),
            backoff: StealBackoff::default(),
            has_left_work: Cell::new(false),
            loot: RefCell::new(Vec::with_capacity(index.map_or(0, |_| RunQueue::MAX_LOOT))),
            spare_batch: Cell::new(None),
            rng: core
                .settings
                .seed
                .filter(|_| index == Some(Core::FRAME_THREAD))
                .map(SeededRng::new),
        }
    }

    #[inline]
    pub(crate) fn index(&self) -> Option<usize> {
        self.index
    }

    #[inline]
    pub(super) fn queue(&self) -> Option<&RunQueue> {
        self.queue.as_deref()
    }

    #[inline]
    pub(crate) fn mailbox(&self) -> Option<&Arc<Mailbox>> {
        self.mailbox.as_ref()
    }

    #[inline]
    pub(crate) fn reach(&self) -> Reach {
        self.reach.get()
    }

    pub(crate) fn set_reach(&self, reach: Reach) {
        self.reach.set(reach);
    }

    #[inline]
    pub(crate) fn is_in_gap(&self) -> bool {
        self.is_in_gap.get()
    }

    pub(crate) fn set_in_gap(&self, is_in_gap: bool) {
        self.is_in_gap.set(is_in_gap);
    }

    /// Whether this thread's picks follow a seed.
    #[inline]
    pub(crate) fn is_seeded(&self) -> bool {
        self.rng.is_some()
    }

    /// Adds a poll to the digest of a seeded run. A task is known by its slot in its scope, which
    /// editing the program's source does not change.
    pub(crate) fn note_poll(&self, lane: Lane, task: &Header) {
        let slot = task.key().map_or(0, |key| key as u64 + 1);
        let event = slot << 8 | (lane.index() as u64) << 2 | task.traits().place() as u64;
        self.rng.iter().for_each(|rng| rng.note(event));
    }

    /// A digest of the seed and of every poll so far.
    pub(crate) fn poll_order(&self) -> Option<u64> {
        self.rng.as_ref().map(SeededRng::digest)
    }

    /// The lanes with work in this thread's own queue, at a glance.
    #[inline]
    pub(crate) fn own_lanes(&self) -> Lanes {
        self.queue().map_or(Lanes::NONE, RunQueue::glance)
    }

    /// The lanes in reach with work in this thread's mailbox, at a glance.
    #[inline]
    pub(crate) fn mail(&self) -> Lanes {
        self.mailbox().map_or(Lanes::NONE, |mailbox| mailbox.glance()) & self.reach().local
    }

    /// Keeps a plain task that is no step until the next pick, which may well choose it again.
    #[inline]
    pub(crate) fn carry(&self, lane: Lane, ready: Ready) {
        let earlier = self.carried.replace(Some((lane, ready)));
        debug_assert!(earlier.is_none(), "every pick puts down what is carried");
    }

    /// How long to wait before the next look at other threads' queues.
    pub(crate) fn pause_before_theft(&self, now: Instant) -> Duration {
        self.backoff.pause(now)
    }

    /// Whether the latest look elsewhere found work, and left it to its owner.
    pub(crate) fn has_left_work(&self) -> bool {
        self.has_left_work.get()
    }

    /// An empty batch that nothing else refers to.
    pub(crate) fn empty_batch(&self, core: &Core) -> Arc<Batch> {
        if let Some(mut spare) = self.spare_batch.take() {
            match Arc::get_mut(&mut spare) {
                Some(unshared) => {
                    unshared.reset();
                    return spare;
                }
                None => core.queues.batches.put(spare),
            }
        }
        core.queues.batches.take()
    }

    /// Counts a pick that passes over less urgent work, and returns whether that is due its share.
    #[inline]
    pub(super) fn is_share_due(&self) -> bool {
        increment(&self.passed_over) > SHARE_INTERVAL
    }

    /// Counts a pick from a free lane, unless it is the one that is to relieve other threads.
    #[inline]
    pub(super) fn count_unless_relief_is_due(&self) -> bool {
        let is_ordinary = !self.picks.get().wrapping_add(1).is_multiple_of(RELIEF_INTERVAL);
        self.picks.set(self.picks.get().wrapping_add(u32::from(is_ordinary)));
        is_ordinary
    }
}

#[inline]
fn increment(counter: &Cell<u32>) -> u32 {
    counter.set(counter.get().wrapping_add(1));
    counter.get()
}

/// The most urgent work in reach, or `None` if this thread's own queues have nothing in reach.
#[inline]
pub(crate) fn pick(thread: &ThreadContext) -> Option<Picked> {
    let picked = pick_among_own_and_hinted(thread);
    put_down_carried(thread);
    picked
}

#[inline]
pub(crate) fn put_down_carried(thread: &ThreadContext) {
    if let Some((lane, ready)) = thread.picker.carried.take() {
        push(&thread.core, Some(thread), lane, ready);
    }
}

#[inline]
fn pick_among_own_and_hinted(thread: &ThreadContext) -> Option<Picked> {
    let picker = &thread.picker;
    let reach = picker.reach();
    let mut heeded = reach.shared;
    loop {
        let carried = picker.carried.take();
        let carried_lane = carried.as_ref().map_or(Lanes::NONE, |(lane, _)| lane.only());
        picker.carried.set(carried);

        let (local, own) = (picker.mail(), (picker.own_lanes() | carried_lane) & reach.shared);
        let Some(best) = (local | own).first() else {
            picker.passed_over.set(0);
            return None;
        };
        let hinted = thread.core.queues.notices.hints.get() & heeded;

        let mut lane = best;
        let waiting = local | own | hinted;
        if waiting != best.only() {
            if let Some(shared) = lane_due_a_share(thread, waiting, local) {
                lane = shared;
            } else if let Some(urgent) = (hinted & best.above()).first() {
                lane = urgent;
            }
        } else {
            picker.passed_over.set(0);
        }

        let popped = if (local | own).has(lane) {
            take_own(thread, lane, local.has(lane), own.has(lane))
        } else {
            let fetched = fetch(thread, lane, Theft::Any);
            if fetched.is_none() {
                withdraw_hint(&thread.core, lane);
                // A job keeps its hint up, although the frame thread takes none between frames.
                if picker.is_in_gap() {
                    heeded = heeded.without(lane.only());
                }
            }
            fetched
        };
        if let Some(popped) = popped {
            return Some((lane, popped));
        }
    }
}

/// Whether less urgent lanes get no share beside `lane`. A phase is finite, and a long slice in the
/// middle of it would delay the frame.
#[inline]
pub(super) fn shares_nothing(core: &Core, lane: Lane) -> bool {
    lane.is_step() && core.queues.is_in_phases()
}

/// Counts a pick, and now and then names a less urgent lane that is to have it.
pub(super) fn lane_due_a_share(
    thread: &ThreadContext,
    waiting: Lanes,
    local: Lanes,
) -> Option<Lane> {
    let picker = &thread.picker;
    let first = waiting.first().filter(|&first| !shares_nothing(&thread.core, first))?;
    // A mailbox's free lane waits for the steps of its ring, as `take_own` explains.
    let behind_steps = Lanes::FREE_FRAME.filter(|free| local.has(free.promoted()));
    let starved = behind_steps.fold(waiting & first.below() & Lanes::SHARING, |lanes, lane| {
        if local.has(lane) { lanes.without(lane.only()) } else { lanes }
    });
    if starved.is_empty() {
        picker.passed_over.set(0);
        return None;
    }
    if !picker.is_share_due() {
        return None;
    }
    picker.passed_over.set(0);
    let after_last = picker.last_shared.get().and_then(|last| (starved & last.below()).first());
    picker.last_shared.set(after_last.or(starved.first()));
    picker.last_shared.get()
}

/// Pops from the mailbox or the thread's own queue. If both have the lane, they alternate.
#[inline]
fn take_own(
    thread: &ThreadContext,
    lane: Lane,
    in_mailbox: bool,
    in_queue: bool,
) -> Option<Popped> {
    let picker = &thread.picker;
    let is_shared = picker.reach().shared.has(lane);
    // Only this thread can take a local step, so those go first.
    let is_local_step = in_mailbox && lane.is_step();
    if !is_local_step
        && is_shared
        && let Some(first) = take_first_in_line(thread, lane)
    {
        return Some(first);
    }
    if !lane.is_step() && is_shared {
        if let Some(newcomer) = take_newcomer(thread, lane) {
            return Some(newcomer);
        }
        // Work that waits elsewhere joins the back of the lane, so that all of it gets its time.
        let is_relief_due = increment(&picker.picks).is_multiple_of(RELIEF_INTERVAL);
        if is_relief_due || !thread.core.queues.common[lane.index()].is_empty() {
            bring_in(thread, lane, is_relief_due);
        }
    }
    let alternate = || picker.is_mailbox_next.replace(!picker.is_mailbox_next.get());
    if in_mailbox && (!in_queue || lane.is_step() || alternate()) {
        let mut mailbox = picker.mailbox()?.queue.lock();
        // Module calls stay in order only if a mailbox's steps go before the rest of their ring.
        if Lanes::FREE_FRAME.has(lane) && mailbox.occupied().has(lane.promoted()) {
            return None;
        }
        let popped = mailbox.pop(lane)?;
        drop(mailbox);
        return recycle_if_spent(thread, popped);
    }
    let queue = picker.queue()?;
    match picker.carried.take() {
        Some((carried, ready)) if carried == lane => {
            if !queue.glance().has(lane) {
                return Some(Popped::Task(ready));
            }
            // One task goes in and one comes out, so an idle thread has nothing new to hear of.
            let mut locked = queue.lock();
            locked.push(lane, Work::Task(ready));
            let popped = locked.pop(lane);
            drop(locked);
            if let Some(Popped::Task(_)) = popped {
                return popped;
            }
            announce(&thread.core, lane);
            recycle_if_spent(thread, popped?)
        }
        other => {
            picker.carried.set(other);
            let popped = queue.lock().pop(lane)?;
            recycle_if_spent(thread, popped)
        }
    }
}

/// Straight after a yield, a few tasks that a timer or another thread has woken go next, and need not
/// wait for a whole round of slices. If one of those yields too, the next pick is the lane's.
#[inline]
fn take_newcomer(thread: &ThreadContext, lane: Lane) -> Option<Popped> {
    let (picker, common) = (&thread.picker, &thread.core.queues.common[lane.index()]);
    let in_a_row = picker.newcomers.take().filter(|&(own, _)| own == lane).map(|(_, count)| count);
    if common.is_empty() {
        return None;
    }
    let carried = picker.carried.take();
    let has_yielded = matches!(&carried, Some((own, ready)) if *own == lane && ready.has_yielded());
    picker.carried.set(carried);
    let count = match (has_yielded, in_a_row) {
        (true, None) => 1,
        (false, Some(count @ ..NEWCOMERS_PER_YIELD)) => count + 1,
        _ => return None,
    };
    let newcomer = common.pop().ok()?;
    picker.newcomers.set(Some((lane, count)));
    Some(Popped::Task(Ready::new(newcomer, None)))
}

/// The lanes in which [`take_first_in_line`] may find something.
#[inline]
pub(super) fn first_in_line(core: &Core) -> Lanes {
    core.board.glance() | core.queues.with_deadline.glance()
}

/// What goes before a lane's other `Send` work: a job, and then a deadline.
#[inline]
pub(super) fn take_first_in_line(thread: &ThreadContext, lane: Lane) -> Option<Popped> {
    let core = &thread.core;
    if !first_in_line(core).has(lane) {
        return None;
    }
    // Nothing says how long a piece of a job takes, so the frame thread risks none between frames.
    if core.board.glance().has(lane)
        && !thread.picker.is_in_gap()
        && let Some(helping) = core.board.join_in(lane)
    {
        return Some(Popped::Job(helping));
    }
    let queue = thread.picker.queue()?;
    // More urgent work may have called this thread away from a batch that goes before all the others.
    if let Some(begun) = queue.lock().batch_with_deadlines(lane) {
        return Some(Popped::Batch(begun));
    }
    let earliest = core.queues.with_deadline.lock().remove_earliest(lane)?;
    match earliest {
        Work::Task(ready) => Some(Popped::Task(ready)),
        // In the shared queue every thread would take from this one batch, and fight over its
        // cursor. Here it can still be stolen if a step is slow.
        Work::Batch(batch) => {
            queue.lock().push_front(lane, Work::Batch(batch.clone()));
            announce(core, lane);
            Some(Popped::Batch(batch))
        }
        Work::Sweep => Some(Popped::Sweep),
    }
}

#[inline]
pub(super) fn recycle_if_spent(thread: &ThreadContext, popped: Popped) -> Option<Popped> {
    let Popped::Spent(batch) = popped else { return Some(popped) };
    if let Some(older) = thread.picker.spare_batch.replace(Some(batch)) {
        thread.core.queues.batches.put(older);
    }
    None
}

/// Whether work that is more urgent than `lane`, and in this thread's reach, is queued.
pub(crate) fn is_urgent_work_waiting(thread: &ThreadContext, lane: Lane) -> bool {
    let (core, above) = (&thread.core, lane.above());
    if !(thread.picker.mail() & above).is_empty() {
        return true;
    }
    let hinted = core.queues.notices.hints.get() & thread.picker.reach().shared & above;
    if hinted.is_empty() {
        return false;
    }
    let queued = glance(core);
    hinted.without(queued).for_each(|lane| withdraw_hint(core, lane));
    !(hinted & queued).is_empty()
}

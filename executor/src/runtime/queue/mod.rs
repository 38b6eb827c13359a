//! Where ready work waits, and how a thread chooses its next piece.
//!
//! The frame thread and each worker have a queue of `Send` work, which the others steal from. Other
//! threads push such work to the common queue. Tasks with a deadline share a queue that is kept in
//! order, and tasks that are bound to a thread go to its [`Mailbox`].

mod batch_pool;
mod fetch;
mod mailbox;
mod pick;
mod push;
mod run_queue;
mod seeded;
mod seeded_rng;
mod steal_backoff;
mod streak;
mod work;

use std::sync::Arc;

use concurrent_queue::ConcurrentQueue;
use crossbeam_utils::CachePadded;

use crate::platform::atomic::{AtomicBool, Ordering, fence};

use super::idle::{self, Seat};
use super::lanes::SharedLanes;
use super::task::{Claim, Home, TaskRef};
use super::{Core, Lane, Lanes};

pub(crate) use batch_pool::BatchPool;
#[cfg(feature = "durable")]
pub(crate) use fetch::expose_arrivals;
pub(crate) use fetch::{Theft, look_elsewhere};
pub(crate) use mailbox::Mailbox;
pub(crate) use pick::{Picker, Reach, is_urgent_work_waiting, pick, put_down_carried};
pub(crate) use push::{promote_owed, push, push_front, push_plain, push_sweep};
pub(crate) use run_queue::RunQueue;
pub(crate) use seeded::pick_seeded;
pub(crate) use streak::{Streak, urgency_check};
pub(crate) use work::{Picked, Popped, Ready, Work};

pub(crate) struct Queues {
    notices: CachePadded<Notices>,
    /// In the order of the seats.
    of_threads: Box<[Arc<RunQueue>]>,
    with_deadline: RunQueue,
    /// By lane. It never holds a step.
    common: Box<[ConcurrentQueue<Claim>; Lane::COUNT]>,
    frame_mailbox: Arc<Mailbox>,
    batches: CachePadded<BatchPool>,
}

/// What every pick reads, and what changes a few times a frame at most.
#[derive(Default)]
struct Notices {
    /// The lanes in which `Send` work may be queued. A lane is removed only by a thread that has
    /// less urgent work to do and has found the lane empty everywhere.
    hints: SharedLanes,
    /// The frame thread is waiting for steps.
    in_phases: AtomicBool,
}

impl Queues {
    pub(crate) fn new(seats: &[Arc<Seat>], frame_thread: Home) -> Self {
        Self {
            notices: CachePadded::default(),
            of_threads: seats.iter().map(|_| Arc::new(RunQueue::for_stealing())).collect(),
            with_deadline: RunQueue::default(),
            common: Box::new(std::array::from_fn(|_| ConcurrentQueue::unbounded())),
            frame_mailbox: Mailbox::new(seats[Core::FRAME_THREAD].clone(), frame_thread),
            batches: CachePadded::default(),
        }
    }

    #[inline]
    pub(crate) fn frame_mailbox(&self) -> &Arc<Mailbox> {
        &self.frame_mailbox
    }

    pub(crate) fn batches(&self) -> &BatchPool {
        &self.batches
    }

    #[inline]
    pub(crate) fn is_in_phases(&self) -> bool {
        self.notices.in_phases.load(Ordering::Relaxed)
    }

    pub(crate) fn set_in_phases(&self, in_phases: bool) {
        self.notices.in_phases.store(in_phases, Ordering::Relaxed);
    }

    /// The queues of `Send` work that have a lock.
    fn shared(&self) -> impl Iterator<Item = &RunQueue> {
        self.of_threads.iter().map(|queue| &**queue).chain([&self.with_deadline])
    }

    fn common_lanes(&self) -> Lanes {
        let free = Lanes::ALL.without(Lanes::STEPS);
        let occupied = free.filter(|lane| !self.common[lane.index()].is_empty());
        occupied.fold(Lanes::NONE, |lanes, lane| lanes | lane.only())
    }

    /// The lanes in which `Send` tasks are queued. It sees every push that a later [`announce`] could
    /// fail to act on because of what this thread did before.
    pub(crate) fn occupied(&self) -> Lanes {
        fence(Ordering::SeqCst);
        self.shared().fold(self.common_lanes(), |lanes, queue| lanes | queue.lock().occupied())
    }

    /// How many tasks are in the common queue.
    pub(crate) fn arriving(&self) -> usize {
        self.common.iter().map(ConcurrentQueue::len).sum()
    }

    /// How many `Send` tasks and batches are queued.
    pub(crate) fn len(&self) -> usize {
        self.arriving() + self.shared().map(|queue| queue.lock().len()).sum::<usize>()
    }

    /// Shows `visit` the `Send` tasks that are queued singly, except those in the common queue.
    pub(crate) fn visit(&self, mut visit: impl FnMut(&TaskRef)) {
        self.shared().for_each(|queue| queue.lock().tasks().for_each(|task| visit(task)));
    }

    /// From now on, a `Send` task that has no thread's queue to go to is cancelled.
    pub(crate) fn close(&self) {
        self.common.iter().for_each(|lane| _ = lane.close());
        self.with_deadline.lock().close();
    }

    pub(crate) fn trim(&self) {
        self.shared().for_each(|queue| queue.lock().trim());
        self.frame_mailbox.trim();
        self.batches.trim();
    }
}

/// Follows every push of `Send` work. `idle::sleepers` says why no wake is lost.
#[inline(always)]
pub(crate) fn announce(core: &Core, lane: Lane) {
    core.queues.notices.hints.insert(lane);
    if core.idle.sleepers().is_anyone_to_rouse() {
        idle::rouse_for(core, lane.only());
    }
}

/// As [`Queues::occupied`], with the lanes of parallel jobs.
pub(crate) fn queued_lanes(core: &Core) -> Lanes {
    core.queues.occupied() | core.board.occupied()
}

/// The same at a glance, which may be stale.
pub(crate) fn glance(core: &Core) -> Lanes {
    let unlocked = core.queues.common_lanes() | core.board.glance();
    core.queues.shared().fold(unlocked, |lanes, queue| lanes | queue.glance())
}

/// Withdraws the hint for a lane that seems empty. A push that saw the hint still up is found here.
pub(crate) fn withdraw_hint(core: &Core, lane: Lane) {
    core.queues.notices.hints.remove(lane);
    if queued_lanes(core).has(lane) {
        core.queues.notices.hints.insert(lane);
    }
}

#[cfg(all(test, loom))]
impl Queues {
    pub(crate) fn hints(&self) -> &SharedLanes {
        &self.notices.hints
    }
}

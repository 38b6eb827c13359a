//! Who waits for which phase.
//!
//! The roster and the [`Beat`] are under one lock, so a wait is either listed before its phase
//! begins or sees that it has begun. A thread that is taking a step knows that the phase cannot
//! change, and collects its waiters privately to hand them in by the batch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use crate::phase::Phase;
use crate::priority::Priority;
use crate::protocol::Lane;

use super::{Batch, Beat, Header, Place, TaskPtr, TaskRef, Traits};

/// Whom a phase or a game timer wakes.
pub(crate) struct Waiter {
    /// The task that the wait was polled in, if the threads that run phases can poll it.
    pub(crate) task: Option<TaskRef>,
    /// The wait's waker, unless it is that task's own. `FuturesUnordered` makes such wakers.
    pub(crate) relay: Option<Waker>,
}

/// A waker that is not a task's own. It is woken before the phase's steps start.
pub(crate) struct Relay {
    pub(crate) waker: Waker,
    /// A task that is listed for the same phase, and so is not to be woken out of turn.
    pub(crate) listed: Option<TaskPtr>,
}

impl Relay {
    /// A task with a deadline *is* to be woken out of turn: that sorts it to the front of its lane.
    pub(crate) fn new(waker: Waker, task: Option<&TaskRef>) -> Self {
        let listed = task.filter(|task| !task.traits.any(Traits::DEADLINE)).map(TaskRef::ptr);
        Self { waker, listed }
    }
}

/// One coming occurrence of a phase. `Update` has two, because in `Input` one can wait for this
/// frame's or for the next's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot(u8);

impl Slot {
    pub(crate) const COUNT: usize = Phase::ALL.len() + 1;

    #[inline]
    pub(crate) fn of(phase: Phase, occurrence: u64) -> Self {
        let odd_update = phase == Phase::Update && occurrence % 2 == 1;
        Self(if odd_update { Phase::ALL.len() as u8 } else { phase as u8 })
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// The waiters of a slot that go to the same kind of queue and the same lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Column(usize);

impl Column {
    pub(crate) const COUNT: usize = 2 * Priority::ALL.len();

    #[inline]
    pub(crate) fn of(task: &Header) -> Self {
        Self(2 * task.ring.rank() + usize::from(task.traits.place() == Place::FrameThread))
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0
    }

    pub(crate) fn from_index(index: usize) -> Self {
        Self(index)
    }

    pub(crate) fn is_local(self) -> bool {
        self.0 % 2 == 1
    }

    pub(crate) fn lane(self) -> Lane {
        let ring = Priority::ALL[self.0 / 2];
        if ring.is_frame_ring() { Lane::step(ring) } else { Lane::free(ring) }
    }
}

/// A batch that a thread has filled, and has yet to hand in.
pub(crate) struct FullBatch {
    pub(crate) slot: Slot,
    pub(crate) column: Column,
    pub(crate) batch: Arc<Batch>,
}

impl FullBatch {
    pub(crate) const MOST_KEPT: usize = 16;
}

/// The waiters of one slot.
#[derive(Default)]
pub(crate) struct Enlisted {
    /// By column: each batch with the thread that filled it, in whose cache its tasks may be.
    pub(crate) batches: [Vec<(usize, Arc<Batch>)>; Column::COUNT],
    pub(crate) relays: Vec<Relay>,
}

impl Enlisted {
    pub(crate) fn is_empty(&self) -> bool {
        self.relays.is_empty() && self.batches.iter().all(Vec::is_empty)
    }

    /// Moves `tasks` to the end of a column.
    pub(crate) fn append(
        &mut self,
        column: Column,
        thread: usize,
        mut tasks: impl ExactSizeIterator<Item = TaskRef>,
        pool: &mut BatchPool,
    ) {
        let batches = &mut self.batches[column.index()];
        while tasks.len() > 0 {
            if batches.last().is_none_or(|(_, last)| last.room() == 0) {
                batches.push((thread, pool.take()));
            }
            let last = batches.last_mut().and_then(|(_, last)| Arc::get_mut(last));
            let last = last.expect("a batch is not shared until its phase begins");
            last.extend(tasks.by_ref().take(last.room()));
        }
    }
}

/// Spent batches, kept so that steady frames do not allocate.
#[derive(Default)]
pub(crate) struct BatchPool {
    spent: VecDeque<Arc<Batch>>,
    made: usize,
    has_run_out: bool,
}

impl BatchPool {
    const GROWTH: usize = 8;

    pub(crate) fn take(&mut self) -> Arc<Batch> {
        for _ in 0..self.spent.len() {
            let Some(mut batch) = self.spent.pop_front() else { break };
            // A thread may still be polling the batch's last task.
            if let Some(unshared) = Arc::get_mut(&mut batch) {
                unshared.reset();
                return batch;
            }
            self.spent.push_back(batch);
        }
        self.has_run_out = true;
        self.grow(Self::GROWTH);
        self.spent.pop_back().expect("it has just grown")
    }

    /// Follows a frame. How many batches the same tasks need depends on how the threads interleave,
    /// since one may be left a quarter empty. So a frame that ran out gets that much to spare.
    pub(crate) fn keep_margin(&mut self) {
        if std::mem::take(&mut self.has_run_out) {
            self.grow(Self::GROWTH + self.made / 3);
        }
    }

    fn grow(&mut self, count: usize) {
        self.made += count;
        // With room for those in use too.
        self.spent.reserve(self.made - self.spent.len());
        self.spent.extend(std::iter::repeat_with(|| Arc::new(Batch::new())).take(count));
    }

    pub(crate) fn put(&mut self, batch: Arc<Batch>) {
        self.spent.push_back(batch);
    }
}

#[derive(Default)]
pub(crate) struct Roster {
    pub(crate) beat: Beat,
    pub(crate) slots: [Enlisted; Slot::COUNT],
    pub(crate) pool: BatchPool,
    /// After shutdown nothing is listed, since a listed task keeps the executor's memory alive.
    pub(crate) closed: bool,
}

//! The waiters of one coming phase, sorted by where they will be queued.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use crate::phase::Phase;
use crate::priority::Priority;
use crate::runtime::queue::{RunQueue, Work};
use crate::runtime::task::{Batch, Header, Place, TaskId, TaskRef, Traits};
use crate::runtime::{Core, Lane};

/// One coming occurrence of a phase. `Update` has two, because in `Input` one can wait for this
/// frame's or for the next's.
///
/// It is an enum so that an `Option` of it, which every step writes and reads, is one byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Slot {
    #[default]
    Input,
    Fixed,
    EvenUpdate,
    Late,
    Render,
    OddUpdate,
}

impl Slot {
    pub(super) const COUNT: usize = Self::ALL.len();
    const ALL: [Self; Phase::ALL.len() + 1] =
        [Self::Input, Self::Fixed, Self::EvenUpdate, Self::Late, Self::Render, Self::OddUpdate];

    #[inline]
    pub(super) fn of(phase: Phase, occurrence: u64) -> Self {
        let is_odd_update = phase == Phase::Update && occurrence % 2 == 1;
        if is_odd_update { Self::OddUpdate } else { Self::ALL[phase as usize] }
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self as usize
    }
}

/// Whether the task's phase waits wake it through a [`Relay`], even with its own waker. That is how a
/// seeded run puts a task with a deadline first in its lane.
#[inline]
pub(super) fn goes_by_relay(core: &Core, task: &Header) -> bool {
    task.traits().any(Traits::DEADLINE) && core.settings.is_seeded()
}

/// The waiters of a slot that go to the same kind of queue and the same lane.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column(usize);

impl Column {
    /// Columns are queued in the order of their numbers, so a ring's deadlines are queued first.
    const HAS_NO_DEADLINE: usize = 1;
    const IS_LOCAL: usize = 2;
    pub(super) const COUNT: usize = 4 * Priority::ALL.len();

    #[inline]
    pub(super) fn of(core: &Core, task: &Header) -> Self {
        let is_local = task.traits().place() == Place::FrameThread;
        let has_deadline = task.traits().any(Traits::DEADLINE) && !goes_by_relay(core, task);
        Self(
            4 * task.ring().rank()
                + Self::IS_LOCAL * usize::from(is_local)
                + usize::from(!has_deadline),
        )
    }

    pub(super) fn at(index: usize) -> Self {
        Self(index)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0
    }

    pub(super) fn is_local(self) -> bool {
        self.0 & Self::IS_LOCAL != 0
    }

    pub(super) fn has_deadline(self) -> bool {
        self.0 & Self::HAS_NO_DEADLINE == 0
    }

    /// Whether its batches go back to the threads that filled them, in whose caches their tasks are.
    pub(super) fn is_kept_by_thread(self) -> bool {
        !self.is_local() && !self.has_deadline()
    }

    pub(super) fn lane(self) -> Lane {
        let ring = Priority::ALL[self.0 / 4];
        if ring.is_frame_ring() { Lane::step(ring) } else { Lane::free(ring) }
    }
}

/// A waker that is not a task's own. It is woken before the phase's steps start.
pub(super) struct Relay {
    pub(super) waker: Waker,
    /// A task that is listed for the same phase, and so is not to be woken ahead of its step.
    pub(super) listed: TaskId,
}

impl Relay {
    pub(super) fn new(core: &Core, waker: Waker, task: Option<&TaskRef>) -> Self {
        let listed = task.filter(|task| !goes_by_relay(core, task));
        Self { waker, listed: listed.map_or(TaskId::NONE, |task| task.id()) }
    }
}

/// The batches of one column that are to go to one queue, in the form in which that keeps them.
#[derive(Default)]
pub(super) struct BatchList {
    pub(super) batches: VecDeque<Work>,
    pub(super) waiters: usize,
}

impl BatchList {
    fn unshared(&mut self) -> impl DoubleEndedIterator<Item = &mut Batch> {
        self.batches.iter_mut().map(|work| match work {
            Work::Batch(batch) => {
                Arc::get_mut(batch).expect("a batch is not shared until its phase begins")
            }
            Work::Task(_) | Work::Sweep => unreachable!("a slot lists only batches"),
        })
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = Arc<Batch>> {
        self.waiters = 0;
        self.batches.drain(..).filter_map(|work| match work {
            Work::Batch(batch) => Some(batch),
            Work::Task(_) | Work::Sweep => None,
        })
    }
}

#[derive(Default)]
pub(super) struct Enlisted {
    /// By column, and then by thread. A column has no lists until it is first used.
    columns: [Vec<BatchList>; Column::COUNT],
    /// A bit for each column that holds a batch.
    occupied: u32,
    pub(super) relays: Vec<Relay>,
}

impl Enlisted {
    pub(super) fn is_empty(&self) -> bool {
        self.occupied == 0 && self.relays.is_empty()
    }

    fn list(&mut self, core: &Core, column: Column, thread: usize) -> &mut BatchList {
        let lists = &mut self.columns[column.index()];
        if lists.is_empty() {
            // A thread may first fill a batch after many frames, and must not allocate then.
            let room = if column.lane().is_step() { RunQueue::MOST_COPIED } else { 0 };
            let batches = || VecDeque::with_capacity(room);
            let count = if column.is_kept_by_thread() { core.idle.seats().len() } else { 1 };
            lists.resize_with(count, || BatchList { batches: batches(), waiters: 0 });
        }
        self.occupied |= 1 << column.index();
        &mut lists[if column.is_kept_by_thread() { thread } else { 0 }]
    }

    pub(super) fn push(&mut self, core: &Core, column: Column, thread: usize, batch: Arc<Batch>) {
        let list = self.list(core, column, thread);
        list.waiters += batch.len();
        list.batches.push_back(Work::Batch(batch));
    }

    /// Moves `tasks` to the end of a column.
    pub(super) fn append(
        &mut self,
        core: &Core,
        column: Column,
        thread: usize,
        mut tasks: impl ExactSizeIterator<Item = TaskRef>,
    ) {
        while tasks.len() > 0 {
            let list = self.list(core, column, thread);
            list.waiters += tasks.len();
            if let Some(last) = list.unshared().next_back() {
                last.extend(tasks.by_ref().take(last.room()));
            }
            list.waiters -= tasks.len();
            if tasks.len() > 0 {
                list.batches.push_back(Work::Batch(core.queues.batches().take()));
            }
        }
    }

    pub(super) fn mark_as_timers(&mut self) {
        let lists = self.columns.iter_mut().flatten();
        lists.flat_map(BatchList::unshared).for_each(Batch::mark_as_timers);
    }

    /// The columns that hold a batch, as bits. The caller empties them.
    pub(super) fn take_occupied(&mut self) -> u32 {
        std::mem::take(&mut self.occupied)
    }

    /// A column's lists, by thread.
    pub(super) fn lists(&mut self, column: Column) -> &mut [BatchList] {
        &mut self.columns[column.index()]
    }
}

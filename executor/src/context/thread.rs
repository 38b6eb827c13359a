//! One thread's private share of an executor.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crate::platform::atomic::Ordering;
use crate::platform::{Instant, Parker, defer};
use crate::protocol::{Credit, Dice, Lane, Lanes, Restraint};

use super::job_state::JobState;
use super::timetable::Timetable;
use super::{
    Batch, Beat, Column, Core, FullBatch, Mailbox, Rate, Ready, Recorder, RunQueue, Scope, Seat,
    Slot, TaskPtr, TaskRef, Traits, Work,
};

pub(crate) enum Role {
    FrameThread,
    /// With its index among the seats and queues.
    Worker(usize),
    Module(Arc<Mailbox>),
    Blocking,
}

/// What has happened during the current poll.
pub(crate) struct Marks;

impl Marks {
    /// The task has woken itself. Nothing else records that wake.
    pub(crate) const SELF_WOKEN: u8 = 1;
    pub(crate) const YIELDED: u8 = 2;
    /// It is the task's first since a pause held it.
    pub(crate) const RESUMED: u8 = 4;
    /// [`ThreadContext::slice`] belongs to it.
    pub(crate) const SLICED: u8 = 8;
}

/// The progress of a poll that calls `checkpoint`.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub(crate) end: Instant,
    pub(crate) last_read: Instant,
    /// The clock is read at every `stride`th checkpoint.
    pub(crate) stride: u8,
}

/// The lanes that a thread takes work from just now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// Of `Send` work.
    pub(crate) shared: Lanes,
    /// Of its mailbox.
    pub(crate) local: Lanes,
}

impl Reach {
    pub(crate) const ALL: Self = Self { shared: Lanes::ALL, local: Lanes::ALL };
    pub(crate) const STEPS: Self = Self { shared: Lanes::STEPS, local: Lanes::STEPS };
    pub(crate) const LOCAL: Self = Self { shared: Lanes::NONE, local: Lanes::ALL };
}

/// The state of this thread's choice among lanes and queues.
pub(crate) struct Picker {
    pub(crate) reach: Cell<Reach>,
    /// A task that has just yielded. It joins a queue at the next pick.
    pub(crate) carried: Cell<Option<(Lane, Ready)>>,
    /// Picks in a row that passed over a less urgent lane.
    pub(crate) passed_over: Cell<u32>,
    /// The lane that last got its share.
    pub(crate) last_shared: Cell<Option<Lane>>,
    pub(crate) picks: Cell<u32>,
    /// Oversized slices in a row that this thread has passed by.
    pub(crate) skips: Cell<u8>,
    /// For a worker that has turned away from a lane: the forecast's edition, and when it expires.
    pub(crate) abstains_until: Cell<(u64, u64)>,
    pub(crate) mailbox_turn: Cell<bool>,
    /// The lane that the last picks have passed by for tasks from outside, and how many there were.
    pub(crate) newcomers: Cell<Option<(Lane, u8)>>,
    /// Each queue's progress when this thread last looked.
    pub(crate) seen_progress: Box<[[Cell<u32>; Lane::COUNT]]>,
    pub(crate) restraint: Restraint,
    pub(crate) loot: RefCell<Vec<Work>>,
}

pub(crate) struct ThreadContext {
    pub(crate) core: Arc<Core>,
    /// The owner of the tasks without a group that this thread spawns.
    pub(crate) scope: Arc<Scope>,
    pub(crate) role: Role,
    queue: Option<Arc<RunQueue>>,
    mailbox: Option<Arc<Mailbox>>,
    pub(crate) seat: Arc<Seat>,
    pub(crate) parker: Parker,
    pub(crate) picker: Picker,

    /// The task whose code is running.
    polling: Cell<Option<TaskPtr>>,
    pub(crate) marks: Cell<u8>,
    /// If this is a step, which holds a unit of the step count: its generation.
    pub(crate) step: Cell<Option<u8>>,
    pub(crate) credit: Credit,
    /// The task that this thread has taken up to poll, until the poll or the task ends.
    pub(crate) claimed: Cell<Option<TaskPtr>>,
    /// Wakes of this task are dropped, because it is about to get its step.
    pub(crate) muted: Cell<Option<TaskPtr>>,
    /// The waiter that is taking its step in its turn, straight from its batch.
    turn: Cell<Option<TaskPtr>>,
    /// Where that waiter is to be listed after its poll, with the reference from the batch.
    pub(crate) next_turn: Cell<Option<Slot>>,
    /// A task whose group or follower is to be told once async-task has stored its output.
    pub(crate) ended: Cell<Option<TaskRef>>,

    /// Waiters that this thread has yet to hand in to the roster, by slot and then column.
    pub(crate) unlisted: RefCell<[Vec<TaskRef>; Slot::COUNT * Column::COUNT]>,
    /// Those that come before them. A list's bit in `dirty` stays set for these too.
    pub(crate) full_batches: RefCell<Vec<FullBatch>>,
    /// A batch that this thread has spent and will fill again, since it is in this thread's cache.
    pub(crate) spare_batch: Cell<Option<Arc<Batch>>>,
    /// Room for the waiters of one batch.
    pub(crate) run_buffer: Cell<Vec<TaskRef>>,
    /// A bit for each of the `unlisted` lists that may hold something.
    pub(crate) dirty: Cell<u64>,
    beat: RefCell<Beat>,
    pub(crate) timetable: Timetable,
    /// The rate of the group clock that was read last, with its version.
    pub(crate) rate: Cell<(u64, Rate)>,
    pub(crate) timers_armed: Cell<u64>,

    pub(crate) slice: Cell<Option<Slice>>,
    pub(crate) checkpoints_to_skip: Cell<u8>,
    /// How many the poll has passed, where there are `dice` and slices are not timed.
    pub(crate) checkpoints: Cell<u64>,
    /// When the thread must be done with work that is not a step.
    pub(crate) needed_at: Cell<Option<Instant>>,
    /// Whether the frame thread is between two paced frames, and for how many nanoseconds in all.
    pub(crate) is_in_gap: Cell<bool>,
    pub(crate) gap: Cell<u64>,
    /// How many `Send` steps the thread has caused, until the frame thread takes its count.
    pub(crate) shared_steps: Cell<usize>,
    pub(crate) jobs: JobState,
    /// The frame thread has them in a deterministic run.
    pub(crate) dice: Option<Dice>,
    pub(crate) recorder: Recorder,
}

impl ThreadContext {
    pub(crate) fn new(core: Arc<Core>, role: Role, seat: Arc<Seat>, parker: Parker) -> Self {
        let is_bound = matches!(role, Role::Module(_) | Role::Blocking);
        // A list may be first used after many frames, and must not allocate then.
        let unlisted = std::array::from_fn(|list| {
            let column = Column::from_index(list % Column::COUNT);
            let is_used = !is_bound && !column.is_local() && column.lane().is_step();
            Vec::with_capacity(if is_used { Batch::CAPACITY } else { 0 })
        });
        let picker = Picker {
            reach: Cell::new(if is_bound { Reach::LOCAL } else { Reach::ALL }),
            carried: Cell::new(None),
            passed_over: Cell::new(0),
            last_shared: Cell::new(None),
            picks: Cell::new(0),
            skips: Cell::new(0),
            abstains_until: Cell::new((0, 0)),
            mailbox_turn: Cell::new(false),
            newcomers: Cell::new(None),
            seen_progress: core.queues.iter().map(|_| Default::default()).collect(),
            restraint: Restraint::default(),
            loot: RefCell::new(Vec::with_capacity(if is_bound { 0 } else { RunQueue::MAX_LOOT })),
        };
        let jobs = JobState::new(core.worker_seats().len());
        let beat = RefCell::new(core.roster.lock().beat);
        let (queue, mailbox) = match &role {
            Role::FrameThread => (Some(Core::FRAME_THREAD), Some(&core.frame_mailbox)),
            Role::Worker(index) => (Some(*index), None),
            Role::Module(mailbox) => (None, Some(mailbox)),
            Role::Blocking => (None, None),
        };
        Self {
            scope: Scope::root(&core),
            dice: core.settings.seed.filter(|_| matches!(role, Role::FrameThread)).map(Dice::new),
            queue: queue.map(|index| core.queues[index].clone()),
            mailbox: mailbox.cloned(),
            core,
            role,
            seat,
            parker,
            picker,
            polling: Cell::new(None),
            marks: Cell::new(0),
            step: Cell::new(None),
            credit: Credit::default(),
            claimed: Cell::new(None),
            muted: Cell::new(None),
            turn: Cell::new(None),
            next_turn: Cell::new(None),
            ended: Cell::new(None),
            unlisted: RefCell::new(unlisted),
            full_batches: RefCell::new(Vec::with_capacity(FullBatch::MOST_KEPT)),
            spare_batch: Cell::new(None),
            run_buffer: Cell::new(Vec::with_capacity(if is_bound { 0 } else { Batch::CAPACITY })),
            dirty: Cell::new(0),
            beat,
            timetable: Timetable::default(),
            rate: Cell::new((0, Rate::ROOT)),
            timers_armed: Cell::new(0),
            slice: Cell::new(None),
            checkpoints_to_skip: Cell::new(0),
            checkpoints: Cell::new(0),
            needed_at: Cell::new(None),
            is_in_gap: Cell::new(false),
            gap: Cell::new(0),
            shared_steps: Cell::new(0),
            jobs,
            recorder: Recorder::default(),
        }
    }

    #[inline]
    pub(crate) fn is_frame_thread(&self) -> bool {
        matches!(self.role, Role::FrameThread)
    }

    /// The index of this thread's queue of `Send` work, if it has one.
    #[inline]
    pub(crate) fn index(&self) -> Option<usize> {
        match self.role {
            Role::FrameThread => Some(Core::FRAME_THREAD),
            Role::Worker(index) => Some(index),
            Role::Module(_) | Role::Blocking => None,
        }
    }

    #[inline]
    pub(crate) fn queue(&self) -> Option<&RunQueue> {
        self.queue.as_deref()
    }

    #[inline]
    pub(crate) fn mailbox(&self) -> Option<&Arc<Mailbox>> {
        self.mailbox.as_ref()
    }

    #[inline]
    pub(crate) fn mark(&self, marks: u8) {
        self.marks.set(self.marks.get() | marks);
    }

    #[inline]
    pub(crate) fn is_marked(&self, marks: u8) -> bool {
        self.marks.get() & marks != 0
    }

    #[inline]
    pub(crate) fn polling(&self) -> Option<TaskPtr> {
        self.polling.get()
    }

    /// Runs `body` as code of `task`, on a thread that is in no other task's code.
    #[inline(always)]
    pub(crate) fn as_outermost_task<R>(&self, task: &TaskRef, body: impl FnOnce() -> R) -> R {
        debug_assert!(self.polling.get().is_none());
        self.polling.set(Some(task.ptr()));
        self.seat.occupant.enter(task.ptr().addr(), task.site);
        let _leave = defer(|| {
            self.polling.set(None);
            self.seat.occupant.leave();
        });
        body()
    }

    /// Runs `body` as code of `task`.
    #[inline]
    pub(crate) fn as_task<R>(&self, task: &TaskRef, body: impl FnOnce() -> R) -> R {
        let Some(outer) = self.polling.get() else { return self.as_outermost_task(task, body) };
        self.polling.set(Some(task.ptr()));
        let _restore = defer(|| self.polling.set(Some(outer)));
        body()
    }

    /// Runs `body` as the turn of `task`, if it is one whose waits the timetable can answer. The
    /// caller holds a unit of the step count, and has updated the timetable since it took that.
    #[inline(always)]
    pub(crate) fn as_turn<R>(&self, task: &TaskRef, body: impl FnOnce() -> R) -> R {
        if !task.traits.has_steady_clock() && !task.traits.any(Traits::DEADLINE) {
            self.turn.set(Some(task.ptr()));
        }
        let _end = defer(|| self.turn.set(None));
        body()
    }

    /// Calls `body` if it is the turn of the task at `address`.
    #[inline(always)]
    pub(crate) fn with_turn(&self, address: usize, body: impl FnOnce(&TaskRef) -> bool) -> bool {
        match self.turn.get() {
            // SAFETY: `turn` is set only within `as_turn`, which is further up this stack and
            // borrows a reference to the task.
            Some(task) if task.addr() == address => body(&*unsafe { task.borrow() }),
            _ => false,
        }
    }

    /// Calls `body` with the task whose code is running.
    #[inline(always)]
    pub(crate) fn with_task<R>(&self, body: impl FnOnce(Option<&TaskRef>) -> R) -> R {
        // SAFETY: `polling` is set only within the `as_*task` functions. One is further up this
        // stack, and borrows a reference to the task.
        let task = self.polling.get().map(|task| unsafe { task.borrow() });
        body(task.as_deref())
    }

    /// The current beat. `body` must not call this again.
    #[inline(always)]
    pub(crate) fn with_beat<R>(&self, body: impl FnOnce(&Beat) -> R) -> R {
        let mut beat = self.beat.borrow_mut();
        if beat.number != self.core.notices.beat.load(Ordering::Acquire) {
            self.copy_beat(&mut beat);
        }
        body(&beat)
    }

    #[cold]
    fn copy_beat(&self, beat: &mut Beat) {
        *beat = self.core.roster.lock().beat;
    }
}

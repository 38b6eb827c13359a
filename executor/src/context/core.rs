//! What all the threads of one executor share.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Duration;

use concurrent_queue::ConcurrentQueue;
use crossbeam_utils::CachePadded;
use slab::Slab;

use crate::error::{MissedDeadline, TaskPanic};
use crate::platform::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering};
use crate::platform::{Mutex, discard};
use crate::policy::Headroom;
use crate::protocol::{Lane, SharedLanes, Sleepers, StepCount};

use super::backlog::Backlog;
use super::blocking_pool::BlockingPool;
use super::board::Board;
use super::clock::Agenda;
use super::forecast::Forecast;
use super::kinds::Kinds;
use super::roster::Roster;
use super::status::Status;
use super::{
    Clock, Mailbox, PanicPolicy, Recording, RunQueue, Runnable, Scope, Seat, Source, TaskRef,
    WallTimers,
};

pub(crate) type WakeHook = Box<dyn Fn() + Send + Sync>;

/// The settings that threads other than the frame thread need.
pub(crate) struct Settings {
    pub(crate) chain_limit: usize,
    pub(crate) slice: Duration,
    /// How long an idle thread looks for work before it parks.
    pub(crate) spin: Duration,
    pub(crate) max_spinners: usize,
    /// How many workers wake up ahead of a frame that is expected to need them.
    pub(crate) ready_workers: usize,
    pub(crate) max_blocking_threads: usize,
    /// Of a deterministic run.
    pub(crate) seed: Option<u64>,
    pub(crate) on_panic: PanicPolicy,
    pub(crate) on_wake: Option<WakeHook>,
}

/// The conditions that apply to every poll. They change under the lock of [`Core::status`].
#[derive(Default)]
pub(crate) struct Gate(AtomicU8);

impl Gate {
    pub(crate) const PAUSED: u8 = 1;
    /// Every task but `main` is cancelled.
    pub(crate) const CLOSED: u8 = 2;
    /// Shutdown has been asked for, and no pause applies any more.
    pub(crate) const ENDING: u8 = 4;

    #[inline]
    pub(crate) fn any(&self, bits: u8) -> bool {
        self.0.load(Ordering::Acquire) & bits != 0
    }

    pub(crate) fn set(&self, bits: u8) {
        self.0.fetch_or(bits, Ordering::AcqRel);
    }

    pub(crate) fn clear(&self, bits: u8) {
        self.0.fetch_and(!bits, Ordering::AcqRel);
    }
}

/// What every poll reads, and what changes a few times a frame at most.
#[derive(Default)]
pub(crate) struct Notices {
    pub(crate) gate: Gate,
    /// The `number` of the roster's beat.
    pub(crate) beat: AtomicU64,
    /// The lanes in which `Send` work may be queued. A lane is removed only by a thread that has
    /// less urgent work to do and has found the lane empty everywhere.
    pub(crate) hints: SharedLanes,
    /// The frame thread is waiting for steps.
    pub(crate) in_phases: AtomicBool,
}

/// The bookkeeping of the current phase.
#[derive(Default)]
pub(crate) struct PhaseLedger {
    pub(crate) steps: StepCount,
    /// How many tasks have `Flags::OWED`.
    pub(crate) owed: AtomicUsize,
    /// A step has made a parallel call that could use help.
    pub(crate) wants_helpers: AtomicBool,
    /// How many steps far down a chain of wakes have asked to run in this phase.
    pub(crate) chained: CachePadded<AtomicUsize>,
}

/// A module, for stopping it.
pub(crate) enum ModuleEntry {
    Thread(Arc<Mailbox>),
    /// With the number of its state in that thread's table.
    FrameThread {
        state: u64,
        name: String,
    },
}

pub(crate) struct Core {
    pub(crate) notices: CachePadded<Notices>,
    pub(crate) sleepers: CachePadded<Sleepers>,
    pub(crate) phase: CachePadded<PhaseLedger>,
    pub(crate) settings: Settings,
    pub(crate) active_workers: AtomicUsize,

    /// The frame thread's at index 0, then each worker's. So for `queues`, which has one more at
    /// the end: that of all `Send` tasks with a deadline.
    pub(crate) seats: Box<[Arc<Seat>]>,
    pub(crate) queues: Box<[Arc<RunQueue>]>,
    /// `Send` tasks from threads that have no queue of their own, by lane.
    pub(crate) common: Box<[ConcurrentQueue<Runnable>; Lane::COUNT]>,
    pub(crate) board: CachePadded<Board>,
    /// How many forks of threads with no context are on the board.
    pub(crate) guest_offers: AtomicUsize,
    pub(crate) forecast: CachePadded<Forecast>,
    pub(crate) kinds: Kinds,
    pub(crate) recording: Recording,
    pub(crate) headroom: Mutex<Headroom>,
    pub(crate) frame_mailbox: Arc<Mailbox>,
    pub(crate) blocking: Mutex<BlockingPool>,
    /// In order of creation. `None` once shutdown has taken them.
    pub(crate) modules: Mutex<Option<Vec<ModuleEntry>>>,

    pub(crate) roster: CachePadded<Mutex<Roster>>,
    pub(crate) agenda: Arc<Agenda>,
    pub(crate) steady_clock: Arc<Clock>,
    pub(crate) wall: Arc<WallTimers>,

    /// The scopes that have no parent.
    pub(crate) roots: Mutex<Slab<Weak<Scope>>>,
    /// Held while a cancellation or a change of pace goes down the tree of groups, so that two cannot cross.
    pub(crate) tree_change: Mutex<()>,
    /// The tasks whose wakes the executor's pause has kept, in order.
    pub(crate) held: Mutex<Vec<TaskRef>>,
    /// Whom to wake when a pause holds a task, by the task's address and the watch's serial.
    pub(crate) hold_watches: Mutex<BTreeMap<(usize, usize), Arc<Waker>>>,

    pub(crate) status: Mutex<Status>,
    /// How many tasks a graceful shutdown waits for.
    pub(crate) listeners: AtomicUsize,
    pub(crate) panics: Backlog<TaskPanic>,
    pub(crate) missed_deadlines: Backlog<MissedDeadline>,
}

impl Core {
    /// The index of the frame thread among the seats and queues.
    pub(crate) const FRAME_THREAD: usize = 0;

    pub(crate) fn new(settings: Settings, seats: Box<[Arc<Seat>]>) -> Arc<Self> {
        let (workers, is_deterministic) = (seats.len() - 1, settings.seed.is_some());
        let agenda = Arc::new(Agenda::default());
        Arc::new(Self {
            notices: CachePadded::default(),
            sleepers: CachePadded::new(Sleepers::new(workers)),
            phase: CachePadded::default(),
            settings,
            active_workers: AtomicUsize::new(workers),
            queues: (0..=seats.len()).map(|_| Arc::new(RunQueue::for_stealing())).collect(),
            common: Box::new(std::array::from_fn(|_| ConcurrentQueue::unbounded())),
            frame_mailbox: Arc::new(Mailbox::new(seats[Self::FRAME_THREAD].clone())),
            seats,
            blocking: Mutex::default(),
            modules: Mutex::new(Some(Vec::new())),
            roster: CachePadded::default(),
            steady_clock: Clock::root(Source::Steady, agenda.clone()),
            agenda,
            wall: Arc::new(WallTimers::new(is_deterministic)),
            roots: Mutex::default(),
            tree_change: Mutex::default(),
            held: Mutex::default(),
            hold_watches: Mutex::default(),
            status: Mutex::default(),
            listeners: AtomicUsize::new(0),
            panics: Backlog::default(),
            missed_deadlines: Backlog::default(),
            board: CachePadded::new(Board::with_room_for(workers + 1)),
            guest_offers: AtomicUsize::new(0),
            forecast: CachePadded::default(),
            kinds: Kinds::default(),
            recording: Recording::default(),
            headroom: Mutex::default(),
        })
    }

    #[inline]
    pub(crate) fn gate(&self) -> &Gate {
        &self.notices.gate
    }

    #[inline]
    pub(crate) fn deadline_queue(&self) -> &RunQueue {
        &self.queues[self.seats.len()]
    }

    pub(crate) fn frame_seat(&self) -> &Seat {
        &self.seats[Self::FRAME_THREAD]
    }

    pub(crate) fn worker_seats(&self) -> &[Arc<Seat>] {
        &self.seats[Self::FRAME_THREAD + 1..]
    }

    pub(crate) fn active_workers(&self) -> usize {
        self.active_workers.load(Ordering::Acquire)
    }

    pub(crate) fn root_scopes(&self) -> Vec<Arc<Scope>> {
        self.roots.lock().iter().filter_map(|(_, scope)| scope.upgrade()).collect()
    }
}

impl Drop for Core {
    /// The last task's memory can be what frees this, and async-task would turn a panic into an abort.
    fn drop(&mut self) {
        discard(self.settings.on_wake.take());
        let failure = self.status.lock().failure.take();
        discard(failure);
    }
}

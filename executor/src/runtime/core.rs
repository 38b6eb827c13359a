//! What all the threads of one executor share: a part for each subject, and no logic.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;

use super::Settings;
use super::admission::Deadlines;
use super::admission::Forecast;
use super::group::Gate;
use super::group::Groups;
use super::idle::Idle;
use super::idle::Seat;
use super::jobs::Board;
use super::observe::{Notes, Recording};
use super::phase::Roster;
use super::queue::Queues;
use super::step::StepCount;
use super::task::{ExecutorId, HomeKey};
use super::threads::Appointments;
use super::threads::BlockingPool;
use super::threads::Losses;
use super::threads::Modules;
use super::threads::Panics;
use super::threads::Requests;
use super::threads::Status;
use super::threads::WallTimers;
use super::wall_clock::WallClock;

pub(crate) struct Core {
    pub(crate) id: ExecutorId,
    pub(crate) settings: Settings,
    pub(crate) wall: WallClock,

    pub(crate) idle: Idle,
    pub(crate) steps: Arc<StepCount>,
    pub(crate) board: CachePadded<Board>,
    pub(crate) queues: Queues,
    pub(crate) gate: Gate,
    pub(crate) groups: Groups,
    pub(crate) roster: Roster,
    pub(crate) forecast: CachePadded<Forecast>,
    pub(crate) deadlines: Deadlines,
    pub(crate) recording: Recording,
    pub(crate) notes: Notes,
    pub(crate) blocking: BlockingPool,
    pub(crate) modules: Modules,
    pub(crate) timers: WallTimers,
    pub(crate) appointments: Appointments,
    pub(crate) status: Status,
    pub(crate) requests: Requests,
    pub(crate) panics: Panics,
    pub(crate) losses: Losses,
    /// What rooms share. They are built on the core, which therefore cannot name the type.
    pub(crate) rooms: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Core {
    /// The index of the frame thread among the seats and queues. The workers follow it.
    pub(crate) const FRAME_THREAD: usize = 0;

    /// Returns the key to the frame thread's tasks too.
    pub(crate) fn new(mut settings: Settings, seats: Box<[Arc<Seat>]>) -> (Arc<Self>, HomeKey) {
        let key = HomeKey::new();
        let core = Arc::new(Self {
            id: ExecutorId::new(),
            wall: WallClock::new(settings.is_seeded()),
            steps: Arc::new(StepCount::new(settings.chain_limit)),
            board: CachePadded::new(Board::with_room_for(seats.len())),
            queues: Queues::new(&seats, key.home()),
            gate: Gate::default(),
            groups: Groups::new(),
            roster: Roster::default(),
            forecast: CachePadded::default(),
            deadlines: Deadlines::default(),
            recording: Recording::default(),
            notes: Notes::default(),
            blocking: BlockingPool::default(),
            modules: Modules::new(),
            timers: WallTimers::default(),
            appointments: Appointments::default(),
            status: Status::default(),
            requests: Requests::default(),
            panics: Panics::default(),
            losses: Losses::default(),
            rooms: OnceLock::new(),
            idle: Idle::new(seats, settings.io_driver.take()),
            settings,
        });
        (core, key)
    }
}

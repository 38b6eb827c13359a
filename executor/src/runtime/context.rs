//! What one thread keeps to itself: a part for each subject, and no logic.

use std::sync::Arc;

use crate::platform::Parker;

use super::Core;
use super::admission::Allowance;
use super::group::RateCache;
use super::group::Scope;
use super::idle::Seat;
use super::jobs::JobState;
use super::observe::Recorder;
use super::phase::Timetable;
use super::phase::Unlisted;
use super::queue::{Mailbox, Picker};
use super::step::Stepper;
use super::task::{HomeKey, Poller};

/// The kind of thread that a context is made for.
pub(crate) enum Role {
    FrameThread(HomeKey),
    /// With its index among the seats and queues.
    Worker(usize),
    Module(Arc<Mailbox>, HomeKey),
    Blocking,
}

pub(crate) struct ThreadContext {
    pub(crate) core: Arc<Core>,
    pub(crate) parker: Parker,

    pub(crate) poller: Poller,
    pub(crate) seat: Arc<Seat>,
    pub(crate) stepper: Stepper,
    pub(crate) jobs: JobState,
    pub(crate) picker: Picker,
    /// The owner of the tasks without a group that this thread spawns.
    pub(crate) scope: Arc<Scope>,
    pub(crate) rates: RateCache,
    pub(crate) timetable: Timetable,
    pub(crate) unlisted: Unlisted,
    pub(crate) allowance: Allowance,
    pub(crate) recorder: Recorder,
}

impl ThreadContext {
    pub(crate) fn new(core: Arc<Core>, role: Role, seat: Arc<Seat>, parker: Parker) -> Self {
        let (index, mailbox, key) = match role {
            Role::FrameThread(key) => {
                (Some(Core::FRAME_THREAD), Some(core.queues.frame_mailbox().clone()), Some(key))
            }
            Role::Worker(index) => (Some(index), None, None),
            Role::Module(mailbox, key) => (None, Some(mailbox), Some(key)),
            Role::Blocking => (None, None, None),
        };
        Self {
            poller: Poller::new(core.id, key, seat.current_poll().clone()),
            stepper: Stepper::new(core.steps.clone()),
            jobs: JobState::new(core.idle.worker_seats().len()),
            picker: Picker::new(&core, index, mailbox),
            scope: Scope::root(&core),
            rates: RateCache::default(),
            timetable: Timetable::new(core.roster.beat()),
            unlisted: Unlisted::new(index.is_some()),
            allowance: Allowance::default(),
            recorder: Recorder::default(),
            core,
            seat,
            parker,
        }
    }

    /// This thread's index among the seats and queues, if it is the frame thread or a worker.
    #[inline]
    pub(crate) fn index(&self) -> Option<usize> {
        self.picker.index()
    }

    /// Whether the thread runs only blocking closures.
    pub(crate) fn is_for_blocking(&self) -> bool {
        self.index().is_none() && self.picker.mailbox().is_none()
    }

    #[inline]
    pub(crate) fn is_frame_thread(&self) -> bool {
        self.index() == Some(Core::FRAME_THREAD)
    }
}

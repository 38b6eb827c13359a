//! Wall timers that an idle worker fires itself, for the ticks of rooms.
//!
//! A wall timer wakes the timer thread, which then wakes a worker. With thousands of short ticks a
//! second those wakes cost more than the ticks, and on a busy machine the second can wait milliseconds
//! for a core. So one worker, the *keeper*, sleeps until the next *appointment* and then runs its task.
//! While the polls that are due are brief it takes them one at a time, and no other thread wakes.
//!
//! Before it does anything else, the keeper gives up the duty: to an idle worker, or else to the timer
//! thread. The next worker that goes to sleep takes it over.
//!
//! # Why no wake is lost
//!
//! Nothing but punctuality depends on the keeper. While there is an appointment, one ordinary wall
//! timer, the *backstop*, is set for no later than [`PATIENCE`] after the first. Whoever changes the
//! appointments or the duty restores that before letting go of the lock, and so does the backstop when
//! it fires. If the first is that late by then, the timer thread takes the duty and fires all that are due.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::task::TaskId;
use crate::runtime::{Core, Origin, TimerKey};

/// How long an appointment is put off, in nanoseconds, if that lets one wake serve the next one too.
const SLACK: u64 = 50_000;
/// Polls that add up to no more than this are not worth the wake of a second worker.
const BRIEF: u64 = 300_000;
/// How long a keeper whose poll turns out to be slow can keep the others waiting. To watch for that, the
/// timer thread wakes about once in this time.
const PATIENCE: u64 = 4_000_000;

/// In place of the keeper's index: a worker that is awake will either take the duty or pass it on.
const VACANT: usize = usize::MAX;
/// Likewise. It also has the duty while there are no appointments.
const TIMER_THREAD: usize = usize::MAX - 1;

/// Times are offsets on the wall clock, and lengths are nanoseconds.
pub(crate) struct Appointment {
    /// One of this executor's own tasks, so it does not panic.
    pub(crate) waker: Waker,
    /// Of those that are due, the keeper takes the one with the earliest first.
    pub(crate) deadline: u64,
    /// How long the poll is expected to take.
    pub(crate) length: u64,
    pub(crate) origin: Origin,
}

/// When it is due, and a serial.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AppointmentKey(u64, u64);

pub(crate) struct Appointments {
    /// Who has the duty. It changes under the lock, and is only a hint without that.
    keeper: AtomicUsize,
    /// How many there are. It too is a hint, which spares a program without rooms the lock.
    count: AtomicUsize,
    diary: Mutex<Diary>,
}

#[derive(Default)]
struct Diary {
    entries: BTreeMap<AppointmentKey, Appointment>,
    next_serial: u64,
    /// When the keeper will wake, if it is asleep.
    keeper_wakes_at: Option<u64>,
    /// When it is set for, and its timer.
    backstop: Option<(u64, TimerKey)>,
}

impl Default for Appointments {
    fn default() -> Self {
        Self { keeper: TIMER_THREAD.into(), count: 0.into(), diary: Mutex::default() }
    }
}

impl Appointments {
    /// # Panics
    ///
    /// If the system refuses the timer thread.
    pub(crate) fn make(&self, core: &Arc<Core>, due: u64, entry: Appointment) -> AppointmentKey {
        let mut diary = self.diary.lock();
        let key = AppointmentKey(due, diary.next_serial);
        diary.next_serial += 1;
        diary.entries.insert(key, entry);
        let must_wake = diary
            .keeper_wakes_at
            .take_if(|wakes_at| due.saturating_add(SLACK) < *wakes_at)
            .is_some();
        let keeper = self.keeper.load(Relaxed);
        self.unlock(core, diary);
        if must_wake {
            core.idle.seats()[keeper].unpark();
        }
        key
    }

    /// It does nothing if the appointment has been fired.
    pub(crate) fn cancel(&self, core: &Arc<Core>, key: AppointmentKey) {
        let mut diary = self.diary.lock();
        let _entry = diary.entries.remove(&key);
        self.unlock(core, diary);
    }

    /// The appointments, each with the moment when it is due.
    pub(crate) fn all(&self) -> Vec<(u64, Origin)> {
        self.diary.lock().entries.iter().map(|(key, entry)| (key.0, entry.origin)).collect()
    }

    /// Makes a worker that has lain down the keeper, unless another is. Returns when it must be up.
    pub(super) fn take_duty(&self, worker: usize) -> Option<u64> {
        if self.count.load(Relaxed) == 0 && !self.concerns(worker) {
            return None;
        }
        let mut diary = self.diary.lock();
        if !self.concerns(worker) && self.keeper.load(Relaxed) != TIMER_THREAD {
            return None;
        }
        let next = diary.next_wake();
        self.set_keeper(&mut diary, if next.is_some() { worker } else { TIMER_THREAD });
        diary.keeper_wakes_at = next;
        next
    }

    /// Whether `worker` must call [`Self::give_up_duty`] before it runs other work.
    #[inline]
    pub(super) fn concerns(&self, worker: usize) -> bool {
        let keeper = self.keeper.load(Relaxed);
        keeper == worker || keeper == VACANT
    }

    /// Fires what is due, for a worker that is searching. Returns whether that was one brief poll, during
    /// which the worker keeps the duty.
    #[inline]
    pub(super) fn fire_due(&self, core: &Core, worker: usize) -> bool {
        self.concerns(worker) && self.fire_as_keeper(core, worker)
    }

    fn fire_as_keeper(&self, core: &Core, worker: usize) -> bool {
        let (now, mut diary) = (core.wall.now(), self.diary.lock());
        if !self.concerns(worker) {
            return false;
        }
        self.set_keeper(&mut diary, worker);
        if let Some(entry) = diary.take_one_if_all_are_brief(now) {
            drop(diary);
            entry.waker.wake();
            return true;
        }
        let due = diary.take_due(now);
        drop(diary);
        due.into_iter().for_each(|entry| entry.waker.wake());
        false
    }

    /// For a worker that is not searching, and may now be away for long.
    #[inline(never)]
    pub(super) fn give_up_duty(&self, core: &Arc<Core>, worker: usize) {
        let mut diary = self.diary.lock();
        if !self.concerns(worker) {
            return;
        }
        let has_heir = !diary.entries.is_empty() && core.idle.sleepers().any_worker_idle();
        self.set_keeper(&mut diary, if has_heir { VACANT } else { TIMER_THREAD });
        self.unlock(core, diary);
        if has_heir && core.idle.sleepers().searching() == 0 {
            core.idle.rouse_workers(1);
        }
    }

    fn on_backstop(&self, core: &Arc<Core>) {
        let (now, mut diary) = (core.wall.offset(core.wall.shown()), self.diary.lock());
        diary.clear_backstop(core);
        if diary.first_due().is_some_and(|first| first.saturating_add(PATIENCE) <= now) {
            self.set_keeper(&mut diary, TIMER_THREAD);
        }
        let has_duty = self.keeper.load(Relaxed) == TIMER_THREAD;
        let due = if has_duty { diary.take_due(now) } else { Vec::new() };
        self.unlock(core, diary);
        due.into_iter().for_each(|entry| entry.waker.wake());
    }

    fn set_keeper(&self, diary: &mut Diary, keeper: usize) {
        // Busy workers read this word before each poll, so it is not written for nothing.
        if self.keeper.load(Relaxed) != keeper {
            self.keeper.store(keeper, Relaxed);
        }
        diary.keeper_wakes_at = None;
    }

    /// Brings the backstop forward if it must be, and lets go of the lock. A backstop that is too early
    /// is left, since the timer thread will wake for it in any case.
    fn unlock(&self, core: &Arc<Core>, mut diary: MutexGuard<'_, Diary>) {
        self.count.store(diary.entries.len(), Relaxed);
        let needed_at = if self.keeper.load(Relaxed) == TIMER_THREAD {
            diary.next_wake()
        } else {
            diary.first_due().map(|first| first.saturating_add(PATIENCE))
        };
        match needed_at {
            None => diary.clear_backstop(core),
            Some(moment) if diary.backstop.is_some_and(|(set_for, _)| set_for <= moment) => {}
            Some(moment) => diary.set_backstop(core, moment),
        }
    }
}

impl Diary {
    fn first_due(&self) -> Option<u64> {
        self.entries.first_key_value().map(|(key, _)| key.0)
    }

    fn next_wake(&self) -> Option<u64> {
        let mut moments = self.entries.keys().map(|key| key.0);
        let (first, second) = (moments.next()?, moments.next());
        // The second would be due by the time that a thread had woken and run the first.
        let is_worth_waiting = second.is_some_and(|second| second - first <= 3 * SLACK);
        Some(if is_worth_waiting { first.saturating_add(SLACK) } else { first })
    }

    fn take_one_if_all_are_brief(&mut self, now: u64) -> Option<Appointment> {
        /// What a poll costs the executor, which also keeps this search short.
        const OVERHEAD: u64 = 2_000;

        let (mut total, mut earliest) = (0_u64, None);
        for (&key, entry) in self.entries.iter().take_while(|(key, _)| key.0 <= now) {
            total = total.saturating_add(entry.length).saturating_add(OVERHEAD);
            if total > BRIEF {
                return None;
            }
            earliest = earliest.into_iter().chain([(entry.deadline, key)]).min();
        }
        self.entries.remove(&earliest?.1)
    }

    /// By deadline, since a worker may take the first before the others have been woken.
    fn take_due(&mut self, now: u64) -> Vec<Appointment> {
        let mut due = Vec::new();
        while let Some(first) = self.entries.first_entry().filter(|first| first.key().0 <= now) {
            due.push(first.remove());
        }
        due.sort_by_key(|entry| entry.deadline);
        due
    }

    fn set_backstop(&mut self, core: &Arc<Core>, moment: u64) {
        self.clear_backstop(core);
        let waker = Waker::from(Arc::new(Backstop(Arc::downgrade(core))));
        let origin = Origin { task: TaskId::NONE, site: std::panic::Location::caller(), since: 0 };
        // After a shutdown no timer is set, and no task is left to wake.
        let timer = core.timers.set(core, core.wall.instant(moment), waker, origin);
        self.backstop = timer.map(|timer| (moment, timer));
    }

    fn clear_backstop(&mut self, core: &Core) {
        if let Some((_, timer)) = self.backstop.take() {
            core.timers.cancel(timer);
        }
    }
}

struct Backstop(Weak<Core>);

impl Wake for Backstop {
    fn wake(self: Arc<Self>) {
        if let Some(core) = self.0.upgrade() {
            core.appointments.on_backstop(&core);
        }
    }
}

//! A clock that stands still while any thread has something to do.
//!
//! Once all threads wait, it jumps to the earliest moment that one of them waits for. So work takes
//! exactly as long as it says, with [`Clock::sleep`], however the system treats the threads.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use framebeat::__private::{ManualClock, set_manual_clock};
use framebeat::Executor;
use framebeat_tests::{HOUR, ms};

/// How long one turn of a spinning thread takes.
const SPIN: Duration = Duration::from_micros(50);

#[derive(Clone)]
pub struct Clock(Arc<Shared>);

struct Shared {
    threads: usize,
    now: Mutex<Instant>,
    /// The threads that have found no reason to go on since any other last ran, with their deadlines.
    idle: Mutex<HashMap<ThreadId, Option<Instant>>>,
    look_again: Condvar,
    is_released: AtomicBool,
}

impl Clock {
    /// A clock for the executor's workers and this thread.
    pub fn of(exec: &Executor) -> Self {
        Self::with_other_threads(exec, 0)
    }

    /// Time passes only while `others` more threads wait on it too.
    pub fn with_other_threads(exec: &Executor, others: usize) -> Self {
        let shared = Arc::new(Shared {
            threads: exec.handle().workers() + 1 + others,
            now: Mutex::new(Instant::now() + HOUR),
            idle: Mutex::default(),
            look_again: Condvar::new(),
            is_released: AtomicBool::new(false),
        });
        set_manual_clock(exec, shared.clone());
        Self(shared)
    }

    pub fn now(&self) -> Instant {
        self.0.now()
    }

    pub fn sleep(&self, length: Duration) {
        self.0.sleep(length);
    }

    pub fn sleep_until(&self, moment: Instant) {
        self.sleep(moment - self.now());
    }

    /// Blocks until `is_done` or `deadline`, and tells whether it was the first.
    pub fn wait(&self, deadline: Option<Instant>, is_done: impl Fn() -> bool) -> bool {
        self.0.park(deadline, &is_done)
    }

    /// Follows the end of a thread that the clock counts. From now on a sleep waits for no other.
    pub fn release(&self) {
        self.0.is_released.store(true, SeqCst);
    }

    pub fn is_released(&self) -> bool {
        self.0.is_released.load(SeqCst)
    }
}

impl Shared {
    fn sleep(&self, length: Duration) {
        let end = self.now() + length;
        self.park(Some(end), &|| self.is_released.load(SeqCst));
        self.move_to(end);
    }

    fn move_to(&self, moment: Instant) {
        let mut now = self.now.lock().unwrap();
        *now = moment.max(*now);
    }
}

impl ManualClock for Shared {
    fn now(&self) -> Instant {
        *self.now.lock().unwrap()
    }

    fn park(&self, deadline: Option<Instant>, is_unparked: &dyn Fn() -> bool) -> bool {
        let (thread, mut idle) = (thread::current().id(), self.idle.lock().unwrap());
        // What this thread has done since it last waited may end the wait of any other.
        idle.clear();
        self.look_again.notify_all();
        loop {
            let was_unparked = is_unparked();
            if was_unparked || deadline.is_some_and(|deadline| self.now() >= deadline) {
                idle.remove(&thread);
                return was_unparked;
            }
            idle.insert(thread, deadline);
            if idle.len() == self.threads
                && let Some(&earliest) = idle.values().flatten().min()
            {
                self.move_to(earliest);
                idle.clear();
                self.look_again.notify_all();
            } else {
                // The timeout finds an unpark by a thread that is still busy.
                idle = self.look_again.wait_timeout(idle, ms(2)).unwrap().0;
            }
        }
    }

    fn spin(&self) {
        self.sleep(SPIN);
    }
}

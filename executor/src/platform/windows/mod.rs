//! A parker for Windows, whose timed waits are precise and can still be interrupted.
//!
//! `parking` waits on a condition variable, and Windows ends such a wait only on a tick of its
//! clock, every 15.6 ms. So a timed wait here is for two kernel objects at once: a high-resolution
//! timer, and an event that an unpark sets. `parking` still remembers unparks, and does the waits
//! that have no time limit.
//!
//! # Why no wake is lost
//!
//! The waiter leaves its event under a lock, and then checks for an unpark. An unparker records its
//! unpark, and then looks for an event under the same lock. If the unparker has the lock first, the
//! waiter's check finds the unpark. If not, the unparker finds the event, which stays set until a
//! wait has seen it.

mod objects;

use std::cell::OnceCell;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Mutex, defer};

use objects::{Event, Signalled, Timer, wait_for_either};

#[derive(Debug, Default)]
pub(crate) struct Parker {
    plain: parking::Parker,
    awaited: AwaitedEvent,
    /// Made for the first timed wait. `None` if Windows refused them, as it does before version
    /// 1803 of Windows 10.
    objects: OnceCell<Option<(Arc<Event>, Timer)>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Unparker {
    plain: parking::Unparker,
    awaited: AwaitedEvent,
}

/// It holds the parker's event during a timed wait.
type AwaitedEvent = Arc<Mutex<Option<Arc<Event>>>>;

impl Parker {
    pub(crate) fn unparker(&self) -> Unparker {
        Unparker { plain: self.plain.unparker(), awaited: self.awaited.clone() }
    }

    pub(crate) fn park(&self) {
        self.plain.park();
    }

    /// Parks for `length` at most, and tells whether it was unparked.
    pub(crate) fn park_timeout(&self, length: Duration) -> bool {
        if length.is_zero() {
            return self.take_unpark();
        }
        let start = Instant::now();
        let make = || Some((Arc::new(Event::new().ok()?), Timer::new().ok()?));
        let objects = self.objects.get_or_init(make).as_ref();
        let precise = objects.and_then(|(event, timer)| self.wait(event, timer, length).ok());
        // A refusal costs only precision.
        precise.unwrap_or_else(|| self.plain.park_timeout(length.saturating_sub(start.elapsed())))
    }

    fn wait(&self, event: &Arc<Event>, timer: &Timer, length: Duration) -> io::Result<bool> {
        timer.start(length)?;
        *self.awaited.lock() = Some(event.clone());
        let _withdraw = defer(|| *self.awaited.lock() = None);
        // The event may have been set for an earlier wait, just as that ended by itself.
        while !self.take_unpark() {
            if wait_for_either(event, timer)? == Signalled::Timer {
                return Ok(self.take_unpark());
            }
        }
        Ok(true)
    }

    fn take_unpark(&self) -> bool {
        self.plain.park_timeout(Duration::ZERO)
    }
}

impl Unparker {
    /// Returns `false` if an unpark was remembered already. Whoever made that one sets the event.
    pub(crate) fn unpark(&self) -> bool {
        if !self.plain.unpark() {
            return false;
        }
        let awaited = self.awaited.lock().clone();
        // This fails only if other code has closed the handle. The timer then still ends the wait.
        let _ = awaited.map(|event| event.set());
        true
    }
}

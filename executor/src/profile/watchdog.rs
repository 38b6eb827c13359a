//! Naming a poll that blocks, while it still does.

use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::error::Error;
use crate::platform::{Instant, Parker, SLEEP_GRAIN, Thread, Unparker, later, spawn_thread};
use crate::runtime::idle::Seat;
use crate::runtime::observe::{Running, registered_task};
use crate::runtime::threads::{announce_thread, guarded};
use crate::runtime::{Core, ThreadKind};
use crate::task::Handle;

use super::summary::OneLine;
use super::threads::polling_threads;

const SHORTEST_LIMIT: Duration = Duration::from_millis(1);
const LOOKS_PER_LIMIT: u32 = 4;

/// A poll that has not returned within a [watchdog](Handle::watchdog)'s limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stall {
    /// The task's name, if it has one.
    pub name: Option<String>,
    /// Where the task was spawned, or the module call was made.
    pub site: &'static Location<'static>,
    /// The [path](crate::GroupHandle::path) of its group.
    pub group: Option<String>,
    /// The thread that it holds: `frame thread`, `worker N`, or a module's name.
    pub thread: String,
    /// It has lasted at least this long.
    pub lasted: Duration,
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "task `{}`", OneLine(name))?,
            None => write!(f, "a task")?,
        }
        self.group.iter().try_for_each(|path| write!(f, " in `{}`", OneLine(path)))?;
        let Self { site, thread, lasted, .. } = self;
        write!(f, " spawned at {site} has blocked {} for {lasted:.1?}", OneLine(thread))
    }
}

/// Keeps a watchdog running. It comes from [`Handle::watchdog`].
///
/// Dropping it waits for a call of the hook that is in progress. No other follows.
#[derive(Debug)]
#[must_use = "the watchdog stops when this is dropped"]
pub struct Watchdog {
    is_dropped: Arc<AtomicBool>,
    unparker: Unparker,
    /// Absent only during the drop.
    thread: Option<Thread>,
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        self.is_dropped.store(true, Ordering::Release);
        self.unparker.unpark();
        // The hook may be what drops it.
        #[cfg(not(loom))]
        if thread.thread().id() == std::thread::current().id() {
            return;
        }
        let _ = thread.join();
    }
}

impl Handle {
    /// Starts a thread that calls `hook` once for each poll that lasts longer than `limit`, while
    /// that poll is still blocking. It notices within one and a half times the limit, or later if
    /// the system is late in waking it. On Windows, allow about 2 ms more.
    ///
    /// If the whole process is stopped, by a debugger or a signal for example, that counts against a
    /// poll as about a quarter of the limit, however long it lasts.
    ///
    /// It watches the frame thread, the workers and the modules' threads, but not
    /// [`spawn_blocking`](crate::spawn_blocking). It needs no profiler, and adds nothing to a poll.
    /// A panic in `hook` is reported like a task's.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let exec = Executor::new();
    /// let limit = Duration::from_millis(100);
    /// let _watchdog = exec.handle().watchdog(limit, |stall| eprintln!("{stall}"))?;
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] for a limit under 1 ms, and [`Error::Thread`] if the system refuses
    /// the thread.
    pub fn watchdog(
        &self,
        limit: Duration,
        mut hook: impl FnMut(&Stall) + Send + 'static,
    ) -> Result<Watchdog, Error> {
        if limit < SHORTEST_LIMIT {
            return Err(Error::invalid("watchdog", format!("{limit:?} is not 1 ms or more")));
        }
        let (core, parker) = (self.core().clone(), Parker::default());
        let (unparker, is_dropped) = (parker.unparker(), Arc::new(AtomicBool::new(false)));
        let must_end = is_dropped.clone();
        let thread = spawn_thread("framebeat-watchdog", move || {
            announce_thread(&core, ThreadKind::Watchdog);
            let (mut polls, interval) = (HashMap::new(), limit / LOOKS_PER_LIMIT);
            let mut in_hook = Duration::ZERO;
            // Only the drop unparks it.
            while !parker.park_until(later(Instant::now(), interval)) {
                // The hook may take any time, or stop the watchdog, so each call has a fresh look.
                for (name, seat) in polling_threads(&core) {
                    if !must_end.load(Ordering::Acquire)
                        && let Some(stall) = look(&core, name, &seat, limit, in_hook, &mut polls)
                    {
                        let start = Instant::now();
                        guarded(&core, "the watchdog's hook", || hook(&stall));
                        in_hook += start.elapsed();
                    }
                }
            }
        })?;
        Ok(Watchdog { is_dropped, unparker, thread: Some(thread) })
    }
}

/// The poll that was last seen on a thread. Its moments are offsets on the wall clock.
struct WatchedPoll {
    /// It tells this poll from the thread's next.
    first_seen: u64,
    last_seen: u64,
    /// How long the watchdog had spent in its hook, in all, at `last_seen`.
    in_hook: Duration,
    /// How long it has lasted while the process was running.
    lasted: Duration,
    is_reported: bool,
}

impl WatchedPoll {
    fn new(first_seen: u64, now: u64, in_hook: Duration) -> Self {
        let last_seen = now.max(first_seen);
        Self { first_seen, last_seen, in_hook, lasted: Duration::ZERO, is_reported: false }
    }

    /// Adds the time since the last look, as far as the watchdog's own sleep and hook explain it. For
    /// the rest of it the watchdog was kept from running, so the poll may have been too.
    fn see_again(&mut self, now: u64, interval: Duration, in_hook: Duration) {
        let gap = Duration::from_nanos(now.saturating_sub(self.last_seen));
        self.lasted += gap.min(interval + SLEEP_GRAIN + (in_hook - self.in_hook));
        (self.last_seen, self.in_hook) = (self.last_seen.max(now), in_hook);
    }
}

/// `polls` has an entry for each seat's address.
fn look(
    core: &Core,
    thread: String,
    seat: &Arc<Seat>,
    limit: Duration,
    in_hook: Duration,
    polls: &mut HashMap<usize, WatchedPoll>,
) -> Option<Stall> {
    let now = core.wall.real_now();
    let Running { task, site, first_seen } = Running::on(core, seat)?;
    let new = || WatchedPoll::new(first_seen, now, in_hook);
    let poll = polls.entry(Arc::as_ptr(seat).addr()).or_insert_with(new);
    if poll.first_seen != first_seen {
        *poll = new();
    }
    poll.see_again(now, limit / LOOKS_PER_LIMIT, in_hook);
    if poll.lasted < limit || std::mem::replace(&mut poll.is_reported, true) {
        return None;
    }
    let task = registered_task(core, task);
    // If the poll has ended meanwhile, the address may be another task's.
    Running::on(core, seat).filter(|running| running.first_seen == first_seen)?;
    let site = site.or(task.as_ref().map(|task| task.site()))?;
    let group = task.as_ref().and_then(|task| task.group()?.path());
    let name = task.and_then(|task| task.name().map(str::to_owned));
    Some(Stall { name, site, group, thread, lasted: poll.lasted })
}

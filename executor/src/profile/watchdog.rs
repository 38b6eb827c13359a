//! Naming a poll that blocks, while it still does.

use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::error::Error;
use crate::platform::{Thread, nanos, spawn_thread};
use crate::runtime::Core;
use crate::runtime::idle::Seat;
use crate::runtime::observe::{Running, registered_task};
use crate::runtime::threads::guarded;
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
    running: Option<(mpsc::Sender<()>, Thread)>,
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.running.take() else { return };
        drop(stop);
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
    /// that poll is still blocking. It notices within one and a half times the limit.
    ///
    /// It watches the frame thread, the workers and the modules' threads, but not
    /// [`spawn_blocking`](crate::spawn_blocking). It needs no profiler, and adds nothing to a poll.
    /// A panic in `hook` is reported like a task's.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let exec = Executor::new();
    /// let _watchdog = exec.handle().watchdog(Duration::from_millis(100), |stall| eprintln!("{stall}"))?;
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
        let (core, (stop, stopped)) = (self.core().clone(), mpsc::channel());
        let thread = spawn_thread("framebeat-watchdog", move || {
            let mut reported = HashMap::new();
            while stopped.recv_timeout(limit / LOOKS_PER_LIMIT)
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                // The hook may take any time, or stop the watchdog, so each call has a fresh look.
                for (name, seat) in polling_threads(&core) {
                    if stopped.try_recv() == Err(mpsc::TryRecvError::Empty)
                        && let Some(stall) = look(&core, name, &seat, limit, &mut reported)
                    {
                        guarded(&core, "the watchdog's hook", || hook(&stall));
                    }
                }
            }
        })?;
        Ok(Watchdog { running: Some((stop, thread)) })
    }
}

/// `reported` has, by seat, when the poll that was last reported was first seen.
fn look(
    core: &Core,
    thread: String,
    seat: &Arc<Seat>,
    limit: Duration,
    reported: &mut HashMap<usize, u64>,
) -> Option<Stall> {
    let (now, key) = (core.wall.real_now(), Arc::as_ptr(seat).addr());
    let Running { task, site, first_seen } = Running::on(core, seat)?;
    let lasted = now.saturating_sub(first_seen);
    if lasted < nanos(limit) || reported.insert(key, first_seen) == Some(first_seen) {
        return None;
    }
    let task = registered_task(core, task);
    // If the poll has ended meanwhile, the address may be another task's.
    Running::on(core, seat).filter(|running| running.first_seen == first_seen)?;
    let site = site.or(task.as_ref().map(|task| task.site()))?;
    let group = task.as_ref().and_then(|task| task.group()?.path());
    let name = task.and_then(|task| task.name().map(str::to_owned));
    Some(Stall { name, site, group, thread, lasted: Duration::from_nanos(lasted) })
}

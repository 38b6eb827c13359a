//! Starting a runtime's threads as the program asked, and waiting for them to end.

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::support::{contain, lock, on_exit};

use super::Handle;

pub(super) type Hook = Option<Arc<dyn Fn() + Send + Sync>>;

pub(super) fn call(hook: &Hook) {
    hook.iter().for_each(|hook| hook());
}

#[derive(Clone)]
pub(super) struct ThreadSettings {
    pub(super) name: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    pub(super) stack_size: Option<usize>,
    pub(super) max_blocking: usize,
    pub(super) keep_alive: Duration,
    pub(super) on_start: Hook,
    pub(super) on_stop: Hook,
    pub(super) on_park: Hook,
    pub(super) on_unpark: Hook,
}

impl Default for ThreadSettings {
    fn default() -> Self {
        Self {
            name: None,
            stack_size: None,
            max_blocking: 512,
            keep_alive: Duration::from_secs(10),
            on_start: None,
            on_stop: None,
            on_park: None,
            on_unpark: None,
        }
    }
}

impl ThreadSettings {
    pub(super) fn name_or(&self, job: &str) -> String {
        // std panics on a NUL in a thread's name.
        self.name.as_ref().map_or_else(|| job.to_owned(), |name| name()).replace('\0', " ")
    }
}

pub(super) struct Threads {
    pub(super) settings: ThreadSettings,
    roll: Mutex<Roll>,
    none_left: Condvar,
}

#[derive(Default)]
struct Roll {
    running: usize,
    unjoined: Vec<JoinHandle<()>>,
}

impl Threads {
    pub(super) fn new(settings: ThreadSettings) -> Arc<Self> {
        Arc::new(Self { settings, roll: Mutex::default(), none_left: Condvar::new() })
    }

    pub(super) fn spawn(
        self: &Arc<Self>,
        job: &str,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let mut builder = thread::Builder::new().name(self.settings.name_or(job));
        if let Some(bytes) = self.settings.stack_size {
            builder = builder.stack_size(bytes);
        }
        let threads = self.clone();
        // Held across the spawn, so that the thread is listed before it can sign off.
        let mut roll = lock(&self.roll);
        let thread = builder.spawn(move || {
            let _sign_off = on_exit(|| {
                lock(&threads.roll).running -= 1;
                threads.none_left.notify_all();
            });
            body();
        })?;
        roll.running += 1;
        roll.unjoined.retain(|thread| !thread.is_finished());
        roll.unjoined.push(thread);
        Ok(())
    }

    /// Runs a thread's `body` inside the runtime, between the hooks.
    pub(super) fn run(&self, handle: &Handle, body: impl FnOnce()) {
        let _entered = handle.enter();
        contain(|| call(&self.settings.on_start));
        body();
        contain(|| call(&self.settings.on_stop));
    }

    /// Waits until every thread but the caller's has ended, or for `limit`.
    pub(super) fn join(&self, limit: Duration) {
        let roll = lock(&self.roll);
        let is_own = |thread: &JoinHandle<()>| thread.thread().id() == thread::current().id();
        let own = usize::from(roll.unjoined.iter().any(is_own));
        let waited = self.none_left.wait_timeout_while(roll, limit, |roll| roll.running > own);
        let (mut roll, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        let ended = if wait.timed_out() { Vec::new() } else { std::mem::take(&mut roll.unjoined) };
        drop(roll);
        ended.into_iter().filter(|thread| !is_own(thread)).for_each(|thread| drop(thread.join()));
    }
}

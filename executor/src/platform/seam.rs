//! The one place that chooses between std and loom, so that loom runs the real code.

use std::io;
use std::sync::{Arc, PoisonError};

#[cfg(loom)]
use loom::{sync, thread};
#[cfg(not(loom))]
use std::{sync, thread};

use crate::error::Error;

use super::HAS_THREADS;
use super::affinity::unpinned;
use super::timer_slack::with_usual_slack;

pub(crate) use sync::{MutexGuard, atomic, mpsc};

pub(crate) use thread::park as park_thread;

#[cfg(not(loom))]
pub(crate) use futures::task::AtomicWaker;

/// It shows loom the ordering that futures' own brings.
#[cfg(loom)]
#[derive(Default)]
pub(crate) struct AtomicWaker(Mutex<Option<std::task::Waker>>);

#[cfg(loom)]
impl AtomicWaker {
    pub(crate) fn register(&self, waker: &std::task::Waker) {
        *self.0.lock() = Some(waker.clone());
    }

    pub(crate) fn take(&self) -> Option<std::task::Waker> {
        self.0.lock().take()
    }

    pub(crate) fn wake(&self) {
        self.take().into_iter().for_each(std::task::Waker::wake);
    }
}

pub(crate) type Thread = thread::JoinHandle<()>;

/// Ends a [`park_thread`], on any thread at all.
pub(crate) struct ThreadWaker(thread::Thread);

impl ThreadWaker {
    pub(crate) fn current() -> Self {
        Self(thread::current())
    }

    pub(crate) fn unpark(&self) {
        self.0.unpark();
    }
}

/// A mutex without poisoning: no user code runs under the executor's locks.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The new thread inherits neither this one's pin nor its precise timers.
pub(crate) fn spawn_thread(
    name: &str,
    body: impl FnOnce() + Send + 'static,
) -> Result<Thread, Error> {
    let refused = |cause| Error::Thread { name: name.into(), cause: Arc::new(cause) };
    if !HAS_THREADS {
        return Err(refused(io::Error::new(
            io::ErrorKind::Unsupported,
            "this platform has no threads",
        )));
    }
    // std panics on a NUL in a thread's name.
    let builder = thread::Builder::new().name(name.replace('\0', " "));
    #[cfg(loom)]
    let builder = builder.stack_size(1 << 16);
    unpinned(|| with_usual_slack(|| builder.spawn(body))).map_err(refused)
}

/// How many threads of this process can run at once.
pub(crate) fn cores() -> usize {
    if cfg!(loom) { 1 } else { unpinned(std::thread::available_parallelism).map_or(1, usize::from) }
}

/// `thread_local!` with a constant initialiser, which loom's macro cannot parse.
macro_rules! thread_slot {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        #[cfg(not(loom))]
        std::thread_local!($(#[$doc])* static $name: $type = const { $value });
        #[cfg(loom)]
        loom::thread_local!(static $name: $type = $value);
    };
}
pub(crate) use thread_slot;

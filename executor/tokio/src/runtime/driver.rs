//! Keeping the reactor, and polling it from the workers if it has no thread of its own.
//!
//! Such a reactor is a current-thread runtime of tokio's, which polls for I/O inside `block_on`. A
//! worker is in tokio's async context already, so it steps out with `block_in_place` first.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use framebeat::__private::IoDriver;
use real_tokio::runtime::Runtime;
use real_tokio::sync::Semaphore;

use crate::context::{self, MODE, Mode};
use crate::support::lock;

pub(super) struct Driver {
    /// Present from the runtime's start to its shutdown. A thread that polls it has a share.
    reactor: Mutex<Option<Arc<Runtime>>>,
    /// It has no permits, and is closed at the shutdown.
    closed: Semaphore,
}

impl Driver {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { reactor: Mutex::new(None), closed: Semaphore::new(0) })
    }

    pub(super) fn install(&self, reactor: Runtime) {
        *lock(&self.reactor) = Some(Arc::new(reactor));
    }

    /// Polls until the shutdown. It is for a worker whose executor is stopping or has stopped, while
    /// destructors, `block_on` and blocking closures may still use sockets.
    pub(super) fn serve_to_the_end(&self) {
        self.run(async { drop(self.closed.acquire().await) });
    }

    /// Drops the reactor's tasks, fails its sockets, and waits for its threads for at most `limit`.
    /// If a worker is still polling it, that worker does so when it leaves.
    pub(super) fn shut_down(&self, limit: Option<Duration>) {
        let reactor = lock(&self.reactor).take().and_then(Arc::into_inner);
        self.closed.close();
        match (reactor, limit) {
            (Some(reactor), Some(limit)) => reactor.shutdown_timeout(limit),
            (reactor, _) => drop(reactor),
        }
    }

    fn run(&self, future: impl Future<Output = ()>) {
        real_tokio::task::block_in_place(|| {
            let Some(reactor) = lock(&self.reactor).clone() else { return };
            // Libraries' tasks run in here. They cannot hand the worker over, or wait for its loop.
            let _marks = (context::set(&MODE, Mode::Confined), context::ignore_yields());
            reactor.block_on(future);
        });
    }
}

impl IoDriver for Driver {
    fn wait(&self, until: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
        self.run(poll_fn(until));
    }

    fn look(&self) {
        // tokio polls for I/O before it resumes a future that has yielded.
        self.run(real_tokio::task::yield_now());
    }
}

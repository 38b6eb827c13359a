//! Putting a runtime together.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::ThreadId;
use std::time::Duration;

use framebeat::{Executor, Worker};

use crate::time::Clock;

use super::crew::Crew;
use super::current_thread::CurrentThread;
use super::frame_thread::{self, Orders};
use super::handle::Shared;
use super::metrics::Counters;
use super::threads::Threads;
use super::{Builder, FrameRuntime, Handle, Id, Runtime, reactor};

/// `local_thread` is the thread of a `LocalRuntime`.
pub(super) fn runtime(settings: &Builder, local_thread: Option<ThreadId>) -> io::Result<Runtime> {
    let can_pause = cfg!(feature = "test-util") && !settings.is_multi_thread;
    assert!(can_pause || !settings.start_paused, "`start_paused` needs a current-thread runtime");
    let clock = can_pause.then(|| Clock::new(settings.start_paused, settings.reactor_threads));
    let (threads, count) = (Threads::new(settings.threads.clone()), settings.workers()?);

    // An executor stays on the thread that built it, and a runtime may be sent anywhere.
    let (send_executor, built) = mpsc::channel();
    let (send_runtime, assembled) = mpsc::channel();
    threads.spawn("framebeat-frames", move || {
        match build_executor(Executor::builder().workers(count)) {
            Ok((executor, workers)) => {
                let _ = send_executor.send(Ok((executor.handle(), workers)));
                if let Ok((handle, reactor, orders)) = assembled.recv() {
                    frame_thread::serve(&handle, executor, reactor, orders);
                }
            }
            Err(error) => drop(send_executor.send(Err(error))),
        }
    })?;

    let assemble = || {
        let (executor, workers) = built.recv().map_err(io::Error::other)??;
        let (orders, received) = Orders::new();
        let handle = Handle(Arc::new(Shared {
            clock,
            local_thread,
            orders: Some(orders),
            ..describe(settings, executor, &threads, workers.len())
        }));
        let reactor = attach_reactor(settings, &handle)?;
        let _ = send_runtime.send((handle.clone(), reactor, received));
        Ok((handle, workers))
    };
    let assembled: io::Result<_> = assemble();
    drop(send_runtime);
    let (handle, mut workers) = assembled.inspect_err(|_| threads.join(Duration::MAX))?;

    if settings.is_multi_thread {
        let runtime = Runtime::from_parts(handle, None);
        Crew::start(runtime.handle(), workers)?;
        Ok(runtime)
    } else {
        let scheduler = CurrentThread::new(workers.remove(0), settings.event_interval);
        Ok(Runtime::from_parts(handle, Some(scheduler)))
    }
}

pub(super) fn frame_runtime<W: 'static>(
    settings: &Builder,
    executor: framebeat::Builder<W>,
) -> io::Result<FrameRuntime<W>> {
    assert!(!settings.start_paused, "`start_paused` needs a current-thread runtime");
    let threads = Threads::new(settings.threads.clone());
    let (executor, workers) = build_executor(executor)?;
    let shared = describe(settings, executor.handle(), &threads, workers.len());
    let handle = Handle(Arc::new(Shared { is_multi_thread: true, ..shared }));
    // The workers go before the executor, which would wait for them.
    let reactor = match attach_reactor(settings, &handle) {
        Ok(reactor) => reactor,
        Err(error) => {
            drop(workers);
            return Err(error);
        }
    };
    let runtime = FrameRuntime::new(handle, executor, reactor);
    Crew::start(runtime.handle(), workers)?;
    Ok(runtime)
}

fn build_executor<W: 'static>(
    executor: framebeat::Builder<W>,
) -> io::Result<(Executor<W>, Vec<Worker>)> {
    executor
        .build_without_threads()
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
}

fn describe(
    settings: &Builder,
    executor: framebeat::Handle,
    threads: &Arc<Threads>,
    workers: usize,
) -> Shared {
    Shared {
        id: Id::next(),
        name: settings.name.clone(),
        is_multi_thread: settings.is_multi_thread,
        has_timers: settings.drivers.time,
        local_thread: None,
        is_shut_down: AtomicBool::new(false),
        executor,
        reactor: OnceLock::new(),
        clock: None,
        orders: None,
        threads: threads.clone(),
        crew: Crew::default(),
        counters: Counters::new(workers),
    }
}

fn attach_reactor(settings: &Builder, handle: &Handle) -> io::Result<real_tokio::runtime::Runtime> {
    let reactor = reactor::start(settings, handle)?;
    handle.0.reactor.get_or_init(|| reactor.handle().clone());
    Ok(reactor)
}

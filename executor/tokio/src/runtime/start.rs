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
use super::driver::Driver;
use super::frame_thread::{self, Orders};
use super::handle::Shared;
use super::metrics::Counters;
use super::threads::Threads;
use super::{Builder, FrameRuntime, Handle, Id, Runtime, reactor};

/// `local_thread` is the thread of a `LocalRuntime`.
pub(super) fn runtime(settings: &Builder, local_thread: Option<ThreadId>) -> io::Result<Runtime> {
    let can_pause = cfg!(feature = "test-util") && !settings.is_multi_thread;
    assert!(can_pause || !settings.start_paused, "`start_paused` needs a current-thread runtime");
    // With a second thread, which may be the one that polls for I/O, `catch_up` would prove nothing.
    let reactor_threads =
        settings.reactor_thread_count()?.min(if can_pause { 1 } else { usize::MAX });
    let clock = can_pause.then(|| Clock::new(settings.start_paused, reactor_threads));
    let (threads, count) = (Threads::new(settings.threads.clone()), settings.workers()?);

    // An executor stays on the thread that built it, and a runtime may be sent anywhere.
    let (send_executor, built) = mpsc::channel();
    let (send_runtime, assembled) = mpsc::channel();
    let driver = Driver::new();
    let polled = (reactor_threads == 0).then(|| driver.clone());
    threads.spawn("framebeat-frames", move || {
        match build_executor(Executor::builder().workers(count), polled) {
            Ok((executor, workers)) => {
                let _ = send_executor.send(Ok((executor.handle(), workers)));
                if let Ok((handle, orders)) = assembled.recv() {
                    frame_thread::serve(&handle, executor, orders);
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
            ..describe(settings, executor, &threads, workers.len(), (driver, reactor_threads))
        }));
        attach_reactor(settings, &handle)?;
        let _ = send_runtime.send((handle.clone(), received));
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
    let (driver, reactor_threads) = (Driver::new(), settings.reactor_thread_count()?);
    let (executor, workers) =
        build_executor(executor, (reactor_threads == 0).then(|| driver.clone()))?;
    // The frame thread cannot poll for I/O, since the host may have it.
    let reactor_threads = reactor_threads.max(usize::from(workers.is_empty()));
    let shared =
        describe(settings, executor.handle(), &threads, workers.len(), (driver, reactor_threads));
    let handle = Handle(Arc::new(Shared { is_multi_thread: true, ..shared }));
    // The workers go before the executor, which would wait for them.
    if let Err(error) = attach_reactor(settings, &handle) {
        drop(workers);
        return Err(error);
    }
    let runtime = FrameRuntime::new(handle, executor);
    Crew::start(runtime.handle(), workers)?;
    Ok(runtime)
}

/// `polled` is the driver, if the workers are to poll it.
fn build_executor<W: 'static>(
    mut executor: framebeat::Builder<W>,
    polled: Option<Arc<Driver>>,
) -> io::Result<(Executor<W>, Vec<Worker>)> {
    if let Some(driver) = polled {
        executor = executor.io_driver(driver);
    }
    executor
        .spin_only_in_frames()
        .build_without_threads()
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
}

fn describe(
    settings: &Builder,
    executor: framebeat::Handle,
    threads: &Arc<Threads>,
    workers: usize,
    (driver, reactor_threads): (Arc<Driver>, usize),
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
        shell: OnceLock::new(),
        reactor_threads,
        driver,
        clock: None,
        orders: None,
        threads: threads.clone(),
        crew: Crew::default(),
        counters: Counters::new(workers),
    }
}

fn attach_reactor(settings: &Builder, handle: &Handle) -> io::Result<()> {
    let reactor = reactor::start(settings, handle)?;
    handle.0.reactor.get_or_init(|| reactor.handle().clone());
    handle.0.driver.install(reactor);
    Ok(())
}

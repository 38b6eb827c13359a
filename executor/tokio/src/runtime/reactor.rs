//! The real tokio runtime that serves I/O, libraries and blocking work.

use std::cell::Cell;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use framebeat::__private::Shift;
use real_tokio::runtime::{Builder as ReactorBuilder, Handle as Reactor, Runtime};

use crate::context::Entered;
use crate::support::contain;

use super::threads::call;
use super::{Builder, Handle};

thread_local! {
    static ENTERED_FOR_LIFE: Cell<Option<Entered>> = const { Cell::new(None) };
}

pub(super) fn start(settings: &Builder, handle: &Handle) -> io::Result<Runtime> {
    let mut reactor = match handle.0.reactor_threads {
        0 => ReactorBuilder::new_current_thread(),
        _ => ReactorBuilder::new_multi_thread(),
    };
    reactor.worker_threads(handle.0.reactor_threads.max(1));
    set_drivers(&mut reactor, settings);
    set_threads(&mut reactor, settings, handle);
    if handle.0.reactor_threads == 0 {
        let shell = shell()?;
        handle.0.shell.get_or_init(|| shell);
    }
    reactor.build()
}

/// The handle of a multi-thread runtime that has shut down, and so has no thread.
///
/// A reactor with no thread is a current-thread runtime, inside which tokio forbids `block_in_place`.
/// So async code runs inside this one's `block_on`, which tokio allows after a shutdown.
fn shell() -> io::Result<Reactor> {
    let runtime = ReactorBuilder::new_multi_thread().worker_threads(1).build()?;
    let handle = runtime.handle().clone();
    // On this thread the drop would panic if the caller is async code.
    let _ = std::thread::Builder::new().spawn(|| drop(runtime))?.join();
    Ok(handle)
}

fn set_drivers(reactor: &mut ReactorBuilder, settings: &Builder) {
    if settings.drivers.all {
        reactor.enable_all();
    }
    if settings.drivers.time {
        reactor.enable_time();
    }
    #[cfg(any(feature = "net", all(unix, any(feature = "process", feature = "signal"))))]
    {
        if settings.drivers.io {
            reactor.enable_io();
        }
        settings.io_events.map(|events| reactor.max_io_events_per_tick(events));
        settings.busy_io_events.map(|events| reactor.max_io_events_per_busy_tick(events));
    }
    // Only a library can have turned tokio's I/O on, and no call of ours can name it.
    #[cfg(not(any(feature = "net", all(unix, any(feature = "process", feature = "signal")))))]
    if settings.drivers.io {
        reactor.enable_all();
    }
}

fn set_threads(reactor: &mut ReactorBuilder, settings: &Builder, handle: &Handle) {
    let threads = &settings.threads;
    threads.stack_size.map(|bytes| reactor.thread_stack_size(bytes));
    // tokio adds its workers to this, unchecked.
    reactor.max_blocking_threads(threads.max_blocking.min(usize::MAX - handle.0.reactor_threads));
    // A paused clock must not jump during blocking work. tokio does not tell of that, but it
    // names a thread as it starts one, and without keep-alive the thread ends with its work.
    let can_pause = handle.0.clock.is_some();
    reactor.thread_keep_alive(if can_pause { Duration::ZERO } else { threads.keep_alive });

    let (own, clock) = (threads.clone(), handle.0.clock.clone());
    reactor.thread_name_fn(move || {
        clock.iter().for_each(|clock| clock.take_hold());
        own.name_or("framebeat-reactor")
    });
    // A server's handlers run on these threads, and call this crate's `spawn` and `sleep`.
    let (on_start, runtime) = (threads.on_start.clone(), Arc::downgrade(&handle.0));
    reactor.on_thread_start(move || {
        ENTERED_FOR_LIFE.set(runtime.upgrade().map(|shared| Entered::new(&Handle(shared))));
        contain(|| call(&on_start));
    });
    let (on_stop, clock) = (threads.on_stop.clone(), handle.0.clock.clone());
    reactor.on_thread_stop(move || {
        contain(|| call(&on_stop));
        ENTERED_FOR_LIFE.set(None);
        clock.iter().for_each(|clock| clock.release_hold());
    });
}

/// Returns once the reactor has woken the tasks whose I/O is ready now.
pub(super) fn catch_up(handle: &Handle, shift: &Shift) {
    if handle.0.reactor_threads == 0 {
        return shift.poll_io();
    }
    let (done, ended) = mpsc::channel::<()>();
    handle.reactor().spawn(async move {
        // tokio polls its driver before it resumes a task that has yielded.
        real_tokio::task::yield_now().await;
        drop(done);
    });
    let _ = ended.recv();
}

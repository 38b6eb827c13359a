//! The auto traits of the public types and futures. A private field could take one away unnoticed,
//! and programs rely on them. If this file compiles, they hold.
#![expect(dead_code, reason = "nothing here needs to run")]

use std::sync::Arc;

use framebeat::affinity::PinError;
use framebeat::prelude::*;
use framebeat::sync::blocking::{CriticalSection, SpinLock};
use framebeat::sync::{Mutex, RwLock, Semaphore};
use framebeat::*;

const fn shareable<T: Send + Sync + Unpin + std::fmt::Debug + 'static>() {}
const fn sendable<T: Send + Unpin + std::fmt::Debug + 'static>() {}
const fn error<T: std::error::Error + Send + Sync + 'static>() {}
const fn cloneable<T: Clone>() {}

macro_rules! each {
    ($check:ident: $($type:ty),* $(,)?) => { const _: () = { $($check::<$type>();)* }; };
}

/// A state that is neither `Send` nor `Sync`.
type Bound = std::rc::Rc<u8>;

/// A state that is `Send` and not `Sync`.
type Unshared = std::cell::Cell<u8>;

each!(shareable:
    AbortHandle, CommandBuffers<u8>, Every, EveryFrame, Frame, FrameReport, Graph, Group, GroupHandle,
    Handle, Headroom, JoinHandle<u8>, Lifecycle, LifecycleState, MissedDeadline, Module<Bound>,
    NextEvent<u8>, NextPhase, Node, NodeFailure, OrderedQueue, Overrun, Overruns, PanicPolicy, Phase,
    Pipeline<u8>, Priority, Profile, ShutdownGuard, ShutdownReport, Signal<u8>, SortKey, Stage,
    Subscription<u8>, TaskBuilder, TaskPanic, Tween, UnorderedQueue, Wait,
    time::Interval, time::Sleep,
    Mutex<u8>, RwLock<u8>, Semaphore, CriticalSection<u8>, SpinLock<u8>,
    sync::MutexGuard<'static, u8>, sync::OwnedMutexGuard<u8>, sync::RwLockReadGuard<'static, u8>,
    sync::RwLockWriteGuard<'static, u8>, sync::OwnedRwLockReadGuard<u8>,
    sync::OwnedRwLockWriteGuard<u8>, sync::SemaphorePermit<'static>, sync::OwnedSemaphorePermit,
    profile::Stall, profile::TaskDump, profile::Watchdog, replay::Recording<u8>,
    room::Room<Unshared>, room::RoomHandle<Unshared>, room::RoomStats, room::Tick,
    durable::Frozen, durable::Jobs, durable::Next, durable::Save,
);
each!(sendable: Worker, room::RoomBuilder<Unshared>);
each!(error:
    Error, JoinError, PinError, PipelineError, durable::SaveError, replay::Divergence, time::Elapsed,
    room::CallError,
);
each!(cloneable:
    AbortHandle, GroupHandle, Handle, Local<Bound>, Module<Bound>, OrderedQueue, Signal<u8>,
    UnorderedQueue, durable::Jobs, room::RoomHandle<Unshared>,
);

fn send(_: impl Future + Send) {}

/// These borrow nothing, as the contract says.
fn owned(_: impl Future + Send + 'static) {}

fn waits(
    handle: &Handle,
    group: &Group,
    graph: &Graph,
    ordered: &OrderedQueue,
    unordered: &UnorderedQueue,
    signal: &Signal<u8>,
) {
    let second = Duration::from_secs(1);
    owned(handle.paused());
    owned(handle.shutdown_requested());
    owned(group.join());
    owned(graph.run());
    owned(ordered.join());
    owned(unordered.join());
    owned(signal.next());
    owned(race(yield_now(), checkpoint()));
    owned(within(second, next_frame()));
    owned(poll_each_frame(next_frame()));
    owned(tween(second, |_| ()));
    owned(Tween::new(second).play(|_| ()));
    owned(time::timeout(second, next_frame()));
    send(every(second).tick());
    send(every_frame().tick());
    send(time::interval(second).tick());
    send(signal.subscribe().recv());
}

fn locks(
    mutex: Arc<Mutex<u8>>,
    lock: Arc<RwLock<u8>>,
    semaphore: Arc<Semaphore>,
    pipeline: &mut Pipeline<u8>,
) {
    send(mutex.lock());
    send(lock.read());
    send(lock.write());
    send(semaphore.acquire());
    send(pipeline.acquire());
    send(pipeline.flush());
    owned(mutex.lock_owned());
    owned(lock.clone().read_owned());
    owned(lock.write_owned());
    owned(semaphore.acquire_owned());
}

fn rooms(room: room::Room<Unshared>) {
    send(room.call(|_| ()));
    owned(room.closed());
    owned(room.drain(Duration::ZERO));
}

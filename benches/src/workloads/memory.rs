//! What an idle task costs, and whether a steady frame allocates.

use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

use crate::frames::{FrameLog, Scene, Spawning, on_framebeat, on_peer};
use crate::harness::{Row, Target, allocator};
use crate::runtimes::*;

const TASKS: usize = 1_000_000;
/// Tasks go idle this many at a time, so that no run queue grows to hold them all.
const BATCH: usize = 10_000;

pub fn rows() -> Vec<Row> {
    let ours = |scene| on_framebeat(scene, Framebeat::WORKERS, Spawning::Send);
    let idle = Row::new("memory/idle")
        .slow()
        .metric("resident B/task", [Target::AtMost(176.0)])
        .metric("heap B/task", [])
        .subject(Framebeat::NAME, bytes::<Framebeat>)
        .peer(Tokio::NAME, bytes::<Tokio>)
        .peer(AsyncExecutor::NAME, bytes::<AsyncExecutor>)
        .peer(BevyTasks::NAME, bytes::<BevyTasks>)
        .peer(Forte::NAME, bytes::<Forte>)
        .peer(LocalPool::NAME, bytes::<LocalPool>);
    let steady = Row::new("memory/frame")
        .slow()
        .metric("allocs/frame", [Target::AtMost(0.0)])
        .subject(Framebeat::NAME, allocations(ours))
        .peer(Tokio::NAME, allocations(on_peer::<Tokio>))
        .peer(AsyncExecutor::NAME, allocations(on_peer::<AsyncExecutor>))
        .peer(BevyTasks::NAME, allocations(on_peer::<BevyTasks>))
        .peer(Forte::NAME, allocations(on_peer::<Forte>))
        .peer(LocalPool::NAME, allocations(on_peer::<LocalPool>));
    vec![idle, steady]
}

/// Tasks that have been polled, less those that have been dropped.
static IDLE: AtomicUsize = AtomicUsize::new(0);

/// Waits for ever. It keeps its waker, since some executors drop a task that nothing can wake.
#[derive(Default)]
struct Idle {
    waker: Option<Waker>,
    _state: [u8; 48 - size_of::<Option<Waker>>()],
}

const _: () = assert!(size_of::<Idle>() == 48);

impl Future for Idle {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.waker.replace(cx.waker().clone()).is_none() {
            IDLE.fetch_add(1, Relaxed);
        }
        Poll::Pending
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        IDLE.fetch_sub(usize::from(self.waker.is_some()), Relaxed);
    }
}

/// Resident bytes include the allocator's own overhead; heap bytes are what was asked of it.
fn bytes<R: Runtime>(_length: usize) -> [f64; 2] {
    let resident = || memory_stats::memory_stats().expect("the OS reports memory").physical_mem;
    R::run(async move {
        let before = resident();
        allocator::start_counting();
        for spawned in (BATCH..=TASKS).step_by(BATCH) {
            (0..BATCH).for_each(|_| R::spawn_detached(Idle::default()));
            yield_until::<R>(|| IDLE.load(Relaxed) == spawned).await;
        }
        [(resident() - before) as f64, allocator::net_bytes() as f64].map(|all| all / TASKS as f64)
    })
}

fn allocations(run: fn(Scene) -> FrameLog) -> impl Fn(usize) -> [f64; 1] {
    move |length| {
        allocator::start_counting();
        let scene = Scene { warm_up: 50, frames: 100, ..Scene::hot(10_000) };
        [run(scene.times(length)).allocations_per_frame()]
    }
}

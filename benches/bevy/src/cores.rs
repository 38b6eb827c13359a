//! Background work beside bevy's pools, at 60 Hz.
//!
//! Each frame has a parallel query with 10 ms of work for one core. Beside it, two background tasks
//! never end, and yield after each 0.5 ms of work. The figures are the median and the 99th
//! percentile of `App::update`, and the wall time that a millisecond of background work takes.
//! `bevy/cores/unpaced` leaves no gap between frames.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::tasks::AsyncComputeTaskPool;
use bevy::tasks::futures_lite::future;
use framebeat_bevy::prelude::*;

use crate::harness::Row;
use crate::harness::stats::Summary;

const FRAMES: usize = 200;
const BODIES: u32 = 1000;
const FRAME_WORK: Duration = Duration::from_millis(10);
const SLICE: Duration = Duration::from_micros(500);

static SLICES_DONE: AtomicU64 = AtomicU64::new(0);

#[derive(Component)]
struct Body;

/// Starts the background work, given the turns of `work` in a slice.
type SetUp = fn(&mut App, u64);

pub fn rows() -> Vec<Row> {
    let periods = [("paced", Duration::from_secs(1) / 60), ("unpaced", Duration::ZERO)];
    Vec::from(periods.map(|(name, period)| {
        let sample = |set_up: SetUp| move |length| sample(set_up, period, length);
        Row::new(format!("bevy/cores/{name}"))
            .metric("ms/frame", [])
            .metric("ms/frame, p99", [])
            .metric("ms for 1 ms in the background", [])
            .subject("between-frames", sample(|app, turns| on_framebeat(app, turns, default())))
            .peer(
                "during-frames",
                sample(|app, turns| {
                    on_framebeat(
                        app,
                        turns,
                        FramebeatPlugin::default().workers_during_frames(true),
                    );
                }),
            )
            .peer(
                "no-workers",
                sample(|app, turns| {
                    on_framebeat(
                        app,
                        turns,
                        FramebeatPlugin::default().configure(|it| it.workers(0)),
                    );
                }),
            )
            .peer("AsyncComputeTaskPool", sample(on_bevys_pool))
            .peer("no-background", sample(|_, _| {}))
    }))
}

fn work(turns: u64) {
    black_box((0..turns).fold(1_u64, |x, _| black_box(x.wrapping_mul(0x9E37_79B9).rotate_left(7))));
}

/// Work is counted and not timed, so that a thread which loses its core takes longer over it.
fn turns_in(length: Duration) -> u64 {
    const TRIAL: u64 = 1_000_000;
    let trials = (0..20).map(|_| {
        let start = Instant::now();
        work(TRIAL);
        start.elapsed()
    });
    (TRIAL as f64 * length.div_duration_f64(trials.min().unwrap())) as u64
}

async fn background<Y: Future>(turns: u64, give_way: impl Fn() -> Y) {
    loop {
        work(turns);
        SLICES_DONE.fetch_add(1, Relaxed);
        give_way().await;
    }
}

fn on_framebeat(app: &mut App, turns: u64, plugin: FramebeatPlugin) {
    let executor = app.add_plugins(plugin).world().resource::<Framebeat>().handle();
    for _ in 0..2 {
        executor.new_task().priority(Priority::Low).spawn(background(turns, yield_now));
    }
}

fn on_bevys_pool(_: &mut App, turns: u64) {
    for _ in 0..2 {
        AsyncComputeTaskPool::get().spawn(background(turns, future::yield_now)).detach();
    }
}

fn sample(set_up: SetUp, period: Duration, length: usize) -> [f64; 3] {
    let turns_in_slice = turns_in(SLICE);
    let turns_for_body =
        (turns_in_slice as f64 * (FRAME_WORK / BODIES).div_duration_f64(SLICE)) as u64;
    let mut app = crate::app();
    app.world_mut().spawn_batch((0..BODIES).map(|_| Body));
    app.add_systems(Update, move |bodies: Query<&Body>| {
        let in_small_batches = bevy::ecs::batching::BatchingStrategy::fixed(25);
        bodies.par_iter().batching_strategy(in_small_batches).for_each(|_| work(turns_for_body));
    });
    set_up(&mut app, turns_in_slice);

    let mut frame = || {
        let start = Instant::now();
        app.update();
        let took = start.elapsed();
        std::thread::sleep(period.saturating_sub(took));
        took.as_secs_f64() * 1e3
    };
    (0..10).for_each(|_| _ = frame());
    let (start, done_before) = (Instant::now(), SLICES_DONE.load(Relaxed));
    let frames = Summary::of((0..FRAMES * length).map(|_| frame()));
    let done = SLICE * (SLICES_DONE.load(Relaxed) - done_before) as u32;
    [frames.median, frames.p99, start.elapsed().div_duration_f64(done)]
}

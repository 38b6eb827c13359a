//! Urgent work on cores that are full of background work.
//!
//! 64 background tasks yield after each slice. Each frame, at 60 Hz, spawns 100 urgent tasks of
//! 20 µs, which two threads can finish in a millisecond.
//!
//! A peer's frames come from a third thread, and its clock starts only once that thread is awake.
//! framebeat's starts when the frame is due, so it pays for a frame thread that is late.
//!
//! The second figure is the time that passes for each millisecond of slices: 0.5 if both threads did
//! nothing else. Within 1.25× of a peer is 80% of its background work. `unloaded` is framebeat with
//! no background tasks.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use async_executor::StaticExecutor;
use bevy_tasks::TaskPoolBuilder;
use framebeat::{Executor, FrameReport, Priority, next_frame};
use futures_lite::future::{block_on, or};

use crate::harness::stats::Summary;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const RATE: u32 = 60;
const WARM_UP: usize = 15;
const FRAMES: usize = 200;
const BACKGROUND_TASKS: u64 = 64;
const URGENT_TASKS: usize = 100;
const URGENT: Duration = Duration::from_micros(20);

/// The length of the next slice, in microseconds.
type Slices = fn(&mut fastrand::Rng) -> u64;

static BACKGROUND_MICROS: AtomicU64 = AtomicU64::new(0);
static URGENT_DONE: AtomicUsize = AtomicUsize::new(0);

pub fn rows() -> Vec<Row> {
    let beside_unloaded = |name, slices| {
        row(name, slices, Target::Within(Rival::Peer("unloaded"), 1.3), 1.25)
            .peer("unloaded", |length| with_framebeat(None, length))
    };
    vec![
        row("burst", |_| 200, Target::LEVEL_WITH_BEST, 1.11),
        beside_unloaded("burst-coarse", |_| 2000),
        beside_unloaded("burst-uneven", |rng| rng.u64(100..4000)),
    ]
}

fn row(name: &str, slices: Slices, latency: Target, background: f64) -> Row {
    Row::new(name)
        .slow()
        .metric("p99 ms", [latency])
        .metric("ms per slice ms", [Target::Within(Rival::BestPeer, background)])
        .subject(Framebeat::NAME, move |length| with_framebeat(Some(slices), length))
        .peer(AsyncExecutor::NAME, move |length| with_two_executors(slices, length))
        .peer(Tokio::NAME, move |length| with_tokio(slices, length))
        .peer(BevyTasks::NAME, move |length| with_two_pools(slices, length))
}

fn compute(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {}
}

async fn background<R: Runtime>(seed: u64, slices: Slices) {
    let mut rng = fastrand::Rng::with_seed(seed);
    loop {
        let micros = slices(&mut rng);
        compute(Duration::from_micros(micros));
        BACKGROUND_MICROS.fetch_add(micros, Ordering::Relaxed);
        R::yield_now().await;
    }
}

/// Returns whether this was the last task of its frame.
fn urgent() -> bool {
    compute(URGENT);
    (URGENT_DONE.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(URGENT_TASKS)
}

/// The measured frames of a sample.
struct Frames {
    to_skip: usize,
    count: usize,
    latencies: Vec<Duration>,
    start: Instant,
}

impl Frames {
    fn new(length: usize) -> Self {
        let count = FRAMES * length;
        let latencies = Vec::with_capacity(count);
        Self { to_skip: WARM_UP, count, latencies, start: Instant::now() }
    }

    /// Notes how long a frame's urgent work took.
    fn note(&mut self, latency: Duration) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            self.start = Instant::now();
            BACKGROUND_MICROS.store(0, Ordering::Relaxed);
        } else {
            self.latencies.push(latency);
        }
    }

    fn are_over(&self) -> bool {
        self.latencies.len() >= self.count
    }

    fn figures(&self) -> [f64; 2] {
        assert!(URGENT_DONE.load(Ordering::Relaxed) >= self.count * URGENT_TASKS);
        let latencies = Summary::of(self.latencies.iter().map(|it| it.as_secs_f64() * 1e3));
        let background = Duration::from_micros(BACKGROUND_MICROS.load(Ordering::Relaxed));
        [latencies.p99, self.start.elapsed().div_duration_f64(background)]
    }
}

fn with_framebeat(slices: Option<Slices>, length: usize) -> [f64; 2] {
    let frames = Rc::new(RefCell::new(Frames::new(length)));
    let noted = frames.clone();
    let on_frame = move |it: &FrameReport| noted.borrow_mut().note(it.lateness + it.phase_time);
    let builder = Executor::<()>::builder().workers(Framebeat::WORKERS).on_frame(on_frame);
    let mut exec = builder.frame_rate(RATE.into()).build().expect("the settings are valid");
    if let Some(slices) = slices {
        for seed in 0..BACKGROUND_TASKS {
            exec.new_task().priority(Priority::Low).spawn(background::<Framebeat>(seed, slices));
        }
    }
    let main = async {
        while !frames.borrow().are_over() {
            (0..URGENT_TASKS).for_each(|_| _ = framebeat::spawn(async { urgent() }));
            next_frame().await;
        }
        frames.borrow().figures()
    };
    exec.run(&mut (), main).expect("nothing shuts the executor down")
}

/// Paces a peer's frames from this thread.
fn with_driver(length: usize, spawn: impl Fn(UrgentTask)) -> [f64; 2] {
    let (period, mut due) = (Duration::from_secs(1) / RATE, Instant::now());
    let mut frames = Frames::new(length);
    while !frames.are_over() {
        due += period;
        thread::sleep(due.saturating_duration_since(Instant::now()));
        let (start, frame) = (Instant::now(), Arc::new((OnceLock::new(), thread::current())));
        (0..URGENT_TASKS).for_each(|_| spawn(UrgentTask(frame.clone())));
        while frame.0.get().is_none() {
            thread::park();
        }
        frames.note(*frame.0.wait() - start);
    }
    frames.figures()
}

/// When its frame's last task ended, and the driver that waits for that.
struct UrgentTask(Arc<(OnceLock<Instant>, thread::Thread)>);

impl UrgentTask {
    async fn run(self) {
        if urgent() {
            let (end, driver) = &*self.0;
            end.get_or_init(Instant::now);
            driver.unpark();
        }
    }
}

/// One executor for each priority. Both threads try the urgent one before every poll.
fn with_two_executors(slices: Slices, length: usize) -> [f64; 2] {
    static HIGH: StaticExecutor = StaticExecutor::new();
    static LOW: StaticExecutor = StaticExecutor::new();
    for _ in 0..THREADS {
        thread::spawn(|| {
            loop {
                if !HIGH.try_tick() {
                    block_on(or(HIGH.tick(), LOW.tick()));
                }
            }
        });
    }
    for seed in 0..BACKGROUND_TASKS {
        LOW.spawn(background::<AsyncExecutor>(seed, slices)).detach();
    }
    with_driver(length, |task| HIGH.spawn(task.run()).detach())
}

/// Urgent tasks arrive in the shared queue, which the workers check before every poll.
fn with_tokio(slices: Slices, length: usize) -> [f64; 2] {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(THREADS).global_queue_interval(1).build();
    let runtime = ManuallyDrop::new(runtime.expect("tokio starts"));
    for seed in 0..BACKGROUND_TASKS {
        runtime.spawn(background::<Tokio>(seed, slices));
    }
    with_driver(length, |task| _ = runtime.spawn(task.run()))
}

/// Bevy divides its threads between a pool for the frame and one for the background.
fn with_two_pools(slices: Slices, length: usize) -> [f64; 2] {
    let pool = || ManuallyDrop::new(TaskPoolBuilder::new().num_threads(THREADS / 2).build());
    let (compute, async_compute) = (pool(), pool());
    for seed in 0..BACKGROUND_TASKS {
        async_compute.spawn(background::<BevyTasks>(seed, slices)).detach();
    }
    with_driver(length, |task| compute.spawn(task.run()).detach())
}

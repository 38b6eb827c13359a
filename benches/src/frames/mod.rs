//! A crowd of tasks that each take one step in every frame, on framebeat and on its peers.

mod emulated;
mod gate;
mod native;

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

pub use emulated::on_peer;
pub use native::{Spawning, on_framebeat};

use crate::harness::allocator;
use crate::harness::stats::{Summary, nanos_each};

const FRAME_RATE: f64 = 60.0;

#[derive(Clone, Copy)]
pub struct Scene {
    pub tasks: usize,
    /// Frames that run before the measured ones, while queues grow to their size.
    pub warm_up: usize,
    pub frames: usize,
    /// Whether frames start at 60 Hz, with threads free to sleep in between, or back to back.
    pub is_paced: bool,
    /// Whether tasks wait in an order that has nothing to do with where they are in memory.
    pub is_aged: bool,
}

impl Scene {
    /// Back-to-back frames, with enough of them for a few million steps.
    pub fn hot(tasks: usize) -> Self {
        let frames = (1_500_000 / tasks).max(3);
        Self { tasks, warm_up: frames.div_ceil(5), frames, is_paced: false, is_aged: false }
    }

    pub fn paced(tasks: usize) -> Self {
        let hot = Self::hot(tasks);
        Self { warm_up: hot.warm_up.min(3), frames: hot.frames.min(15), is_paced: true, ..hot }
    }

    pub fn times(self, length: usize) -> Self {
        Self { frames: self.frames * length, ..self }
    }

    /// Tasks end in a frame of their own, after the measured ones.
    fn steps(self) -> u64 {
        (self.warm_up + self.frames + 1) as u64
    }

    /// Checks that every task has stepped in every frame from `first_frame` on, and ended.
    fn verify(self, first_frame: u64) {
        let each: u64 = (first_frame..first_frame + self.steps()).sum();
        assert_eq!(FRAME_SUM.load(Relaxed), each * self.tasks as u64, "a task missed a frame");
    }
}

/// The sum, over the tasks that have ended, of the numbers of the frames that each saw.
static FRAME_SUM: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);

async fn agent<F: Future>(
    steps: u64,
    next_frame: impl Fn() -> F,
    index: impl Fn(F::Output) -> u64,
) {
    gate::pass().await;
    let mut sum = 0;
    for _ in 0..steps {
        let frame = next_frame().await;
        sum += index(frame);
    }
    FRAME_SUM.fetch_add(sum, Relaxed);
    ENDED.fetch_add(1, Release);
}

/// When each frame began and ended, and how many allocations had been made by then.
pub struct FrameLog {
    scene: Scene,
    began: Instant,
    ended: Vec<(Duration, usize)>,
}

impl FrameLog {
    fn new(scene: Scene) -> Self {
        Self { scene, began: Instant::now(), ended: Vec::with_capacity(scene.steps() as usize) }
    }

    fn begin_frame(&mut self) {
        self.began = Instant::now();
    }

    fn end_frame(&mut self) {
        self.ended.push((self.began.elapsed(), allocator::allocations()));
    }

    /// In the median frame.
    pub fn nanos_per_step(&self) -> f64 {
        let measured = &self.ended[self.scene.warm_up..][..self.scene.frames];
        Summary::of(measured.iter().map(|&(took, _)| nanos_each(took, self.scene.tasks))).median
    }

    /// The mean, so that one allocation in any measured frame shows.
    pub fn allocations_per_frame(&self) -> f64 {
        let Scene { warm_up, frames, .. } = self.scene;
        let after = |frames_run: usize| self.ended[frames_run - 1].1;
        (after(warm_up + frames) - after(warm_up)) as f64 / frames as f64
    }
}

//! Each way of splitting a loop over the threads, behind one trait.

use std::num::NonZero;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bevy_tasks::{ComputeTaskPool, ParallelSliceMut as _, TaskPoolBuilder};
use framebeat::{Executor, next_frame, parallel};
use rayon::prelude::*;

use super::{BevyTasks, Framebeat, Runtime, THREADS};
use crate::harness::stats::Summary;

const FRAME_RATE: f64 = 60.0;

/// When a job is repeated.
#[derive(Clone, Copy)]
pub enum Pace {
    /// Back to back.
    Hot,
    /// At the start of each 60 Hz frame, with threads free to sleep in between.
    Framed,
}

pub trait Splitter: 'static {
    const NAME: &'static str;

    /// Starts the threads, and calls `round` so many times on the one that the peer does best from.
    fn repeat(pace: Pace, rounds: usize, round: impl FnMut() + Send) {
        repeat_here(pace, rounds, round);
    }

    /// Calls `body` with parts of `items` and their offsets. It works inside `round`. Where parts
    /// have to be given a length, that is `grain`.
    fn for_parts<T: Send>(items: &mut [T], grain: usize, body: impl Fn(usize, &mut [T]) + Sync);

    /// The median time of `round` in microseconds, after a fifth as many to warm up.
    fn time(pace: Pace, rounds: usize, mut round: impl FnMut() + Send) -> [f64; 1] {
        let warm_up = rounds.div_ceil(5);
        let mut times = Vec::with_capacity(warm_up + rounds);
        Self::repeat(pace, warm_up + rounds, || {
            let start = Instant::now();
            round();
            times.push(start.elapsed().as_secs_f64() * 1e6);
        });
        [Summary::of(times.split_off(warm_up)).median]
    }
}

fn repeat_here(pace: Pace, rounds: usize, mut round: impl FnMut()) {
    let mut due = Instant::now();
    for _ in 0..rounds {
        if matches!(pace, Pace::Framed) {
            due += Duration::from_secs_f64(FRAME_RATE.recip());
            spin_sleep::sleep_until(due);
        }
        round();
    }
}

impl Splitter for Framebeat {
    const NAME: &'static str = <Self as Runtime>::NAME;

    fn repeat(pace: Pace, rounds: usize, mut round: impl FnMut() + Send) {
        let builder = Executor::<()>::builder().workers(Self::WORKERS).frame_rate(FRAME_RATE);
        let mut exec = builder.build().expect("the settings are valid");
        match pace {
            Pace::Hot => exec.block_on(async { repeat_here(pace, rounds, round) }),
            Pace::Framed => {
                let main = async {
                    for _ in 0..rounds {
                        next_frame().await;
                        round();
                    }
                };
                exec.run(&mut (), main).expect("nothing shuts the executor down");
            }
        }
    }

    fn for_parts<T: Send>(items: &mut [T], grain: usize, body: impl Fn(usize, &mut [T]) + Sync) {
        parallel::for_chunks_mut(items, grain, &body);
    }
}

pub struct Serial;

impl Splitter for Serial {
    const NAME: &'static str = "serial";

    fn for_parts<T: Send>(items: &mut [T], _: usize, body: impl Fn(usize, &mut [T]) + Sync) {
        body(0, items);
    }
}

pub struct Rayon;

impl Splitter for Rayon {
    const NAME: &'static str = "rayon";

    /// From inside the pool, the caller works too, and hands nothing over to start a job.
    fn repeat(pace: Pace, rounds: usize, round: impl FnMut() + Send) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS).build();
        pool.expect("rayon starts").install(|| repeat_here(pace, rounds, round));
    }

    fn for_parts<T: Send>(items: &mut [T], grain: usize, body: impl Fn(usize, &mut [T]) + Sync) {
        items.par_chunks_mut(grain).enumerate().for_each(|(index, part)| body(index * grain, part));
    }
}

pub struct Chili;

impl Chili {
    pub fn scope() -> chili::Scope<'static> {
        static POOL: LazyLock<chili::ThreadPool> = LazyLock::new(|| {
            let thread_count = NonZero::new(THREADS);
            chili::ThreadPool::with_config(chili::Config { thread_count, ..Default::default() })
        });
        POOL.scope()
    }

    fn halve<T: Send>(
        scope: &mut chili::Scope<'_>,
        (offset, items): (usize, &mut [T]),
        grain: usize,
        body: &(impl Fn(usize, &mut [T]) + Sync),
    ) {
        if items.len() <= grain {
            return body(offset, items);
        }
        let middle = items.len() / 2;
        let (low, high) = items.split_at_mut(middle);
        // Its plain `join` looks for a heartbeat only every 64th time, which suits smaller leaves.
        scope.join_with_heartbeat_every::<1, _, _, _, _>(
            |scope| Self::halve(scope, (offset, low), grain, body),
            |scope| Self::halve(scope, (offset + middle, high), grain, body),
        );
    }
}

impl Splitter for Chili {
    const NAME: &'static str = "chili";

    fn for_parts<T: Send>(items: &mut [T], grain: usize, body: impl Fn(usize, &mut [T]) + Sync) {
        Self::halve(&mut Self::scope(), (0, items), grain, &body);
    }
}

impl Splitter for BevyTasks {
    const NAME: &'static str = <Self as Runtime>::NAME;

    fn for_parts<T: Send>(
        mut items: &mut [T],
        grain: usize,
        body: impl Fn(usize, &mut [T]) + Sync,
    ) {
        // The caller of a scope runs its tasks too.
        let pool = ComputeTaskPool::get_or_init(|| {
            TaskPoolBuilder::new().num_threads(THREADS - 1).build()
        });
        // Each part is a task, so a few for each thread do best.
        let len = grain.max(items.len().div_ceil(8 * THREADS));
        items.par_chunk_map_mut(pool, len, |index, part| body(index * len, part));
    }
}

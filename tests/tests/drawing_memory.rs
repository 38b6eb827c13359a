//! What drawing allocates. The allocator counts for the whole process, so this binary has one test,
//! which makes its checks in turn.

use std::alloc::System;
use std::sync::Barrier;

use framebeat::prelude::*;
use framebeat_tests::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const COMMANDS: usize = 20_000;

fn allocations() -> usize {
    let stats = ALLOCATOR.stats();
    stats.allocations + stats.reallocations
}

fn key_of(index: usize) -> u64 {
    (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[test]
fn steady_frames_allocate_nothing() {
    however_the_pushes_fall_over_threads();
    from_parallel_jobs_through_a_pipeline();
}

/// After a first frame that is shared evenly, each thread in turn pushes nearly everything, and
/// then the shares are random.
fn however_the_pushes_fall_over_threads() {
    const THREADS: usize = 4;
    const FRAMES: usize = 20;
    let share_of = |frame: usize, thread: usize| {
        let mut random = fastrand::Rng::with_seed(frame as u64);
        let mut cuts: [usize; THREADS + 1] = std::array::from_fn(|cut| match frame {
            0 => cut * COMMANDS / THREADS,
            1..=THREADS if cut < frame => cut,
            1..=THREADS => COMMANDS - (THREADS - cut),
            _ => random.usize(..COMMANDS),
        });
        (cuts[0], cuts[THREADS]) = (0, COMMANDS);
        cuts.sort_unstable();
        cuts[thread]..cuts[thread + 1]
    };
    watchdog(move || {
        let (buffers, turn) = (&CommandBuffers::new(), &Barrier::new(THREADS + 1));
        let (mut merged, mut counts) = (Vec::new(), [(0, 0); FRAMES]);
        std::thread::scope(|threads| {
            for thread in 0..THREADS {
                threads.spawn(move || {
                    for frame in 0..FRAMES {
                        share_of(frame, thread)
                            .for_each(|index| buffers.push(key_of(index), index));
                        turn.wait();
                        turn.wait();
                    }
                });
            }
            for count in &mut counts {
                turn.wait();
                buffers.merge_into(&mut merged);
                *count = (merged.len(), allocations());
                turn.wait();
            }
        });
        assert_eq!(counts, [(COMMANDS, counts[0].1); FRAMES]);
    });
}

fn from_parallel_jobs_through_a_pipeline() {
    at_each_worker_count(|workers| {
        let mut exec = executor(workers);
        let render = exec.handle().module("render", || 0).unwrap();
        let buffers = CommandBuffers::new();
        let mut pipeline = Pipeline::new(&render, [vec![], vec![]], |drawn, commands| {
            *drawn += commands.len();
        });
        let mut counts = [0; 60];
        exec.block_on(async {
            // The first wait for a slot allocates, so it must not be left to chance.
            let (block, key) = roadblock();
            render.call(|_| block.block());
            for _ in 0..2 {
                pipeline.acquire().await.unwrap().submit();
            }
            futures::future::join(pipeline.acquire(), async { drop(key) })
                .await
                .0
                .unwrap()
                .submit();

            for count in &mut counts {
                parallel::for_each(&[(); COMMANDS], |index, ()| buffers.push(key_of(index), index));
                let mut slot = pipeline.acquire().await.unwrap();
                buffers.merge_into(&mut slot);
                slot.submit();
                *count = allocations();
            }
            pipeline.flush().await.unwrap();
            assert_eq!(render.call(|drawn| *drawn).await.unwrap(), counts.len() * COMMANDS);
        });
        // A worker allocates as it starts, which on a loaded machine can be many frames late.
        let steady_frames = counts[5..].windows(2);
        let allocating = steady_frames.filter(|pair| pair[0] != pair[1]).count();
        assert!(allocating <= 2 * workers, "allocations so far, after each frame: {counts:?}");
    });
}

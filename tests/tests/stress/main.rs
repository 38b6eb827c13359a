//! Random operations from tasks, the host, foreign threads and a second executor, all at once.
//!
//! Every task's script is finite, so a lost wake shows as a wave that never ends. `STRESS_SEED` and
//! `STRESS_OPERATIONS` choose the run. The seed fixes each script, though not how threads interleave.

mod ledger;
mod neighbour;
mod rooms;
mod routines;
mod script;

use std::alloc::System;
use std::sync::{Arc, mpsc};
use std::thread;

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::{DT, LONG, PLANNED, in_case, watchdog};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use ledger::Ledger;
use neighbour::Neighbour;
use routines::Tally;
use script::{Errand, Stage};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const WORKER_COUNTS: [usize; 8] = [0, 1, 2, 3, 8, 1, 2, 64];
/// What an idle executor may hold, however long it has run: this, and as much again for each 8 threads.
const MEMORY_ALLOWANCE: usize = 2 << 20;
/// What the process may keep of all the executors that it has dropped.
const PROCESS_ALLOWANCE: usize = 64 << 10;
/// A long run prints a line after each this many operations.
const PROGRESS_STEP: u64 = 10_000_000;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("the setting is a whole number"))
}

fn live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated)
}

#[test]
fn nothing_is_lost_dropped_twice_or_leaked() {
    let (seed, goal) = (setting("STRESS_SEED", 1), setting("STRESS_OPERATIONS", 100_000));
    let (mut random, mut done, baseline) = (Rng::with_seed(seed), 0, live_bytes());
    for (round, &workers) in WORKER_COUNTS.iter().cycle().enumerate() {
        if done >= goal && round >= WORKER_COUNTS.len() {
            break;
        }
        // Short rounds try many shutdowns, and long ones show a leak inside one executor.
        let share = (goal >> random.u32(4..12)).min(500_000);
        let (ledger, random) = (Arc::new(Ledger::default()), random.fork());
        let shared = ledger.clone();
        in_case((seed, round, workers), || {
            watchdog(move || {
                let play = |neighbour| play_round(workers, share, &shared, neighbour, random);
                Neighbour::beside(workers.min(1), &shared, play);
            });
            ledger.assert_settled();
        });
        done += ledger.operations();
        assert!(live_bytes() < baseline + PROCESS_ALLOWANCE, "round {round} has leaked");
        if done / PROGRESS_STEP > (done - ledger.operations()) / PROGRESS_STEP {
            println!("{done} operations so far");
        }
    }
    println!("{done} operations, and {} bytes kept", live_bytes().saturating_sub(baseline));
}

fn play_round(
    workers: usize,
    operations: u64,
    ledger: &Arc<Ledger>,
    neighbour: Neighbour,
    mut random: Rng,
) {
    let ceiling = live_bytes() + MEMORY_ALLOWANCE * (1 + workers / 8);
    let builder = Executor::builder().workers(workers).fixed_step(DT).max_blocking_threads(2);
    // With no spin, threads sleep far more often, and each sleep is a chance to lose a wake.
    let builder = builder.idle_spin(Duration::from_micros([0, 5, 50][random.usize(..3)]));
    let mut exec = builder.frame_rate(1e4).shutdown_grace(LONG).build().unwrap();
    let (errands, inbox) = mpsc::channel::<Errand>();
    let outsider = thread::spawn(move || inbox.into_iter().for_each(|errand| errand()));
    let stage = Stage::new(&exec, ledger.clone(), errands, neighbour);

    let world = &mut Tally::default();
    while ledger.operations() < operations {
        start_wave(&mut exec, world, &stage, &mut random);
        let handle = exec.handle();
        stage.outsider_does(move || handle.resume());
        settle(&mut exec, world, ledger);
        stage.check_cleanups();
        settle(&mut exec, world, ledger);
        assert!(live_bytes() < ceiling, "memory has grown in an idle executor");
    }

    start_wave(&mut exec, world, &stage, &mut random);
    let handle = exec.handle();
    match random.u8(..4) {
        0 => stage.outsider_does(move || handle.request_shutdown()),
        1 => stage.outsider_does(move || handle.fail("the round is over")),
        _ => handle.request_shutdown(),
    }
    if random.bool() {
        assert!(exec.run(world, std::future::pending::<()>()).is_none());
    }
    // A loaded machine may keep a poll off its core for longer than `drop` would wait.
    assert_eq!(exec.shutdown(world, LONG).stuck, [""; 0]);
    drop((exec, stage));
    outsider.join().unwrap();
}

/// Spawns tasks over a few frames, while the executor is paused, resumed and rescaled.
fn start_wave(exec: &mut Executor<Tally>, world: &mut Tally, stage: &Arc<Stage>, random: &mut Rng) {
    let _entered = exec.handle().enter();
    for _ in 0..random.u8(1..6) {
        // Some crowds fill more than a batch.
        let crowd = [40, 600][random.usize(..2)];
        for _ in 0..random.usize(..crowd) {
            script::spawn_somewhere(stage, random, script::DEPTH, true);
        }
        let (handle, count) = (exec.handle(), random.usize(..=exec.handle().workers()));
        let (own, mut forked) = (stage.clone(), random.fork());
        match random.u8(..8) {
            0 => stage.outsider_does(move || handle.pause()),
            1 => stage.outsider_does(move || handle.resume()),
            2 => stage.outsider_does(move || handle.set_active_workers(count)),
            3 => stage.outsider_does(move || {
                let _entered = handle.enter();
                script::spawn_somewhere(&own, &mut forked, script::DEPTH, false);
            }),
            4 => exec.pump(world),
            5 if random.u8(..8) == 0 => stage.outsider_does(move || drop(handle.dump_tasks())),
            _ => {}
        }
        tick(exec, world);
    }
}

fn settle(exec: &mut Executor<Tally>, world: &mut Tally, ledger: &Ledger) {
    while ledger.live() > 0 {
        tick(exec, world);
        thread::yield_now();
    }
}

fn tick(exec: &mut Executor<Tally>, world: &mut Tally) {
    let mut panics = exec.tick(world, DT).panics;
    panics.retain(|panic| panic.message != PLANNED);
    assert_eq!(panics, []);
}

//! The memory and processor time that the executor uses. Both are counted for the whole process,
//! so this binary has one test, which makes its checks in turn.

use std::alloc::System;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::{FutureExt, poll};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn allocations() -> usize {
    let stats = ALLOCATOR.stats();
    stats.allocations + stats.reallocations
}

fn live_bytes() -> isize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as isize - stats.bytes_deallocated as isize
}

#[test]
fn the_executor_is_frugal() {
    a_steady_frame_allocates_nothing();
    dropped_timers_free_their_memory();
    finished_tasks_and_groups_free_their_memory();
    large_levels_that_end_while_paused_free_their_memory();
    a_large_group_that_is_made_after_shutdown_frees_its_memory();
    nothing_is_left_after_the_executor_drops();
    #[cfg(target_os = "linux")]
    an_idle_or_paused_executor_sleeps();
}

fn a_steady_frame_allocates_nothing() {
    async fn agent(style: u32) {
        let mut beat = every(3 * DT);
        loop {
            match style % 6 {
                0 => _ = next_frame().await,
                1 => _ = next_phase(Phase::Fixed).await,
                2 => wait(2 * DT).await,
                3 => beat.tick().await,
                4 => _ = within(HOUR, wait_frames(2)).await,
                _ => tween(5 * DT, |_| ()).await,
            }
        }
    }
    at_each_worker_count(|workers| {
        // So slow a rate that no frame is reported as slow, however loaded the machine is.
        let builder = Executor::<()>::builder().workers(workers).frame_rate(0.01);
        let mut exec = builder.fixed_step(DT).build().unwrap();
        let scaled = exec.new_group();
        scaled.set_time_scale(0.5);
        for style in 0..120 {
            exec.spawn(agent(style));
            exec.spawn_local(agent(style));
            scaled.spawn(agent(style));
        }
        exec.spawn_local(exec.world().until(|()| false));

        exec.steps(120);
        let before = allocations();
        exec.steps(2400);
        // A worker's buffers grow when it meets its largest share so far, which may be at any time.
        let count = allocations() - before;
        assert!(count <= 40 * workers, "2,400 frames made {count} allocations");
    });
}

/// Asserts that memory does not grow with the number of rounds of 1,000 of something.
#[track_caller]
fn assert_rounds_do_not_add_up(round: impl FnMut()) {
    assert_no_growth_per_item(1000, round);
}

#[track_caller]
fn assert_no_growth_per_item(items: isize, mut round: impl FnMut()) {
    const ROUNDS: isize = 10;
    (0..3).for_each(|_| round());
    let before = live_bytes();
    (0..ROUNDS).for_each(|_| round());
    let bytes_each = (live_bytes() - before) / (ROUNDS * items);
    assert!(bytes_each < 8, "each leaves {bytes_each} bytes behind");
}

fn dropped_timers_free_their_memory() {
    async fn start_and_drop(timer: impl Future) {
        assert!(poll!(std::pin::pin!(timer)).is_pending());
    }
    for_send_and_local(|rig| {
        // Timers that are due earlier keep the dropped ones from the front of any queue.
        rig.spawn(async {
            futures::join!(wait(HOUR / 2), time::sleep(HOUR / 2), wait_frames(9999))
        });
        assert_rounds_do_not_add_up(|| {
            let task = rig.spawn(async {
                for _ in 0..1000 {
                    start_and_drop(wait(HOUR)).await;
                    start_and_drop(wait_frames(1_000_000)).await;
                    start_and_drop(next_frame()).await;
                    start_and_drop(time::sleep(HOUR)).await;
                }
            });
            rig.finish(task).unwrap();
        });
    });
}

fn finished_tasks_and_groups_free_their_memory() {
    for_send_and_local(|rig| {
        let level = rig.new_group();
        assert_rounds_do_not_add_up(|| {
            let entities: Vec<_> = (0..1000).map(|_| level.child()).collect();
            for (n, entity) in entities.iter().enumerate() {
                entity.set_time_scale(0.5);
                rig.spawn_in(entity, wait(if n % 2 == 0 { HOUR } else { ms(1) }));
            }
            rig.step();
            entities.iter().step_by(4).for_each(|entity| entity.pause());
            drop(entities);
            rig.block_on(level.join());
            rig.step();
        });
    });
}

/// Enough for a pause or a cancel to leave work for later.
const CROWD: isize = 3000;

fn large_levels_that_end_while_paused_free_their_memory() {
    on_each_executor(|exec| {
        assert_no_growth_per_item(CROWD, || {
            let level = exec.new_group();
            for _ in 0..CROWD {
                level.spawn_local(async {
                    futures::join!(next_phase(Phase::Input), next_frame(), next_phase(Phase::Late))
                });
            }
            exec.pump(&mut ());
            level.pause();
            exec.step();
            level.cancel();
            exec.block_on(level.join());
        });
    });
}

fn a_large_group_that_is_made_after_shutdown_frees_its_memory() {
    assert_no_growth_per_item(CROWD, || {
        let mut exec = executor(0);
        exec.shutdown(&mut (), Duration::ZERO);
        let level = exec.new_group();
        let entities: Vec<_> = (0..CROWD).map(|_| level.child()).collect();
        drop((level, entities));
    });
}

fn nothing_is_left_after_the_executor_drops() {
    fn live_and_die(workers: usize) {
        let mut exec = executor(workers);
        let handle = exec.handle();
        let (paused, scaled) = (exec.new_group(), exec.new_group());
        scaled.set_time_scale(0.5);
        let dedicated = handle.module("dedicated", || vec![0_u8; 100]).unwrap();
        let on_frame_thread = exec.main_module("main", vec![0_u8; 100]).remote();
        let waits = || async {
            // Each task keeps the executor's handle and its own group, as a cycle would.
            let _kept = (Handle::current(), Group::new(), Handle::current().lifecycle());
            let frames = count_frames(Counter::new());
            futures::join!(wait(HOUR), time::sleep(HOUR), wait_frames(99), frames);
        };
        for group in [&paused, &scaled] {
            group.spawn(waits());
            exec.new_task().name("local").group(group).spawn_local(waits());
        }
        for module in [dedicated, on_frame_thread] {
            module.spawn(move |_| waits());
            exec.block_on(module.call(|_| ())).unwrap();
        }
        exec.new_task().priority(Priority::Idle).spawn(count_yields(Counter::new()));
        exec.spawn(next_frame().map(|_| -> () { planned_panic() }));
        exec.block_on(handle.spawn_blocking(|| ())).unwrap();
        exec.step();
        paused.pause();
        exec.steps(2);
        exec.spawn(waits());
        exec.spawn_local(waits());
    }
    at_each_worker_count(|workers| {
        const EXECUTORS: isize = 32;
        (0..8).for_each(|_| live_and_die(workers));
        let before = live_bytes();
        (0..EXECUTORS).for_each(|_| live_and_die(workers));
        // What the process keeps for good, such as this thread's buffers, may still come late.
        let leaked = live_bytes() - before;
        assert!(leaked < 8 * EXECUTORS, "{EXECUTORS} executors left {leaked} bytes");
    });
}

/// Processor time, unlike wall time, does not grow with the load on the machine.
#[cfg(target_os = "linux")]
fn an_idle_or_paused_executor_sleeps() {
    use rustix::time::{ClockId, clock_gettime};
    const SPAN: Duration = ms(200);
    let processor_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    on_each_executor(move |exec| {
        let module = exec.handle().module("audio", || ()).unwrap();
        let assert_sleeps = async || {
            let before = processor_time();
            time::sleep(SPAN).await;
            let used = processor_time() - before;
            assert!(used < SPAN / 4, "it used {used:?} of processor time in {SPAN:?}");
        };
        exec.run(&mut (), async {
            assert_sleeps().await;
            Handle::current().pause();
            spawn(count_yields(Counter::new()));
            spawn_local(count_yields(Counter::new()));
            module.spawn(|_| count_yields(Counter::new()));
            assert_sleeps().await;
        });
    });
}

//! Wall time and budgets do not depend on how fast the machine is.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use framebeat::prelude::*;
use framebeat_tests::{Drive, HOUR, Log, ms, watchdog};

use crate::scene::seeded;

#[test]
fn a_wall_timer_fires_in_the_tick_whose_dts_reach_it() {
    watchdog(|| {
        let mut exec = seeded(0);
        // Made outside any task, where there is no executor's clock to read yet.
        let alarm = exec.spawn(time::sleep(HOUR));
        exec.tick(&mut (), Duration::ZERO);
        exec.tick(&mut (), HOUR - Duration::from_nanos(1));
        assert!(!alarm.is_finished());
        exec.tick(&mut (), Duration::from_nanos(1));
        assert!(alarm.is_finished());
    });
}

#[test]
fn real_time_fires_nothing() {
    watchdog(|| {
        let mut exec = seeded(0);
        let alarm = exec.spawn(async { time::sleep(Duration::from_nanos(1)).await });
        for _ in 0..100 {
            exec.pump(&mut ());
            exec.tick(&mut (), Duration::ZERO);
        }
        assert!(!alarm.is_finished());
        assert_eq!(exec.next_wake(), None);
    });
}

#[test]
fn block_on_jumps_to_the_next_timer() {
    watchdog(|| {
        let waited = seeded(0).block_on(async {
            let (start, mut daily) = (time::now(), time::interval(24 * HOUR));
            daily.tick().await;
            assert_eq!(daily.tick().await - start, 24 * HOUR);
            assert!(time::timeout(HOUR, std::future::pending::<()>()).await.is_err());
            time::now() - start
        });
        assert_eq!(waited, 25 * HOUR);
    });
}

#[test]
fn block_on_lets_time_pass_while_a_task_keeps_yielding() {
    watchdog(|| {
        let mut yields = 0;
        let busy = async {
            loop {
                yield_now().await;
                yields += 1;
            }
        };
        assert!(seeded(0).block_on(time::timeout(ms(1), busy)).is_err());
        assert_eq!(yields, 100);
    });
}

/// How many rounds of a background loop around `pause` each of three ticks runs.
fn rounds_per_tick<F: Future<Output = ()> + Send>(
    mut exec: Executor,
    pause: impl Fn() -> F + Send + 'static,
) -> [usize; 3] {
    let rounds = Arc::new(AtomicUsize::new(0));
    let counted = rounds.clone();
    exec.new_task().priority(Priority::Low).spawn(async move {
        loop {
            counted.fetch_add(1, Relaxed);
            pause().await;
        }
    });
    [(); 3].map(|()| (exec.step(), rounds.swap(0, Relaxed)).1)
}

#[test]
fn the_spare_budget_counts_polls() {
    watchdog(|| {
        assert_eq!(rounds_per_tick(seeded(0), yield_now), [100; 3]);
        let builder = Executor::builder().deterministic(0).spare_budget(Duration::ZERO);
        assert_eq!(rounds_per_tick(builder.build().unwrap(), yield_now), [1; 3]);
    });
}

#[test]
fn a_slice_counts_checkpoints() {
    watchdog(|| {
        let builder = Executor::builder().deterministic(0).slice(Duration::from_micros(70));
        assert_eq!(rounds_per_tick(builder.build().unwrap(), checkpoint), [100 * 70; 3]);
    });
}

#[test]
fn run_gives_every_frame_one_period() {
    watchdog(|| {
        let mut exec = Executor::builder().deterministic(0).frame_rate(1e6).build().unwrap();
        exec.run(&mut (), async {
            let start = time::now();
            for frames in 1..50 {
                assert_eq!(next_frame().await.real_dt(), Duration::from_micros(1));
                assert_eq!(time::now() - start, Duration::from_micros(frames - 1));
            }
        });
    });
}

#[test]
fn a_grace_period_is_a_number_of_frames() {
    watchdog(|| {
        let mut exec = Executor::<u32>::builder().deterministic(0).frame_rate(1e5).build().unwrap();
        let (handle, world, mut frames) = (exec.handle(), exec.world(), 0);
        exec.spawn_local(async move {
            let _guard = handle.shutdown_requested().await;
            loop {
                next_frame().await;
                world.with(|frames| *frames += 1);
            }
        });
        exec.shutdown(&mut frames, ms(1));
        assert_eq!(frames, 100);
    });
}

#[test]
fn a_deadline_is_missed_on_the_virtual_clock() {
    watchdog(|| {
        let mut exec = seeded(0);
        let _entered = exec.handle().enter();
        new_task().name("in time").deadline(time::now() + ms(30)).spawn(wait_frames(3));
        new_task().name("late").deadline(time::now() + ms(29)).spawn(wait_frames(3));
        let missed = (0..5).flat_map(|_| exec.step().missed_deadlines);
        assert_eq!(Vec::from_iter(missed.map(|m| (m.task, m.late))), [("late".into(), ms(1))]);
    });
}

#[test]
fn how_long_a_poll_really_took_does_not_order_deadlines() {
    watchdog(|| {
        let (mut exec, log) = (seeded(0), Log::new());
        let _entered = exec.handle().enter();
        let due_in = |name, span| new_task().name(name).deadline(time::now() + HOUR + span);
        // The timer has queued it already when its frame comes, so the phase must fetch it.
        let slow = due_in("slow", ms(0)).spawn(async {
            next_frame().await;
            futures::future::join(time::sleep(ms(1)), next_frame()).await;
            std::thread::sleep(ms(20));
        });
        exec.steps(2);
        assert!(slow.is_finished());

        for (name, span) in [("slow", ms(1)), ("quick", ms(0))] {
            let log = log.clone();
            due_in(name, span).expected(ms(0)).spawn(async move { log.push(name) });
        }
        exec.step();
        assert_eq!(log.take(), ["quick", "slow"]);
    });
}

#[test]
fn time_does_not_jump_to_a_timer_that_means_never() {
    watchdog(|| {
        let (answer, answered) = futures::channel::oneshot::channel();
        seeded(0).block_on(async {
            std::thread::spawn(|| {
                // Nothing tells another thread that the executor has run out of work.
                std::thread::sleep(ms(50));
                answer.send(())
            });
            assert!(time::timeout(Duration::MAX, answered).await.is_ok());
            time::sleep(ms(1)).await;
        });
    });
}

//! Priority rings, and giving way.

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::executor::block_on;
use futures::future::{join_all, try_join_all};

pub const RINGS: [Priority; 5] =
    [Priority::Critical, Priority::High, Priority::Normal, Priority::Low, Priority::Idle];

async fn note<T: Clone>(log: Log<T>, event: T) {
    log.push(event);
}

#[test]
fn the_frame_thread_takes_from_the_highest_ring_that_has_work() {
    watchdog(|| {
        for local in [false, true] {
            let mut exec = executor(0);
            let order = Log::new();
            for ring in RINGS.into_iter().rev() {
                let (task, noted) = (exec.new_task().priority(ring), note(order.clone(), ring));
                if local {
                    task.spawn_local(noted)
                } else {
                    task.spawn(noted)
                };
            }
            exec.step_until(|| order.events().len() == RINGS.len());
            assert_eq!(order.events(), RINGS);
        }
    });
}

#[test]
fn a_worker_mostly_takes_from_the_highest_ring_that_has_work() {
    watchdog(|| {
        let exec = executor(1);
        let (roadblock, key) = roadblock();
        exec.spawn(async { roadblock.block() });
        key.await_arrival();
        let order = Log::new();
        let spawn_in = |ring| exec.new_task().priority(ring).spawn(note(order.clone(), ring));
        let tasks: Vec<_> =
            RINGS.iter().rev().flat_map(|&ring| [ring; 100]).map(spawn_in).collect();
        drop(key);
        block_on(join_all(tasks));

        // Lower rings keep a small share, so only the bulk of each hundred is certain.
        for (hundred, ring) in order.events().chunks(100).zip(RINGS) {
            let own = hundred.iter().filter(|&&ran| ran == ring).count();
            assert!(own >= 70, "{ring:?} had {own} of its hundred turns");
        }
    });
}

#[test]
fn the_waiters_of_a_phase_step_ring_by_ring() {
    on_each_executor(|exec| {
        let order = Log::new();
        for ring in RINGS[..3].iter().rev().copied() {
            let noted = note(order.clone(), ring);
            exec.new_task().priority(ring).spawn_local(async {
                next_frame().await;
                noted.await;
            });
            exec.pump(&mut ());
        }
        exec.step();
        assert_eq!(order.events(), RINGS[..3]);
    });
}

#[test]
fn tasks_that_yield_in_one_ring_take_turns() {
    watchdog(|| {
        let mut exec = executor(0);
        let order = Log::new();
        let take_turns = |id, order: Log<u8>| async move {
            for _ in 0..4 {
                order.push(id);
                yield_now().await;
            }
        };
        let tasks: Vec<_> = (0..3).map(|id| exec.spawn(take_turns(id, order.clone()))).collect();
        exec.block_on(join_all(tasks));
        for round in order.events().chunks_mut(3) {
            round.sort_unstable();
            assert_eq!(round, [0, 1, 2]);
        }
    });
}

#[test]
fn on_workers_every_ring_but_idle_keeps_a_share() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let exec = executor(workers);
        for _ in 0..2 * workers {
            exec.new_task().priority(Priority::Critical).spawn(count_yields(Counter::new()));
        }
        let polls = [Priority::High, Priority::Normal, Priority::Low].map(|ring| {
            let polls = Counter::new();
            exec.new_task().priority(ring).spawn(count_yields(polls.clone()));
            polls
        });
        eventually(|| polls.iter().all(|polls| polls.get() >= 10));
    });
}

#[test]
fn a_yield_loop_in_the_top_ring_lets_ticks_end_timers_fire_and_lower_rings_progress() {
    for_send_and_local(|rig| {
        let spins = Counter::new();
        rig.spawn_with(|task| task.priority(Priority::Critical), count_yields(spins.clone()));
        for ring in [Priority::Normal, Priority::Low] {
            let timers = async {
                wait(2 * DT).await;
                time::sleep(ms(1)).await;
                yield_now().await;
            };
            let task = rig.spawn_with(|task| task.priority(ring), timers);
            rig.finish(task).unwrap();
        }
        assert!(spins.get() > 1);
    });
}

#[test]
fn a_yield_loop_does_not_starve_the_future_of_block_on() {
    for_send_and_local(|rig| {
        let spins = Counter::new();
        rig.spawn_with(|task| task.priority(Priority::Critical), count_yields(spins.clone()));
        rig.block_on(async {
            while spins.get() < 10 {
                time::sleep(ms(1)).await;
            }
        });
    });
}

#[test]
fn a_task_keeps_its_ring_across_a_yield_and_passes_it_on_to_its_children() {
    on_each_executor(|exec| {
        let order = Log::new();
        let in_update = |name| {
            let noted = note(order.clone(), name);
            async {
                next_frame().await;
                noted.await;
            }
        };
        // It waits first, so only a higher ring can step before it.
        exec.spawn_local(in_update("normal"));
        exec.pump(&mut ());
        let (parent, child) = (in_update("high"), in_update("child of high"));
        let (yielded, has_yielded) = oneshot::channel();
        exec.new_task().priority(Priority::High).spawn_local(async {
            yield_now().await;
            spawn_local(child);
            yielded.send(()).unwrap();
            parent.await;
        });
        exec.block_on(has_yielded).unwrap();
        exec.step();
        assert_eq!(order.events(), ["high", "child of high", "normal"]);
    });
}

#[test]
fn awaiting_a_background_task_does_not_raise_its_ring() {
    watchdog(|| {
        let mut exec = executor(0);
        let order = Log::new();
        let low = exec.new_task().priority(Priority::Low).spawn(note(order.clone(), "low"));
        let awaiter = exec.new_task().priority(Priority::Critical).spawn(low);
        exec.spawn(note(order.clone(), "normal"));
        exec.finish(awaiter).unwrap().unwrap();
        assert_eq!(order.events(), ["normal", "low"]);
    });
}

#[test]
fn checkpoint_does_not_yield_while_the_slice_lasts_and_nothing_is_more_urgent() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::<()>::builder().workers(workers).slice(HOUR).build().unwrap();
        let polls = Counter::new();
        let task = exec.spawn(count_polls(polls.clone(), async {
            new_task().priority(Priority::Low).spawn(async {});
            for _ in 0..1000 {
                checkpoint().await;
            }
        }));
        exec.finish(task).unwrap();
        assert_eq!(polls.get(), 1);
    });
}

#[test]
fn checkpoint_yields_once_the_slice_is_used_up() {
    for_send_and_local(|rig| {
        let polls = Counter::new();
        let seen = polls.clone();
        let task = rig.spawn(count_polls(polls, async move {
            while seen.get() < 3 {
                checkpoint().await;
            }
        }));
        rig.finish(task).unwrap();
    });
}

#[test]
fn checkpoint_yields_when_more_urgent_work_waits() {
    at_worker_counts(&[0, 1], |workers| {
        let mut exec = Executor::<()>::builder().workers(workers).slice(HOUR).build().unwrap();
        let (done, mut urgent_done) = oneshot::channel();
        let task = exec.new_task().priority(Priority::Low).spawn(async move {
            new_task().priority(Priority::High).spawn(async { done.send(()) });
            while urgent_done.try_recv() == Ok(None) {
                checkpoint().await;
            }
        });
        if workers == 0 { exec.block_on(task) } else { block_on(task) }.unwrap();
    });
}

#[test]
fn wakes_from_outside_wait_for_one_yield_and_not_for_a_round_of_them() {
    watchdog(|| {
        let (mut exec, log) = (executor(0), Log::new());
        let (go, gate) = oneshot::channel();
        let (mut go, gate) = (Some(go), gate.shared());
        let woken = [(); 3].map(|()| {
            let (gate, log) = (gate.clone(), log.clone());
            exec.spawn(async move {
                gate.await.unwrap();
                log.push("woken");
            })
        });
        exec.step();
        for _ in 0..4 {
            let (mut go, log) = (go.take(), log.clone());
            exec.spawn(async move {
                yield_now().await;
                loop {
                    log.push("slice");
                    go.take().map(|go| std::thread::spawn(|| go.send(())).join());
                    yield_now().await;
                }
            });
        }
        exec.block_on(try_join_all(woken)).unwrap();
        assert_eq!(log.events()[..4], ["slice", "woken", "woken", "woken"]);
    });
}

/// Ends only if a task of `ring` gets through ten yields, while tasks of that ring come from outside
/// without end. Each of those brings the next, and then yields `yields` times.
fn outlast_a_flood(mut exec: Executor<()>, ring: Priority, yields: usize) {
    fn arrive(handle: Handle, ring: Priority, yields: usize) {
        let task = handle.new_task().priority(ring);
        let newcomer = async move {
            arrive(handle, ring, yields);
            for _ in 0..yields {
                yield_now().await;
            }
        };
        std::thread::spawn(move || task.spawn(newcomer)).join().unwrap();
    }

    let handle = exec.handle();
    let resident = exec.new_task().priority(ring).spawn(async move {
        arrive(handle, ring, yields);
        for _ in 0..10 {
            yield_now().await;
        }
    });
    exec.block_on(resident).unwrap();
}

#[test]
fn a_flood_of_yielding_tasks_from_outside_starves_no_other() {
    watchdog(|| outlast_a_flood(executor(0), Priority::Normal, 1));
}

#[test]
fn yields_in_one_ring_let_no_task_from_outside_starve_another_ring() {
    watchdog(|| {
        let exec = executor(0);
        for _ in 0..2 {
            exec.spawn(async {
                loop {
                    yield_now().await;
                }
            });
        }
        outlast_a_flood(exec, Priority::Low, 0);
    });
}

#[test]
fn tasks_from_outside_keep_their_order_when_earlier_ones_have_yielded() {
    watchdog(|| {
        let (mut exec, log) = (executor(0), Log::new());
        let (handle, own) = (exec.handle(), log.clone());
        let spawn_one = move |number| {
            let log = own.clone();
            handle.spawn(async move { log.push(number) })
        };
        exec.block_on(async {
            let earlier = [(); 2].map(|()| spawn(async { (yield_now().await, yield_now().await) }));
            try_join_all(earlier).await.unwrap();
            let spawner = std::thread::spawn(|| Vec::from_iter((0..200).map(spawn_one)));
            spawner.join().unwrap().pop().unwrap().await.unwrap();
        });
        assert_eq!(log.events(), Vec::from_iter(0..200));
    });
}

#[test]
fn more_urgent_steps_do_not_disturb_the_order_of_many_deadlines() {
    let (mut exec, order) = (executor(0), Log::new());
    exec.new_task().priority(Priority::High).spawn(count_frames(Counter::new()));
    let soonest = std::time::Instant::now() + HOUR;
    for rank in (0..600).rev() {
        let order = order.clone();
        exec.new_task().deadline(soonest + Duration::from_secs(rank)).spawn(async move {
            loop {
                next_frame().await;
                order.push(rank);
            }
        });
    }
    for _ in 0..4 {
        exec.step();
        assert_eq!(order.take(), Vec::from_iter(0..600));
    }
}

//! Shutting down, and dropping the executor.

use std::thread;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::executor::block_on;
use futures::{FutureExt, StreamExt};

/// Listens for shutdown, and then needs frames, game time and wall time to finish.
async fn save_on_shutdown() {
    let _guard = Handle::current().shutdown_requested().await;
    next_frame().await;
    wait(ms(1)).await;
    time::sleep(ms(1)).await;
}

#[test]
fn quitting_with_ten_thousand_sleepers_resumes_none_and_runs_every_destructor() {
    for_send_and_local(|rig| {
        let (drops, resumed) = (Drops::new(), Counter::new());
        for n in 0..10_000 {
            let (probe, resumed) = (drops.probe(), resumed.clone());
            rig.spawn(async move {
                let _probe = probe;
                match n % 4 {
                    0 => wait(HOUR).await,
                    1 => wait_frames(2).await,
                    2 => time::sleep(HOUR).await,
                    _ => hold(()).await,
                }
                resumed.bump();
            });
        }
        rig.step();
        assert!(rig.shutdown(&mut (), LONG).stuck.is_empty());
        assert_eq!((resumed.get(), drops.count()), (0, 10_000));
    });
}

#[test]
fn shutdown_keeps_ticking_while_a_task_holds_a_guard() {
    for_send_and_local(|rig| {
        let (saver, other) = (rig.spawn(save_on_shutdown()), rig.spawn(hold(())));
        rig.step();
        assert!(rig.shutdown(&mut (), LONG).stuck.is_empty());
        outcome(saver).unwrap();
        assert!(outcome(other).unwrap_err().is_cancelled());
    });
}

#[test]
fn shutdown_keeps_ticking_while_a_task_holds_a_lifecycle_stream() {
    for_send_and_local(|rig| {
        let listener = rig.spawn(async {
            let mut changes = Handle::current().lifecycle();
            while changes.next().await != Some(LifecycleState::Stopping) {}
            wait_frames(2).await;
        });
        rig.step();
        rig.shutdown(&mut (), LONG);
        outcome(listener).unwrap();
    });
}

#[test]
fn shutdown_tells_a_listener_on_a_dedicated_module() {
    on_each_executor(|exec| {
        let module = exec.handle().module("audio", || ()).unwrap();
        let saver = module.spawn(|_| save_on_shutdown());
        block_on(module.call(|_| ())).unwrap();
        exec.shutdown(&mut (), LONG);
        outcome(saver).unwrap();
    });
}

#[test]
fn shutdown_lifts_the_pauses_of_the_executor_and_of_groups() {
    for_send_and_local(|rig| {
        let group = rig.new_group();
        let saver = rig.spawn_in(&group, save_on_shutdown());
        rig.step();
        group.pause();
        rig.handle().pause();
        rig.shutdown(&mut (), LONG);
        outcome(saver).unwrap();
    });
}

#[test]
fn a_listener_that_never_finishes_is_dropped_when_the_grace_period_ends() {
    for_send_and_local(|rig| {
        let dawdler = rig.spawn(async { hold(Handle::current().shutdown_requested().await).await });
        rig.step();
        let start = Instant::now();
        rig.shutdown(&mut (), ms(20));
        assert!(start.elapsed() >= ms(20));
        assert!(block_on(dawdler).unwrap_err().is_cancelled());
    });
}

#[test]
fn run_gives_listeners_their_grace_after_a_request_for_shutdown() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).shutdown_grace(LONG);
        let mut exec = builder.build().unwrap();
        let saver = exec.spawn(save_on_shutdown());
        let main = next_frame().map(|_| Handle::current().request_shutdown()).then(hold);
        assert_eq!(exec.run(&mut (), main), None);
        outcome(saver).unwrap();
    });
}

#[test]
fn shutdown_returns_after_the_grace_period_and_names_what_still_holds_a_thread() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let ((on_worker, worker_key), (on_module, module_key)) = (roadblock(), roadblock());
        let drops = Drops::new();
        let probe = drops.probe();
        exec.new_task().name("pathfinder").priority(Priority::Low).spawn(async {
            on_worker.block();
            hold(probe).await;
        });
        exec.handle().module("mixer", || ()).unwrap().call(|_| on_module.block());
        worker_key.await_arrival();
        module_key.await_arrival();
        exec.new_task().name("innocent").spawn_local(hold(()));

        let start = Instant::now();
        let stuck = exec.shutdown(&mut (), ms(20)).stuck.join("\n");
        assert!(start.elapsed() >= ms(20));
        assert!(stuck.contains("pathfinder") && stuck.contains("mixer"), "{stuck}");
        assert!(!stuck.contains("innocent"), "{stuck}");
        drop(exec);
        drop((worker_key, module_key));
        eventually(|| drops.count() == 1);
    });
}

#[test]
fn shutdown_reports_a_blocking_call_that_has_not_returned() {
    on_each_executor(|exec| {
        let (roadblock, key) = roadblock();
        exec.handle().spawn_blocking(|| roadblock.block());
        key.await_arrival();
        assert!(!exec.shutdown(&mut (), ms(10)).stuck.is_empty());
    });
}

#[test]
fn a_frame_ring_task_stuck_on_a_worker_does_not_hold_shutdown_beyond_the_grace_period() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        exec.spawn_local(async { hold(Handle::current().shutdown_requested().await).await });
        exec.step();
        let (roadblock, key) = roadblock();
        exec.new_task().name("loader").spawn(async { roadblock.block() });
        key.await_arrival();
        let stuck = exec.shutdown(&mut (), ms(20)).stuck;
        assert!(stuck.iter().any(|name| name.contains("loader")), "{stuck:?}");
    });
}

#[test]
fn a_task_spawned_after_shutdown_is_cancelled_unpolled() {
    for_send_and_local(|rig| {
        rig.shutdown(&mut (), LONG);
        let drops = Drops::new();
        let task = rig.spawn(std::future::ready(drops.probe()));
        assert!(block_on(task).unwrap_err().is_cancelled());
        assert_eq!(drops.count(), 1);
        assert!(block_on(rig.handle().spawn_blocking(|| ())).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_stopped_executor_can_still_be_ticked_run_and_shut_down() {
    on_each_executor(|exec| {
        exec.shutdown(&mut (), LONG);
        exec.step();
        exec.pump(&mut ());
        assert_eq!(exec.run(&mut (), hold(())), None);
        assert!(exec.shutdown(&mut (), LONG).stuck.is_empty());
        assert_eq!(exec.handle().state(), LifecycleState::Stopped);
    });
}

#[test]
fn tasks_that_destructors_spawn_during_shutdown_are_dropped_too() {
    struct Heirs(u32, Drops);
    impl Drop for Heirs {
        fn drop(&mut self) {
            if self.0 > 0 {
                spawn(hold((Heirs(self.0 - 1, self.1.clone()), self.1.probe())));
            }
        }
    }
    for_send_and_local(|rig| {
        let drops = Drops::new();
        rig.spawn(hold(Heirs(5, drops.clone())));
        rig.step();
        rig.shutdown(&mut (), LONG);
        assert_eq!(drops.count(), 5);
    });
}

#[test]
fn dropping_the_executor_gives_listeners_no_grace() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).shutdown_grace(LONG);
        let mut exec = builder.build().unwrap();
        let (handle, saver) = (exec.handle(), exec.spawn(save_on_shutdown()));
        exec.step();
        drop(exec);
        assert!(block_on(saver).unwrap_err().is_cancelled());
        assert_eq!(handle.state(), LifecycleState::Stopped);
    });
}

#[test]
fn handles_and_groups_may_outlive_their_executor() {
    at_each_worker_count(|workers| {
        let exec = executor(workers);
        let (handle, group) = (exec.handle(), exec.new_group());
        drop(exec);
        assert!(block_on(handle.spawn(async {})).unwrap_err().is_cancelled());
        assert!(block_on(group.child().spawn(async {})).unwrap_err().is_cancelled());
        group.pause();
        group.set_time_scale(2.0);
        handle.set_active_workers(1);
        block_on(group.join());
        drop(block_on(handle.shutdown_requested()));
    });
}

#[test]
fn wakes_and_spawns_from_a_foreign_thread_while_the_executor_drops_are_harmless() {
    at_each_worker_count(|workers| {
        for _ in 0..20 {
            let mut exec = executor(workers);
            let (wakers, local_drops, send_drops) = (Log::new(), Drops::new(), Drops::new());
            let sleeper = |probe| {
                let wakers = wakers.clone();
                own_waker().map(move |waker| wakers.push(waker)).then(|()| hold(probe))
            };
            for _ in 0..10 {
                exec.spawn(sleeper(send_drops.probe()));
                exec.spawn_local(sleeper(local_drops.probe()));
            }
            exec.step();

            let (handle, wakers, probes) = (exec.handle(), wakers.take(), send_drops.clone());
            let (roadblock, key) = roadblock();
            let foreign = thread::spawn(move || {
                roadblock.block();
                for _ in 0..50 {
                    wakers.iter().for_each(|waker| waker.wake_by_ref());
                    handle.spawn(hold(probes.probe()));
                }
            });
            key.await_arrival();
            drop(key);
            drop(exec);
            assert_eq!(local_drops.threads(), [thread::current().id(); 10]);
            foreign.join().unwrap();
            eventually(|| send_drops.count() == 60);
        }
    });
}

#[test]
fn an_executor_dropped_by_a_panic_drops_its_tasks() {
    at_each_worker_count(|workers| {
        let drops = Drops::new();
        panic_message(|| {
            let mut exec = executor(workers);
            exec.spawn(hold(drops.probe()));
            exec.spawn_local(hold(drops.probe()));
            exec.run(&mut (), next_frame().map(|_| -> () { planned_panic() }))
        });
        eventually(|| drops.count() == 2);
    });
}

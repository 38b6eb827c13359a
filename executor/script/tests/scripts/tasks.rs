//! Scripts as tasks: waits, preemption, rings, groups and cancellation.

use std::sync::mpsc::channel;
use std::task::{Context, Waker};
use std::thread;

use framebeat::prelude::*;
use framebeat_script::{Api, Limits, Sandbox, Script, Trap};
use framebeat_tests::{
    Counter, DT, Drive, at_each_worker_count, executor, ms, on_each_executor, panic_message,
    watchdog,
};

use crate::support::*;

#[test]
fn a_script_steps_once_a_frame_on_its_groups_clock() {
    at_each_worker_count(|workers| {
        let (mut exec, guest) = (unhurried(workers), Guest::shared());
        let group = exec.new_group();
        let task = group.spawn(guest.task("note_frames", 5));
        exec.steps(2);
        assert_eq!(guest.notes.take(), [10 * MS; 2]);
        group.pause();
        exec.steps(3);
        assert_eq!(guest.notes.take(), [0; 0]);
        group.set_time_scale(0.5);
        group.resume();
        finish(&mut exec, task).unwrap();
        assert_eq!(guest.notes.take(), [5 * MS; 3]);
    });
}

#[test]
fn a_wait_ends_in_the_first_frame_at_or_past_its_moment() {
    at_each_worker_count(|workers| {
        for (nanos, frames) in [(30 * MS, 3), (30 * MS + 1, 4), (0, 1), (i64::MIN, 1)] {
            let mut exec = unhurried(workers);
            let task = exec.spawn(Guest::shared().task("wait", nanos));
            exec.steps(frames - 1);
            assert!(!task.is_finished(), "{nanos}");
            exec.step();
            assert!(task.is_finished(), "{nanos}");
        }
    });
}

#[test]
fn endless_loops_stop_no_frame_and_can_be_cancelled() {
    on_each_executor(|exec| {
        let (guest, mods) = (Guest::shared(), exec.new_group());
        let rings = [Priority::Critical, Priority::Normal, Priority::Low];
        let spawn =
            |ring| exec.new_task().group(&mods).priority(ring).spawn(guest.task("endless", ()));
        let tasks = rings.map(spawn);
        let frames = exec.spawn_local(wait_frames(5));
        finish(exec, frames);
        exec.step_until(|| guest.notes.len() > 0);
        drop(mods);
        for task in tasks {
            assert!(exec.finish(task).unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn a_busy_script_gives_way_to_a_higher_ring_inside_its_slice() {
    watchdog(|| {
        let (mut exec, guest) = (unhurried::<()>(0), Guest::shared());
        let (handle, notes) = (exec.handle(), guest.notes.clone());
        let endless = exec.new_task().priority(Priority::Low).spawn(guest.task("endless", ()));
        let (sender, urgent) = futures::channel::oneshot::channel();
        thread::spawn(move || {
            framebeat_tests::eventually(|| notes.len() == 1);
            handle.new_task().priority(Priority::High).spawn(async move {
                endless.abort();
                sender.send(())
            });
        });
        exec.block_on(urgent).unwrap();
    });
}

#[test]
fn a_script_can_be_preempted_after_any_host_call() {
    watchdog(|| {
        let (guest, exec) =
            (Guest::shared(), Executor::<()>::builder().slice(Duration::from_nanos(1)));
        let mut exec = exec.workers(0).spare_budget(Duration::ZERO).build().unwrap();
        let task = exec.spawn(guest.task("chatter", 1000));
        exec.step();
        assert!(guest.notes.len() < 100, "{} calls in one tick", guest.notes.len());
        exec.block_on(task).unwrap().unwrap();
        assert_eq!(guest.notes.len(), 1000);
    });
}

#[test]
fn a_script_has_no_limit_on_instructions_and_keeps_its_own_state() {
    on_each_executor(|exec| {
        let tasks = [(); 4].map(|()| {
            let (guest, mut script) = (Guest::shared(), Script::new());
            exec.spawn(async move {
                for expected in 1..=3 {
                    guest.run::<()>(&mut script, "spin", 1_000_000).await.unwrap();
                    assert_eq!(guest.run::<i64>(&mut script, "count", ()).await.unwrap(), expected);
                    yield_now().await;
                }
            })
        });
        tasks.into_iter().for_each(|task| finish(exec, task));
    });
}

#[test]
fn a_trap_or_a_dropped_call_makes_the_script_new() {
    on_each_executor(|exec| {
        let (guest, mut script) = (Guest::shared(), Script::new());
        let task = exec.spawn(async move {
            for drops in [false, true] {
                guest.run::<i64>(&mut script, "count", ()).await.unwrap();
                guest
                    .run::<u64>(&mut script, "after", (i64::MAX, then::NOTHING, 0i64))
                    .await
                    .unwrap();
                assert_eq!(script.pending_timers(), 1);
                if drops {
                    assert!(
                        within(DT, guest.run::<()>(&mut script, "endless", ())).await.is_none()
                    );
                } else {
                    assert!(matches!(
                        trap(guest.run::<()>(&mut script, "crash", ()).await),
                        Trap::Fault(_)
                    ));
                }
                assert_eq!(script.pending_timers(), 0);
                assert_eq!(guest.run::<i64>(&mut script, "count", ()).await.unwrap(), 1);
            }
        });
        finish(exec, task);
    });
}

#[test]
fn a_waiting_script_resumes_and_traps_on_another_thread() {
    watchdog(|| {
        let module = r#"(module (import "host" "here" (func $here))
            (import "framebeat" "wait" (func $wait (param i64))) (memory 1)
            (func (export "main") (call $here) (call $wait (i64.const 1)) (call $here)
              (drop (i32.load (i32.const 65536)))))"#;
        let (sender, threads) = channel();
        let here = move |_: &()| sender.send(thread::current().id()).unwrap();
        let sandbox = Sandbox::new(&Api::new("host").function("here", [], here), Limits::default());
        let main = sandbox.unwrap().load(module, &()).unwrap().callback::<(), ()>("main").unwrap();
        let mut call = Box::pin(async move { Script::new().call(&main, &(), ()).await });

        let mut exec = executor(0);
        let handle = exec.handle();
        let first_poll = || {
            let _entered = handle.enter();
            call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
        };
        assert!(thread::scope(|scope| scope.spawn(first_poll).join().unwrap()));
        let task = exec.spawn(call);
        assert!(message(finish(&mut exec, task)).contains("out of bounds"));
        assert_ne!(threads.recv().unwrap(), threads.recv().unwrap());
    });
}

#[test]
fn shutdown_drops_scripts_in_mid_call() {
    at_each_worker_count(|workers| {
        let (mut exec, guest) = (executor(workers), Guest::shared());
        let tasks =
            [exec.spawn(guest.task("wait", i64::MAX)), exec.spawn(guest.task("endless", ()))];
        exec.step_until(|| guest.notes.len() == 1);
        assert!(exec.shutdown(&mut (), ms(30_000)).stuck.is_empty());
        assert!(tasks.iter().all(JoinHandle::is_finished));
    });
}

#[test]
fn a_script_refuses_the_callback_of_another_program() {
    watchdog(|| {
        let mut script = Script::new();
        executor(0).block_on(Guest::shared().run::<i64>(&mut script, "count", ())).unwrap();
        let other = Guest::new();
        let misuse = || executor(0).block_on(other.run::<i64>(&mut script, "count", ()));
        assert!(panic_message(misuse).contains("another program"));
    });
}

#[test]
fn slow_host_calls_after_quick_checkpoints_end_the_slice() {
    watchdog(|| {
        let slow = |calls: &Counter| {
            thread::sleep(ms(2));
            calls.bump();
        };
        let module = r#"(module (import "host" "slow" (func $slow))
            (func (export "main") (call $slow) (call $slow) (call $slow) (call $slow)))"#;
        let sandbox = Sandbox::new(&Api::new("host").function("slow", [], slow), Limits::default());
        let program = sandbox.unwrap().load(module, &Counter::default()).unwrap();
        let main = program.callback::<(), ()>("main").unwrap();
        let mut exec = Executor::builder().workers(0).slice(ms(1)).build().unwrap();
        exec.block_on(async move {
            let mut script = Script::new();
            // Each count leaves another number of checkpoints that would pass with no look.
            for quick in 200..232 {
                yield_now().await;
                for _ in 0..quick {
                    checkpoint().await;
                }
                let calls = Counter::default();
                let mut call = std::pin::pin!(script.call(&main, &calls, ()));
                _ = futures::future::poll_immediate(&mut call).await;
                assert!(calls.get() <= 2, "{} slow calls in one slice", calls.get());
                call.await.unwrap();
            }
        });
    });
}

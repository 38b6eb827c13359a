//! Pausing a group or the whole executor.

use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;

/// Runs `body` with a group, and a switch that pauses or resumes that group, then its parent, then
/// the executor.
fn for_each_way_to_pause(body: impl Fn(&mut Rig, &Group, &dyn Fn(bool)) + Send + Sync + 'static) {
    for_send_and_local(move |rig| {
        for way in ["group", "parent", "executor"] {
            let (parent, handle) = (rig.new_group(), rig.handle());
            let group = parent.child();
            let set_paused = |paused| match (way, paused) {
                ("group", true) => group.pause(),
                ("group", false) => group.resume(),
                ("parent", true) => parent.pause(),
                ("parent", false) => parent.resume(),
                (_, true) => handle.pause(),
                (_, false) => handle.resume(),
            };
            in_case(way, || body(rig, &group, &set_paused));
        }
    });
}

#[test]
fn a_paused_task_is_not_polled_and_steps_once_a_frame_again_when_resumed() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let (polls, frames) = (Counter::new(), Counter::new());
        rig.spawn_in(group, count_polls(polls.clone(), count_frames(frames.clone())));
        rig.step();
        set_paused(true);
        rig.steps(10);
        assert_eq!(polls.get(), 2);
        set_paused(false);
        rig.steps(3);
        assert_eq!(frames.get(), 4);
    });
}

#[test]
fn a_wait_paused_halfway_keeps_its_remainder() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let task = rig.spawn_in(group, wait(6 * DT));
        rig.steps(3);
        set_paused(true);
        rig.steps(20);
        set_paused(false);
        rig.steps(2);
        assert!(!task.is_finished());
        rig.step();
        assert!(task.is_finished());
    });
}

#[test]
fn a_tween_goes_on_from_where_it_was_paused() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let calls = Log::new();
        let log = calls.clone();
        let task = rig.spawn_in(group, tween(4 * DT, move |t| log.push(t)));
        rig.step();
        set_paused(true);
        rig.steps(20);
        set_paused(false);
        rig.step();
        assert_eq!(calls.events(), [0.25, 0.5]);
        rig.finish(task).unwrap();
    });
}

#[test]
fn a_wake_during_a_pause_is_kept() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let (wake, woken) = oneshot::channel();
        let task = rig.spawn_in(group, woken);
        rig.step();
        set_paused(true);
        wake.send(7).unwrap();
        rig.steps(3);
        assert!(!task.is_finished());
        set_paused(false);
        assert_eq!(rig.block_on(task).unwrap(), Ok(7));
    });
}

#[test]
fn a_task_spawned_during_a_pause_starts_after_it() {
    for_each_way_to_pause(|rig, group, set_paused| {
        set_paused(true);
        let task = rig.spawn_in(group, async {});
        rig.steps(3);
        assert!(!task.is_finished());
        set_paused(false);
        rig.block_on(task).unwrap();
    });
}

#[test]
fn wall_time_goes_on_during_a_pause() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let (go, gate) = oneshot::channel();
        let sleeper = rig.spawn_in(group, async {
            let timer = time::sleep(ms(2));
            gate.await.unwrap();
            timer.now_or_never()
        });
        rig.step();
        set_paused(true);
        let exempt = rig.spawn_with(|task| task.while_paused(), async { time::sleep(ms(2)).await });
        rig.finish(exempt).unwrap();
        go.send(()).unwrap();
        set_paused(false);
        assert_eq!(rig.finish(sleeper).unwrap(), Some(()));
    });
}

#[test]
fn while_paused_tasks_and_their_children_keep_their_frames_and_clock() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let menu = async { drop(spawn(wait(3 * DT)).await) };
        let task = rig.spawn_with(|task| task.group(group).while_paused(), menu);
        set_paused(true);
        rig.steps(2);
        assert!(!task.is_finished());
        rig.step();
        assert!(task.is_finished());
        set_paused(false);
    });
}

#[test]
fn pauses_do_not_nest_so_one_resume_lifts_them_all() {
    for_each_way_to_pause(|rig, group, set_paused| {
        [false, true, true, false].into_iter().for_each(set_paused);
        let task = rig.spawn_in(group, next_frame());
        rig.step();
        assert!(task.is_finished());
    });
}

#[test]
fn pausing_does_not_block_and_lets_the_claimed_poll_finish_but_starts_no_other() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (group, polls, (roadblock, key)) = (exec.new_group(), Counter::new(), roadblock());
        let counted = count_yields(polls.clone());
        group.spawn(async {
            roadblock.block();
            counted.await;
        });
        key.await_arrival();
        group.pause();
        drop(key);
        exec.steps(10);
        assert_eq!(polls.get(), 1);
        group.resume();
        eventually(|| polls.get() > 1);
    });
}

#[test]
fn a_task_stays_paused_while_any_group_above_it_or_the_executor_is() {
    for_send_and_local(|rig| {
        let (parent, handle) = (rig.new_group(), rig.handle());
        let child = parent.child();
        let lifts: [&dyn Fn(); 3] = [&|| child.resume(), &|| parent.resume(), &|| handle.resume()];
        for last in 0..3 {
            rig.step();
            child.pause();
            parent.pause();
            handle.pause();
            let task = rig.spawn_in(&child, async {});
            lifts[(last + 1) % 3]();
            lifts[(last + 2) % 3]();
            rig.steps(2);
            assert!(!task.is_finished());
            lifts[last]();
            rig.finish(task).unwrap();
        }
    });
}

#[test]
fn pausing_a_group_leaves_its_parent_and_siblings_running() {
    for_send_and_local(|rig| {
        let (parent, frames) = (rig.new_group(), Counter::new());
        let (paused, sibling) = (parent.child(), parent.child());
        rig.spawn_in(&parent, count_frames(frames.clone()));
        rig.spawn_in(&sibling, count_frames(frames.clone()));
        paused.pause();
        rig.steps(3);
        assert_eq!(frames.get(), 6);
    });
}

#[test]
fn a_waiter_paused_earlier_in_its_own_phase_does_not_step() {
    on_each_executor(|exec| {
        let (group, frames) = (exec.new_group(), Counter::new());
        let handle = group.handle();
        exec.spawn_local(next_frame().map(move |_| handle.pause()));
        exec.new_task().group(&group).spawn_local(count_frames(frames.clone()));
        exec.steps(2);
        assert_eq!(frames.get(), 0);
    });
}

#[test]
fn main_is_exempt_from_a_pause_but_its_children_are_not() {
    on_each_executor(|exec| {
        let output = exec.run(&mut (), async {
            let handle = Handle::current();
            handle.pause();
            let child = spawn(async { 7 });
            next_frame().await;
            wait(ms(1)).await;
            assert!(!child.is_finished());
            handle.resume();
            child.await.unwrap()
        });
        assert_eq!(output, Some(7));
    });
}

#[test]
fn paused_resolves_only_when_the_polls_in_flight_on_workers_and_modules_have_ended() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let handle = exec.handle();
        let module = handle.module("busy", || ()).unwrap();
        exec.step();
        for on_module in [false, true] {
            let (roadblock, key) = roadblock();
            if on_module {
                module.call(|_| roadblock.block());
            } else {
                handle.new_task().priority(Priority::Low).spawn(async { roadblock.block() });
            }
            key.await_arrival();
            handle.pause();
            assert!(exec.block_on(async { time::timeout(ms(5), handle.paused()).await }).is_err());
            drop(key);
            exec.block_on(handle.paused());
            handle.resume();
        }
    });
}

#[test]
fn once_a_pause_has_taken_hold_nothing_is_polled_anywhere() {
    on_each_executor(|exec| {
        let (handle, polls) = (exec.handle(), Counter::new());
        let module = handle.module("spinner", || ()).unwrap();
        let on_module = count_yields(polls.clone());
        module.spawn(|_| on_module);
        exec.spawn_local(count_yields(polls.clone()));
        for _ in 0..4 {
            exec.spawn(count_yields(polls.clone()));
        }
        let mut at_pause = 0;
        for _ in 0..5 {
            exec.step_until(|| polls.get() > at_pause + 20);
            handle.pause();
            exec.block_on(handle.paused());
            at_pause = polls.get();
            exec.steps(3);
            thread::sleep(ms(1));
            assert_eq!(polls.get(), at_pause);
            handle.resume();
        }
    });
}

#[test]
fn pauses_from_another_thread_that_race_with_frames_strand_no_task() {
    for_send_and_local(|rig| {
        let (group, handle) = (rig.new_group(), rig.handle());
        let busy = || async {
            for _ in 0..10 {
                next_frame().await;
                yield_now().await;
                wait(DT).await;
            }
        };
        let tasks: Vec<_> = (0..20).map(|_| rig.spawn_in(&group, busy())).collect();
        let switch = group.handle();
        let toggler = thread::spawn(move || {
            for _ in 0..500 {
                switch.pause();
                handle.pause();
                switch.resume();
                handle.resume();
            }
        });
        for task in tasks {
            rig.finish(task).unwrap();
        }
        toggler.join().unwrap();
    });
}

#[test]
fn a_call_queued_before_a_pause_does_not_run_once_the_pause_has_taken_hold() {
    on_each_executor(|exec| {
        let (handle, calls) = (exec.handle(), Counter::new());
        let world = exec.world().remote().priority(Priority::Low);
        let counted = calls.clone();
        let caller = exec.spawn_local(async move {
            world.call(move |()| counted.bump());
            Handle::current().pause();
        });
        let at_pause = exec.block_on(async {
            caller.await.unwrap();
            handle.paused().await;
            calls.get()
        });
        exec.steps(3);
        assert_eq!(calls.get(), at_pause);
        handle.resume();
        exec.step_until(|| calls.get() == 1);
    });
}

#[test]
fn a_step_that_a_pause_kept_back_is_taken_in_its_own_phase() {
    for_each_way_to_pause(|rig, group, set_paused| {
        let task = rig.spawn_in(group, async {
            next_frame().await;
            next_phase(Phase::Input).await;
            let late = next_phase(Phase::Late).await.index();
            (late, next_phase(Phase::Input).await.index())
        });
        rig.step();
        set_paused(true);
        let last_paused = rig.step().index;
        set_paused(false);
        rig.pump(&mut ());
        rig.steps(2);
        assert_eq!(outcome(task).unwrap(), (last_paused + 1, last_paused + 2));
    });
}

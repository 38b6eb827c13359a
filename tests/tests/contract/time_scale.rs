//! The clocks of groups.

use framebeat::prelude::*;
use framebeat_tests::*;

#[test]
fn a_scale_stretches_the_waits_and_frames_of_its_group_alone() {
    for_send_and_local(|rig| {
        let slow = rig.new_group();
        slow.set_time_scale(0.5);
        let frame = rig.spawn_in(&slow, next_frame());
        let waits = [
            rig.spawn_in(&slow, frame_of(wait(2 * DT))),
            rig.spawn_in(&slow, frame_of(within(2 * DT, hold(())))),
            rig.spawn_in(&slow, frame_of(async { every(2 * DT).tick().await })),
            rig.spawn_in(&slow, frame_of(tween(2 * DT, |_| ()))),
            rig.spawn(frame_of(wait(2 * DT))),
        ];
        rig.steps(4);
        let frame = outcome(frame).unwrap();
        assert_eq!((frame.dt(), frame.real_dt()), (DT / 2, DT));
        assert_eq!(waits.map(|task| outcome(task).unwrap()), [4, 4, 4, 4, 2]);
    });
}

#[test]
fn nested_scales_multiply_whichever_is_set_first() {
    for_send_and_local(|rig| {
        let top = rig.new_group();
        let middle = top.child();
        middle.set_time_scale(0.5);
        top.set_time_scale(8.0);
        let bottom = middle.child();
        let frames = [&top, &middle, &bottom].map(|group| rig.spawn_in(group, next_frame()));
        rig.step();
        assert_eq!(frames.map(|task| outcome(task).unwrap().dt()), [8 * DT, 4 * DT, 4 * DT]);
    });
}

#[test]
fn a_new_scale_applies_to_the_remainder_of_a_wait() {
    for_send_and_local(|rig| {
        let (faster, slower) = (rig.new_group(), rig.new_group());
        let tasks = [&faster, &slower].map(|group| rig.spawn_in(group, frame_of(wait(6 * DT))));
        rig.steps(2);
        faster.set_time_scale(4.0);
        slower.set_time_scale(0.5);
        rig.steps(8);
        assert_eq!(tasks.map(|task| outcome(task).unwrap()), [3, 10]);
    });
}

#[test]
fn a_scale_of_zero_stops_the_clock_but_not_the_polls() {
    for_send_and_local(|rig| {
        let (frozen, frames) = (rig.new_group(), Counter::new());
        frozen.set_time_scale(0.0);
        rig.spawn_in(&frozen, count_frames(frames.clone()));
        let waiter = rig.spawn_in(&frozen, frame_of(wait(DT)));
        let zero_waiter = rig.spawn_in(&frozen, frame_of(wait(Duration::ZERO)));
        rig.steps(5);
        assert_eq!((frames.get(), outcome(zero_waiter).unwrap()), (5, 1));
        frozen.set_time_scale(1.0);
        assert_eq!(rig.finish(waiter).unwrap(), 6);
    });
}

#[test]
fn huge_and_tiny_scales_saturate() {
    for_send_and_local(|rig| {
        let (huge, tiny) = (rig.new_group(), rig.new_group());
        let huger = huge.child();
        huge.set_time_scale(f64::MAX);
        huger.set_time_scale(f64::MAX);
        tiny.set_time_scale(f64::MIN_POSITIVE);
        let at_once = rig.spawn_in(&huger, frame_of(wait(HOUR)));
        let never = rig.spawn_in(&tiny, wait(DT));
        rig.steps(3);
        assert_eq!(outcome(at_once).unwrap(), 1);
        assert!(!never.is_finished());
    });
}

#[test]
fn the_clock_of_a_while_paused_task_is_not_scaled() {
    for_send_and_local(|rig| {
        let slow = rig.new_group();
        slow.set_time_scale(0.1);
        let task = rig.spawn_with(|task| task.group(&slow).while_paused(), async {
            (next_frame().await.dt(), frame_of(wait(2 * DT)).await)
        });
        assert_eq!(rig.finish(task).unwrap(), (DT, 3));
    });
}

#[test]
fn local_timers_of_differently_scaled_groups_step_in_the_order_they_came_due() {
    on_each_executor(|exec| {
        let order = Log::new();
        let cases = [("at 8 ms", 0.5, 4), ("at 5 ms", 1.0, 5), ("at 3 ms", 2.0, 6)];
        let _groups = cases.map(|(name, scale, millis)| {
            let (group, order) = (exec.new_group(), order.clone());
            group.set_time_scale(scale);
            exec.new_task().group(&group).spawn_local(async move {
                wait(ms(millis)).await;
                order.push(name);
            });
            group
        });
        exec.step();
        assert_eq!(order.events(), ["at 3 ms", "at 5 ms", "at 8 ms"]);
    });
}

#[test]
fn background_and_module_tasks_wait_on_the_clock_of_their_group() {
    on_each_executor(|exec| {
        let (slow, module) = (exec.new_group(), exec.handle().module("audio", || ()).unwrap());
        slow.set_time_scale(0.25);
        let frames_taken = || async {
            let start = next_frame().await.index();
            frame_of(wait(2 * DT)).await - start
        };
        let in_background =
            exec.new_task().group(&slow).priority(Priority::Low).spawn(frames_taken());
        let on_module =
            slow.spawn(async move { module.spawn(move |_| frames_taken()).await.unwrap() });
        // They may miss frames, but must never be early.
        assert!(exec.finish(in_background).unwrap() >= 8);
        assert!(exec.finish(on_module).unwrap() >= 8);
    });
}

use std::time::{Duration, Instant};

use framebeat_tests::*;

#[test]
fn a_task_starts_no_sooner_than_its_instant_and_needs_no_frames() {
    for_send_and_local(|rig| {
        let start = Instant::now() + ms(5);
        let task = rig.spawn_with(|task| task.start_at(start), async { Instant::now() });
        assert!(rig.block_on(task).unwrap() >= start);
    });
}

#[test]
fn an_instant_that_has_passed_is_an_ordinary_spawn() {
    for_send_and_local(|rig| {
        let task = rig.spawn_with(|task| task.start_at(Instant::now()), async {});
        rig.step();
        outcome(task).unwrap();
    });
}

#[test]
fn a_waiting_task_holds_no_frame_and_can_be_aborted() {
    for_send_and_local(|rig| {
        let (polls, start) = (Counter::new(), Instant::now() + HOUR);
        let task = rig.spawn_with(|task| task.start_at(start), count_yields(polls.clone()));
        rig.steps(3);
        assert_eq!(rig.next_wake(), Some(start));
        task.abort();
        assert!(rig.finish(task).unwrap_err().is_cancelled());
        assert_eq!(polls.get(), 0);
        eventually(|| rig.next_wake().is_none());
    });
}

#[test]
fn a_waiting_task_is_dropped_with_its_group_or_at_shutdown() {
    for_send_and_local(|rig| {
        let (drops, group, start) = (Drops::new(), rig.new_group(), Instant::now() + HOUR);
        rig.spawn_with(|task| task.start_at(start).group(&group), hold(drops.probe()));
        rig.spawn_with(|task| task.start_at(start), hold(drops.probe()));
        drop(group);
        rig.step_until(|| drops.count() == 1);
        rig.shutdown(&mut (), Duration::ZERO);
        assert_eq!(drops.count(), 2);
    });
}

#[test]
fn a_pause_holds_a_task_past_its_instant() {
    for_send_and_local(|rig| {
        let (group, start) = (rig.new_group(), Instant::now() + ms(2));
        group.pause();
        let task = rig.spawn_with(|task| task.start_at(start).group(&group), async {});
        let later = rig.spawn_with(|task| task.start_at(start + ms(1)), async {});
        rig.finish(later).unwrap();
        rig.step();
        assert!(!task.is_finished());
        group.resume();
        rig.finish(task).unwrap();
    });
}

#[test]
fn a_blocking_call_waits_for_its_instant() {
    on_each_executor(|exec| {
        let start = Instant::now() + ms(5);
        let call = exec.new_task().start_at(start).spawn_blocking(Instant::now);
        assert!(exec.block_on(call).unwrap() >= start);
    });
}

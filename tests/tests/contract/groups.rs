//! Groups as owners of tasks.

use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;

#[test]
fn dropping_a_group_cancels_its_tasks_down_the_tree_and_no_others() {
    for_send_and_local(|rig| {
        let top = rig.new_group();
        let (middle, sibling) = (top.child(), top.child());
        let bottom = middle.child();
        let (spared, doomed) = (Counter::new(), Counter::new());
        for group in [&top, &sibling] {
            rig.spawn_in(group, count_frames(spared.clone()));
        }
        let tasks =
            [&middle, &bottom].map(|group| rig.spawn_in(group, count_frames(doomed.clone())));
        rig.step();
        drop(middle);
        rig.step();
        assert_eq!((spared.get(), doomed.get()), (4, 2));
        for task in tasks {
            assert!(rig.finish(task).unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn a_group_handle_owns_nothing() {
    for_send_and_local(|rig| {
        let (group, frames) = (rig.new_group(), Counter::new());
        let task = rig.spawn_in(&group, count_frames(frames.clone()));
        drop(group.handle());
        rig.steps(2);
        assert_eq!(frames.get(), 2);
        let _kept = group.handle();
        drop(group);
        assert!(rig.finish(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_task_inherits_the_group_of_the_task_that_spawned_it() {
    for_send_and_local(|rig| {
        let (group, drops) = (rig.new_group(), Drops::new());
        let grandchild = hold(drops.probe());
        rig.spawn_in(&group, async { drop(spawn(async { drop(spawn(grandchild)) })) });
        rig.steps(2);
        assert_eq!(drops.count(), 0);
        drop(group);
        rig.step_until(|| drops.count() == 1);
    });
}

#[test]
fn a_handle_makes_a_group_with_no_parent_in_any_task_and_on_any_thread() {
    for_send_and_local(|rig| {
        let (outer, handle, foreign) = (rig.new_group(), rig.handle(), rig.handle());
        let made = rig.spawn_in(&outer, async move { handle.new_group() });
        let elsewhere = std::thread::spawn(move || foreign.new_group()).join().unwrap();
        let groups = [rig.finish(made).unwrap(), elsewhere];
        drop(outer);
        for group in groups {
            assert!(group.parent().is_none());
            rig.finish(group.spawn(wait_frames(2))).unwrap();
        }
    });
}

#[test]
fn a_new_group_is_a_child_of_the_current_one_and_a_root_group_is_not() {
    for_send_and_local(|rig| {
        let outer = rig.new_group();
        let made = rig.spawn_in(&outer, async { (Group::new(), Group::root()) });
        let (child, root) = rig.finish(made).unwrap();
        assert!(child.parent().is_some() && root.parent().is_none());
        let (in_child, in_root) = (child.spawn(hold(())), root.spawn(wait_frames(3)));
        drop(outer);
        assert!(rig.finish(in_child).unwrap_err().is_cancelled());
        rig.finish(in_root).unwrap();
    });
}

#[test]
fn a_task_may_cancel_its_own_group_and_runs_on_to_its_next_await() {
    for_send_and_local(|rig| {
        let (group, steps) = (rig.new_group(), Counter::new());
        let counted = count_yields(steps.clone());
        let task = rig.spawn_in(&group, async {
            Group::current().unwrap().cancel();
            counted.await;
        });
        assert!(rig.finish(task).unwrap_err().is_cancelled());
        assert_eq!(steps.get(), 1);
    });
}

#[test]
fn cancelling_through_parent_reaches_the_whole_family() {
    on_each_executor(|exec| {
        let parent = exec.new_group();
        let (child, sibling) = (parent.child(), parent.child());
        let task = sibling.spawn(hold(()));
        child.parent().unwrap().cancel();
        assert!(exec.finish(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_task_spawned_into_a_dropped_group_is_cancelled_unpolled() {
    on_each_executor(|exec| {
        let (gone, polls) = (exec.new_group().handle(), Counter::new());
        let orphan = gone.child();
        let tasks = [
            gone.spawn(count_yields(polls.clone())),
            exec.new_task().group(&gone).spawn_local(count_yields(polls.clone())),
            orphan.spawn(count_yields(polls.clone())),
        ];
        for task in tasks {
            assert!(exec.finish(task).unwrap_err().is_cancelled());
        }
        assert_eq!(polls.get(), 0);
    });
}

#[test]
fn no_task_escapes_a_group_that_is_dropped_while_others_spawn_into_it() {
    on_each_executor(|exec| {
        for _ in 0..20 {
            let (group, drops) = (exec.new_group(), Drops::new());
            let (handle, probes) = (group.handle(), drops.clone());
            let started = Counter::new();
            let spawned = started.clone();
            let spawner = thread::spawn(move || {
                let spawn_in_child = |_| {
                    let child = handle.child();
                    child.spawn(hold(probes.probe()));
                    spawned.bump();
                    child
                };
                (0..100).map(spawn_in_child).collect::<Vec<_>>()
            });
            while started.get() == 0 {
                thread::yield_now();
            }
            drop(group);
            let _children = spawner.join().unwrap();
            exec.step_until(|| drops.count() == 100);
        }
    });
}

#[test]
fn dropping_a_group_runs_no_task_code_and_works_from_any_thread() {
    on_each_executor(|exec| {
        let (group, drops) = (exec.new_group(), Drops::new());
        exec.new_task().group(&group).spawn_local(hold(drops.probe()));
        exec.step();
        thread::spawn(|| drop(group)).join().unwrap();
        assert_eq!(drops.count(), 0);
        exec.step_until(|| drops.count() == 1);
        assert_eq!(drops.threads(), [thread::current().id()]);
    });
}

#[test]
fn cancelling_a_task_cancels_the_groups_that_it_owns() {
    for_send_and_local(|rig| {
        let drops = Drops::new();
        let minion = hold(drops.probe());
        let owner = rig.spawn(async {
            let minions = Group::root();
            minions.spawn(minion);
            hold(minions).await;
        });
        rig.step();
        owner.abort();
        rig.step_until(|| drops.count() == 1);
    });
}

#[test]
fn join_waits_for_every_task_down_the_tree_however_it_ends() {
    for_send_and_local(|rig| {
        let group = rig.new_group();
        let child = group.child();
        rig.spawn_in(&group, next_frame());
        rig.spawn_in::<()>(&group, wait_frames(2).map(|_| planned_panic()));
        let drops = Drops::new();
        let last = rig.spawn_in(&child, hold(drops.probe()));
        let joined = rig.spawn(group.join().map(move |()| drops.count()));
        rig.steps(5);
        assert!(!joined.is_finished());
        last.abort();
        assert_eq!(rig.finish(joined).unwrap(), 1);
    });
}

#[test]
fn a_group_can_be_joined_when_empty_and_filled_again_afterwards() {
    on_each_executor(|exec| {
        let (group, done) = (exec.new_group(), Counter::new());
        for round in 0..20 {
            exec.block_on(group.join());
            assert_eq!(done.get(), 10 * round);
            for _ in 0..10 {
                let done = done.clone();
                group.spawn(yield_now().map(move |()| done.bump()));
            }
        }
    });
}

#[test]
fn a_very_deep_tree_of_groups_does_not_overflow_the_stack() {
    watchdog(|| {
        let mut exec = executor(0);
        let mut chain = vec![exec.new_group()];
        for _ in 0..20_000 {
            chain.push(chain.last().unwrap().child());
        }
        let task = chain.last().unwrap().spawn(async { wait(DT).then(hold).await });
        chain[0].set_time_scale(2.0);
        chain[0].pause();
        chain[0].resume();
        exec.steps(2);
        drop(chain);
        assert!(exec.finish(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_hundred_thousand_groups_of_one_task_are_ordinary() {
    const ENTITIES: usize = 100_000;
    at_worker_counts(&[2], |workers| {
        let mut exec = executor(workers);
        let (level, frames) = (exec.new_group(), Counter::new());
        let entities: Vec<_> = (0..ENTITIES).map(|_| level.child()).collect();
        for entity in &entities {
            entity.spawn(count_frames(frames.clone()));
        }
        exec.step();
        entities.iter().step_by(2).for_each(|entity| entity.pause());
        exec.steps(2);
        assert_eq!(frames.get(), 2 * ENTITIES);
        let all_gone = level.join();
        drop(level);
        exec.block_on(all_gone);
    });
}

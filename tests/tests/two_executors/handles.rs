//! A task at home uses the handles, groups, queues and locks of the other executor.

use std::future::pending;
use std::sync::Arc;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::future::join_all;

use crate::pair::{Away, Kind, Pair, Side, on_each_pair, side};

async fn side_in_next_frame() -> Option<Side> {
    next_frame().await;
    side()
}

#[test]
fn a_task_belongs_to_the_executor_of_its_handle_and_not_to_its_spawner() {
    on_each_pair(Kind::ALL, |pair| {
        let away = pair.away.handle.clone();
        let (group, ordered, unordered, world) = pair.away.with(|exec| {
            let _entered = exec.handle().enter();
            (Group::new(), OrderedQueue::new(), UnorderedQueue::new(), exec.world().remote())
        });
        let in_group = group.handle();
        let spawner = pair.await_at_home(async move {
            let own_group = Group::new();
            let spawner = own_group.spawn(async move {
                [
                    away.spawn(side_in_next_frame()),
                    in_group.spawn(side_in_next_frame()),
                    new_task().group(&in_group).spawn(side_in_next_frame()),
                    ordered.spawn(side_in_next_frame()),
                    unordered.spawn(side_in_next_frame()),
                    world.spawn(|_| side_in_next_frame()),
                    world.call(|()| side()),
                ]
            });
            spawner.await.unwrap()
        });
        let tasks = pair.finish_without_frames(spawner);
        let joiner = pair.await_at_home(join_all(tasks));
        let sides = Vec::from_iter(pair.finish(joiner).into_iter().map(Result::unwrap));
        assert_eq!(sides, [Some(Side::Away); 7]);
    });
}

#[test]
fn a_group_of_another_executor_takes_no_task_that_is_bound_here() {
    on_each_pair(&[Kind::Local], |pair| {
        let group = pair.away.with(|exec| exec.new_group());
        let named = panic_message(|| pair.home.new_task().group(&group).spawn(async {}));
        assert!(named.contains("another executor"), "{named}");
        let local =
            pair.await_at_home(async move { panic_message(|| group.spawn_local(async {})) });
        let local = pair.finish(local);
        assert!(local.contains("spawn_local"), "{local}");
    });
}

#[test]
fn a_local_task_that_is_ended_from_home_is_dropped_on_its_own_thread() {
    on_each_pair(Kind::ALL, |pair| {
        let drops = Drops::new();
        let probes = [(); 3].map(|()| drops.probe());
        let (own_thread, aborted, running, paused) = pair.away.with(|exec| {
            let (running, paused) = (exec.new_group(), exec.new_group());
            let [first, second, third] = probes.map(hold);
            let aborted = exec.spawn_local(first);
            running.spawn_local(second);
            paused.spawn_local(third);
            exec.step();
            (thread::current().id(), aborted, running, paused)
        });
        let task = pair.await_at_home(async move {
            aborted.abort();
            paused.pause();
            let joins = [running.join(), paused.join()];
            drop((running, paused));
            join_all(joins).await;
            assert!(aborted.await.unwrap_err().is_cancelled());
        });
        pair.finish(task);
        assert_eq!(drops.threads(), [own_thread; 3]);
    });
}

#[test]
fn a_group_that_is_paused_and_scaled_from_home_keeps_to_its_own_frames() {
    on_each_pair(Kind::ALL, |pair| {
        let group = pair.away.with(|exec| exec.new_group());
        let change = |pair: &mut Pair, call: fn(&GroupHandle)| {
            let group = group.handle();
            let task = pair.await_at_home(async move { call(&group) });
            pair.finish_without_frames(task);
        };
        let step = pair.away.with({
            let group = group.handle();
            move |_| group.spawn_local(async { (wait(2 * DT).await, side(), game_time()) })
        });
        pair.away.steps(1);
        change(pair, GroupHandle::pause);
        pair.away.steps(5);
        change(pair, |group| group.set_time_scale(0.5));
        change(pair, GroupHandle::resume);
        pair.home.steps(5);
        pair.away.steps(1);
        assert!(!step.is_finished());
        pair.away.steps(1);
        assert_eq!(outcome(step).unwrap(), ((), Some(Side::Away), 2 * DT));
    });
}

#[test]
fn a_lock_passes_over_a_waiter_whose_executor_is_paused_or_gone() {
    for stop in [|away: &Away| away.handle.pause(), Away::shut_down] {
        on_each_pair(Kind::ALL, move |pair| {
            let lock = Arc::new(sync::Mutex::new(()));
            let held = lock.try_lock().unwrap();
            let first_in_line = lock.clone().lock_owned();
            pair.away.with(move |exec| {
                exec.spawn_local(async { (first_in_line.await, pending::<()>().await) });
                exec.step();
            });
            stop(&pair.away);
            let second_in_line = pair.await_at_home(lock.clone().lock_owned());
            drop(held);
            drop(pair.finish(second_in_line));
        });
    }
}

#[test]
fn a_wait_for_a_lock_is_not_paused_with_the_executor_where_it_began() {
    on_each_pair(Kind::ALL, |pair| {
        let lock = Arc::new(sync::Mutex::new(()));
        let held = lock.try_lock().unwrap();
        let task = pair.await_at_home(pair.away.begin(lock.clone().lock_owned()));
        pair.away.handle.pause();
        drop(held);
        drop(pair.finish_without_frames(task));
    });
}

#[test]
fn handles_outlive_their_executor() {
    on_each_pair(Kind::ALL, |pair| {
        let (group, ordered, unordered) = pair.away.with(|exec| {
            let _entered = exec.handle().enter();
            (Group::new(), OrderedQueue::new(), UnorderedQueue::new())
        });
        let task = pair.await_at_home(async move {
            // The first tasks are cancelled by the shutdown, and the second are spawned after it.
            for _ in 0..2 {
                let never = pending::<()>;
                let tasks =
                    [group.spawn(never()), ordered.spawn(never()), unordered.spawn(never())];
                futures::join!(group.join(), ordered.join(), unordered.join());
                for task in tasks {
                    assert!(task.await.unwrap_err().is_cancelled());
                }
            }
        });
        pair.away.shut_down();
        pair.finish_without_frames(task);
    });
}

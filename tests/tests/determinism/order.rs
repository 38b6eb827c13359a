//! The seed fixes the order of polls, and every order that it picks is a legal one.

use std::collections::BTreeSet;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::{Drive, at_each_worker_count, ms, watchdog};
use itertools::Itertools;

use crate::scene::{Diary, play, seeded};

#[test]
fn a_seed_gives_one_order_whatever_the_workers() {
    at_each_worker_count(|workers| {
        for seed in 0..3 {
            let builder = Executor::builder().fixed_step(framebeat_tests::DT);
            let exec = builder.deterministic(seed).workers(workers).build().unwrap();
            assert_eq!(exec.handle().workers(), 0);
            assert_eq!(play(exec), play(seeded(seed)));
        }
    });
}

#[test]
fn each_seed_gives_another_order() {
    watchdog(|| assert!((0..8).map(|seed| play(seeded(seed))).all_unique()));
}

#[test]
#[ignore = "the test below runs it, in processes of its own"]
fn print_the_diary() {
    watchdog(|| println!("<{}>", play(seeded(5)).join("|")));
}

#[test]
fn other_processes_give_the_same_order() {
    let expected = format!("<{}>", play(seeded(5)).join("|"));
    for _ in 0..3 {
        let mut child = framebeat_tests::this_program();
        let output = child.args(["print_the_diary", "--ignored", "--nocapture"]).output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains(&expected));
    }
}

/// Recordings hold these digests. If this fails, the recordings of earlier releases do too.
#[test]
fn the_order_is_that_of_earlier_releases() {
    watchdog(|| {
        let mut exec = seeded(2026);
        exec.spawn_local(crate::scene::direct(Diary::default()));
        assert_eq!(exec.advance(&mut (), ms(300)).poll_order, Some(14_717_646_600_415_591_532));
    });
}

/// The orders, over many seeds, in which the tasks that `set_up` spawns write in one tick.
fn orders(set_up: impl Fn(&Executor, &Diary)) -> BTreeSet<String> {
    let order = |seed| {
        let (mut exec, diary) = (seeded(seed), Diary::default());
        set_up(&exec, &diary);
        exec.step();
        diary.entries().concat()
    };
    (0..300).map(order).collect()
}

fn stepper(diary: &Diary, name: char) -> impl Future<Output = ()> + Send + use<> {
    let diary = diary.clone();
    async move {
        next_frame().await;
        diary.note(name);
    }
}

fn all_orders_where(names: &str, is_legal: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let all = names.chars().permutations(names.len()).map(String::from_iter);
    all.filter(|order| is_legal(order)).collect()
}

#[test]
fn seeds_reach_every_order_of_send_steps_around_local_ones_that_keep_theirs() {
    watchdog(|| {
        let found = orders(|exec, diary| {
            for (send, local) in [('a', 'X'), ('b', 'Y')] {
                exec.spawn(stepper(diary, send));
                exec.spawn_local(stepper(diary, local));
            }
        });
        assert_eq!(found, all_orders_where("abXY", |order| order.find('X') < order.find('Y')));
    });
}

#[test]
fn a_task_that_a_step_spawns_may_go_before_other_waiters() {
    watchdog(|| {
        let found = orders(|exec, diary| {
            let (parent, own) = (stepper(diary, 'p'), diary.clone());
            exec.spawn(async move {
                parent.await;
                spawn(async move { own.note('c') });
            });
            exec.spawn(stepper(diary, 'w'));
        });
        assert_eq!(found, all_orders_where("pcw", |order| order.find('p') < order.find('c')));
    });
}

#[test]
fn no_seed_puts_a_lower_ring_or_a_later_deadline_first() {
    watchdog(|| {
        let found = orders(|exec, diary| {
            let _entered = exec.handle().enter();
            new_task().spawn(stepper(diary, 'e'));
            new_task().deadline(time::now() + ms(90)).spawn(stepper(diary, 'd'));
            new_task().deadline(time::now() + ms(80)).spawn(stepper(diary, 'c'));
            new_task().priority(Priority::High).spawn_local(stepper(diary, 'b'));
            new_task().priority(Priority::Critical).spawn(stepper(diary, 'a'));
        });
        assert_eq!(found, BTreeSet::from(["abcde".to_owned()]));
    });
}

#[test]
fn every_kind_of_task_runs_on_the_frame_thread() {
    watchdog(|| {
        let threads = seeded(0).block_on(async {
            let here = || thread::current().id();
            let mut threads = parallel::fan_out(|_| here());
            threads.push(spawn(async move { here() }).await.unwrap());
            threads.push(spawn_blocking(here).await.unwrap());
            threads
        });
        assert_eq!(threads, [thread::current().id(); 3]);
    });
}

#[test]
fn a_wake_from_another_thread_is_not_lost() {
    watchdog(|| {
        let mut exec = seeded(0);
        let module = exec.handle().module("helper", || 6).unwrap();
        let answer = exec.spawn(async move { module.call(|six| *six * 7).await });
        assert_eq!(exec.block_on(answer).unwrap().unwrap(), 42);
    });
}

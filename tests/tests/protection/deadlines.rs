use std::future::pending;
use std::thread;
use std::time::{Duration, Instant};

use framebeat::{FrameReport, Priority, TaskBuilder, yield_now};
use framebeat_tests::*;

use crate::clock::Clock;

/// The order in which tasks start that are all ready at once, on one thread.
pub fn order_of<const N: usize>(
    exec: &mut framebeat::Executor,
    tasks: [TaskBuilder; N],
) -> Vec<usize> {
    let log = Log::new();
    for (index, task) in tasks.into_iter().enumerate() {
        let log = log.clone();
        task.spawn(async move { log.push(index) });
    }
    exec.step_until(|| log.events().len() == N);
    log.take()
}

fn missed(report: FrameReport) -> Vec<String> {
    report.missed_deadlines.into_iter().map(|missed| missed.task).collect()
}

#[test]
fn in_each_ring_the_least_slack_goes_first_and_tasks_without_a_deadline_last() {
    watchdog(|| {
        for ring in [Priority::Critical, Priority::Normal, Priority::Low, Priority::Idle] {
            let (mut exec, now) = (executor(0), Instant::now());
            let task = |name| exec.new_task().name(name).priority(ring);
            let tasks = [
                task("no deadline"),
                task("3 hours of slack").deadline(now + 3 * HOUR),
                task("1").deadline(now + 5 * HOUR).expected(4 * HOUR),
                task("2").deadline(now + 2 * HOUR),
                task("2, spawned later").deadline(now + 2 * HOUR),
                task("less than none").deadline(now + HOUR).expected(Duration::MAX),
            ];
            assert_eq!(order_of(&mut exec, tasks), [5, 2, 3, 4, 1, 0], "{ring:?}");
        }
    });
}

#[test]
fn a_deadline_does_not_raise_the_ring() {
    watchdog(|| {
        let mut exec = executor(0);
        let tasks =
            [exec.new_task().deadline(Instant::now()), exec.new_task().priority(Priority::High)];
        assert_eq!(order_of(&mut exec, tasks), [1, 0]);
    });
}

#[test]
fn local_tasks_go_by_slack_also_after_a_yield() {
    on_each_executor(|exec| {
        let (log, now) = (Log::new(), Instant::now());
        for hours in [2, 1, 3] {
            let log = log.clone();
            let task = exec.new_task().priority(Priority::Low).deadline(now + hours * HOUR);
            task.spawn_local(async move {
                log.push(hours);
                yield_now().await;
                log.push(hours);
            });
        }
        exec.step_until(|| log.events().len() == 6);
        assert_eq!(log.take(), [1, 1, 2, 2, 3, 3]);
    });
}

#[test]
fn a_worker_takes_the_least_slack_from_any_thread() {
    watchdog(|| {
        let (exec, log, now) = (executor(1), Log::new(), Instant::now());
        let (block, key) = roadblock();
        let handle = exec.handle();
        let spawn = |hours| {
            let log = log.clone();
            let task = handle.new_task().priority(Priority::Low).deadline(now + hours * HOUR);
            task.spawn(async move { log.push(hours) });
        };
        exec.spawn(async { block.block() });
        key.await_arrival();
        [4, 2].into_iter().for_each(spawn);
        thread::scope(|threads| drop(threads.spawn(|| [3, 1].into_iter().for_each(spawn))));
        drop(key);
        eventually(|| log.events().len() == 4);
        assert_eq!(log.take(), [1, 2, 3, 4]);
    });
}

#[test]
fn a_late_task_runs_on_and_is_named_once() {
    for_send_and_local(|rig| {
        let clock = Clock::of(rig);
        let deadline = clock.now();
        clock.sleep(ms(2));
        let late = rig.spawn_with(|task| task.name("late").deadline(deadline), async {
            framebeat::wait_frames(2).await;
        });
        rig.spawn_with(|task| task.deadline(deadline + HOUR), async {});
        let report = rig.advance(&mut (), ms(100));
        assert_eq!(report.missed_deadlines[0].late, ms(2));
        assert_eq!(missed(report), ["late"]);
        outcome(late).unwrap();
    });
}

#[test]
fn a_task_without_a_name_is_named_by_its_spawn_site() {
    on_each_executor(|exec| {
        let (line, task) = (line!(), exec.new_task());
        let clock = Clock::of(exec);
        task.deadline(clock.now()).spawn(async move { clock.sleep(ms(1)) });
        let names = missed(exec.step());
        assert!(names[0].starts_with(&format!("{}:{line}:", file!())), "{names:?}");
    });
}

#[test]
fn a_task_that_is_not_polled_after_its_deadline_is_named_too() {
    for_send_and_local(|rig| {
        let clock = Clock::of(rig);
        let soon = clock.now() + ms(10);
        rig.spawn_with(|task| task.name("asleep").deadline(soon), pending::<()>());
        rig.spawn_with(|task| task.name("unstarted").deadline(soon).start_at(soon + HOUR), async {
        });
        assert!(missed(rig.step()).is_empty());
        clock.sleep(ms(11));
        assert_eq!(missed(rig.step()), ["asleep", "unstarted"]);
    });
}

#[test]
fn a_blocking_call_can_miss_a_deadline() {
    on_each_executor(|exec| {
        let clock = Clock::with_other_threads(exec, 1);
        let task = exec.new_task().name("save").deadline(clock.now() + ms(1));
        let call = task.spawn_blocking(move || clock.sleep(ms(2)));
        exec.block_on(call).unwrap();
        assert_eq!(missed(exec.step()), ["save"]);
    });
}

#[test]
fn a_task_that_ends_or_is_aborted_in_time_is_not_named() {
    for_send_and_local(|rig| {
        let clock = Clock::of(rig);
        let soon = clock.now() + ms(10);
        rig.spawn_with(|task| task.name("ended").deadline(soon), async {});
        rig.spawn_with(|task| task.name("aborted").deadline(soon), pending::<()>()).abort();
        rig.spawn_with(|task| task.name("late").deadline(soon), pending::<()>());
        assert!(missed(rig.step()).is_empty());
        clock.sleep(ms(11));
        assert_eq!(missed(rig.step()), ["late"]);
    });
}

#[test]
fn equal_deadlines_are_reported_in_the_order_of_their_names() {
    on_each_executor(|exec| {
        let clock = Clock::of(exec);
        let deadline = clock.now();
        clock.sleep(ms(1));
        for name in ["c", "a", "d", "b"] {
            exec.new_task().name(name).deadline(deadline).spawn(std::future::pending::<()>());
        }
        let missed = exec.step().missed_deadlines;
        assert_eq!(Vec::from_iter(missed.into_iter().map(|miss| miss.task)), ["a", "b", "c", "d"]);
    });
}

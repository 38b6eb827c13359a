//! `pump`, `on_wake` and `next_wake`, for hosts that sleep between events.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::StreamExt;
use futures::channel::{mpsc as channel, oneshot};

fn hosted(workers: usize) -> (Executor<()>, Receiver<()>) {
    let (wake, wakes) = mpsc::channel();
    let on_wake = move || {
        // The host may be gone before the executor is.
        let _ = wake.send(());
    };
    (Executor::builder().workers(workers).on_wake(on_wake).build().unwrap(), wakes)
}

/// An event loop that pumps only when the executor asks for it, so that a lost wake hangs.
fn host<T>(exec: &mut Executor<()>, wakes: &Receiver<()>, task: JoinHandle<T>) -> T {
    loop {
        exec.pump(&mut ());
        if task.is_finished() {
            return outcome(task).unwrap();
        }
        let sleep = exec.next_wake().map_or(HOUR, |due| due - Instant::now());
        let _woken_or_due = wakes.recv_timeout(sleep);
    }
}

#[test]
fn pump_runs_what_is_ready_without_a_frame() {
    on_each_executor(|exec| {
        let frames = Counter::new();
        exec.spawn_local(count_frames(frames.clone()));
        let ready = exec.spawn_local(async { 7 });
        exec.pump(&mut ());
        exec.pump(&mut ());
        assert_eq!((outcome(ready).unwrap(), frames.get()), (7, 0));
        assert_eq!((exec.step().index, frames.get()), (1, 1));
    });
}

#[test]
fn pump_returns_though_a_task_yields_forever_and_next_wake_says_that_work_is_left() {
    on_each_executor(|exec| {
        exec.spawn_local(count_yields(Counter::new()));
        exec.pump(&mut ());
        assert!(exec.next_wake().is_some_and(|due| due <= Instant::now()));
    });
}

#[test]
fn next_wake_is_none_when_nothing_is_due() {
    on_each_executor(|exec| {
        exec.spawn_local(hold(()));
        exec.pump(&mut ());
        assert_eq!(exec.next_wake(), None);
    });
}

#[test]
fn next_wake_is_the_earliest_wall_timer_that_is_still_wanted() {
    watchdog(|| {
        let mut exec = executor(0);
        let (sooner, later) = (Instant::now() + HOUR, Instant::now() + 2 * HOUR);
        exec.spawn(async move { time::sleep_until(later).await });
        let first = exec.spawn(async move { time::sleep_until(sooner).await });
        exec.pump(&mut ());
        assert_eq!(exec.next_wake(), Some(sooner));
        first.abort();
        exec.pump(&mut ());
        assert_eq!(exec.next_wake(), Some(later));
    });
}

#[test]
fn on_wake_fires_for_a_wake_between_the_hosts_tick_and_its_sleep() {
    at_each_worker_count(|workers| {
        let (mut exec, wakes) = hosted(workers);
        for _ in 0..3 {
            let (wake, woken) = oneshot::channel();
            let task = exec.spawn_local(woken);
            exec.step();
            wakes.try_iter().for_each(drop);
            thread::spawn(|| wake.send(())).join().unwrap().unwrap();
            assert_eq!(wakes.try_recv(), Ok(()));
            exec.pump(&mut ());
            assert!(task.is_finished());
        }
    });
}

#[test]
fn with_no_workers_on_wake_fires_for_a_send_task_from_another_thread() {
    watchdog(|| {
        let (mut exec, wakes) = hosted(0);
        exec.step();
        wakes.try_iter().for_each(drop);
        let handle = exec.handle();
        let task = thread::spawn(move || handle.spawn(async {})).join().unwrap();
        assert_eq!(wakes.try_recv(), Ok(()));
        exec.pump(&mut ());
        assert!(task.is_finished());
    });
}

#[test]
fn a_host_that_sleeps_between_pumps_loses_no_wake() {
    at_each_worker_count(|workers| {
        let (mut exec, wakes) = hosted(workers);
        let (ask, questions) = channel::unbounded();
        let (answer, answers) = mpsc::channel();
        let echo = exec.spawn_local(questions.map(move |n| answer.send(n).unwrap()).count());
        thread::spawn(move || {
            for number in 0..1000 {
                ask.unbounded_send(number).unwrap();
                answers.recv().unwrap();
            }
        });
        assert_eq!(host(&mut exec, &wakes, echo), 1000);
    });
}

#[test]
fn a_host_that_sleeps_between_pumps_serves_timers_yields_and_other_threads() {
    at_each_worker_count(|workers| {
        let (mut exec, wakes) = hosted(workers);
        let module = exec.handle().module("timed", || ()).unwrap();
        let task = exec.spawn_local(async move {
            time::sleep(ms(1)).await;
            yield_now().await;
            spawn(async { time::sleep(ms(1)).await }).await.unwrap();
            module.spawn(|_| async { time::sleep(ms(1)).await }).await.unwrap();
            spawn_blocking(|| 7).await.unwrap()
        });
        assert_eq!(host(&mut exec, &wakes, task), 7);
    });
}

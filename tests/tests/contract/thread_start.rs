//! `on_thread_start`, and what new threads and processes inherit.

use std::cell::Cell;
use std::sync::mpsc;
use std::task::{Context, Wake, Waker};
use std::thread;

use framebeat::ThreadKind;
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::executor::block_on;

thread_local! {
    /// What the hook was told on this thread.
    static KIND: Cell<Option<ThreadKind>> = const { Cell::new(None) };
}

struct ReportKind(mpsc::Sender<Option<ThreadKind>>);

impl Wake for ReportKind {
    fn wake(self: std::sync::Arc<Self>) {
        let _ = self.0.send(KIND.get());
    }
}

/// Has a thread of each kind do its work, and checks that the hook has run there before that.
fn use_every_kind_of_thread(exec: &mut Executor) {
    let handle = exec.handle();
    if handle.workers() > 0 {
        let task = exec.new_task().priority(Priority::Low).spawn(async { KIND.get() });
        assert_eq!(block_on(task).unwrap(), Some(ThreadKind::Worker));
    }
    assert_eq!(block_on(handle.spawn_blocking(|| KIND.get())).unwrap(), Some(ThreadKind::Blocking));

    // Nothing drives the executor, so only its timer thread can wake the sleeper.
    let (entered, (report, reports)) = (handle.enter(), mpsc::channel());
    let waker = Waker::from(std::sync::Arc::new(ReportKind(report.clone())));
    let _sleep = std::iter::repeat_with(|| Box::pin(time::sleep(ms(5)))).find_map(|mut sleep| {
        sleep.poll_unpin(&mut Context::from_waker(&waker)).is_pending().then_some(sleep)
    });
    assert_eq!(reports.recv().unwrap(), Some(ThreadKind::Timer));
    drop(entered);

    let module = handle.module("audio", || KIND.get()).unwrap();
    let _watchdog = handle.watchdog(ms(1), move |_| _ = report.send(KIND.get())).unwrap();
    let stalled = module.call(move |made_on| (*made_on, reports.recv().unwrap()));
    assert_eq!(block_on(stalled).unwrap(), (Some(ThreadKind::Module), Some(ThreadKind::Watchdog)));
}

#[test]
fn the_hook_runs_once_and_first_on_each_thread_that_the_executor_starts() {
    at_each_worker_count(|workers| {
        let (report, reports) = mpsc::channel();
        let builder = Executor::builder().workers(workers).on_thread_start(move |kind| {
            KIND.set(Some(kind));
            report.send(format!("{kind:?} {}", thread::current().name().unwrap())).unwrap();
        });
        let mut exec = builder.build().unwrap();
        use_every_kind_of_thread(&mut exec);
        assert!(exec.shutdown(&mut (), LONG).stuck.is_empty());

        let others = [
            "Blocking framebeat-blocking",
            "Module audio",
            "Timer framebeat-timer",
            "Watchdog framebeat-watchdog",
        ];
        let workers = (1..=workers).map(|number| format!("Worker framebeat-{number}"));
        let mut started = Vec::from_iter(reports.try_iter());
        started.sort();
        assert_eq!(started, Vec::from_iter(others.map(String::from).into_iter().chain(workers)));
        assert_eq!(KIND.get(), None, "the frame thread is the program's");
    });
}

#[test]
fn a_panic_in_the_hook_is_reported_and_the_thread_still_does_its_work() {
    at_each_worker_count(|workers| {
        let builder = Executor::builder().workers(workers).pin_workers(true);
        let builder = builder.on_thread_start(|kind| {
            KIND.set(Some(kind));
            planned_panic()
        });
        // With pins to report, `build` waits until each worker has got past the hook.
        let mut exec = builder.build().unwrap();
        use_every_kind_of_thread(&mut exec);
        let panics = exec.step().panics;
        assert_eq!(panics.len(), workers + 4);
        assert!(panics.iter().all(|it| it.to_string().contains("on_thread_start")), "{panics:?}");
        assert!(exec.shutdown(&mut (), LONG).stuck.is_empty());
    });
}

#[test]
fn a_panic_in_the_hook_fails_an_executor_that_fails_on_panics() {
    use ThreadKind::{Blocking, Module, Timer, Watchdog, Worker};
    for failing in [Worker, Module, Blocking, Timer, Watchdog] {
        at_worker_counts(&[1, 2, 8], move |workers| {
            let builder = Executor::builder().workers(workers).on_panic(PanicPolicy::Fail);
            let hook = move |kind| {
                if kind == failing {
                    planned_panic()
                }
            };
            let mut exec = builder.on_thread_start(hook).build().unwrap();
            let handle = exec.handle();
            let _others = (handle.module("audio", || ()), handle.watchdog(HOUR, |_| {}));
            handle.spawn_blocking(|| ());
            assert_eq!(exec.run(&mut (), time::sleep(HOUR)), None);
            let failure = exec.shutdown(&mut (), LONG).failure.unwrap().to_string();
            assert!(failure.contains("on_thread_start"), "{failure}");
        });
    }
}

#[test]
fn a_worker_that_is_held_up_in_the_hook_holds_up_no_frame() {
    at_each_worker_count(|workers| {
        let everyone = std::sync::Arc::new(std::sync::Barrier::new(workers + 1));
        let held = everyone.clone();
        let builder =
            Executor::builder().workers(workers).on_thread_start(move |_| _ = held.wait());
        let mut exec = builder.build().unwrap();
        let task = exec.spawn(wait_frames(2));
        exec.steps(3);
        assert!(task.is_finished());
        everyone.wait();
    });
}

#[test]
fn the_hook_does_not_run_on_a_thread_that_the_program_lends() {
    watchdog(|| {
        let builder =
            Executor::<()>::builder().workers(1).on_thread_start(|kind| KIND.set(Some(kind)));
        let (exec, mut workers) = builder.build_without_threads().unwrap();
        thread::spawn(move || workers.remove(0).run());
        assert_eq!(block_on(exec.spawn(async { KIND.get() })).unwrap(), None);
    });
}

/// The book tells programs to start other processes and pools in `spawn_blocking`, for this reason.
#[cfg(target_os = "linux")]
#[test]
fn a_process_inherits_a_workers_pin_and_timer_slack_unless_a_blocking_closure_starts_it() {
    fn slack_and_cores_of_a_child() -> (String, String) {
        let mut cat = std::process::Command::new("cat");
        let output = cat.args(["/proc/self/timerslack_ns", "/proc/self/status"]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let cores = text.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
        (text.lines().next().unwrap().to_owned(), cores.trim().to_owned())
    }
    watchdog(|| {
        let exec = Executor::<()>::builder().workers(1).pin_workers(true).build().unwrap();
        let task = exec.new_task().priority(Priority::Low).spawn(async {
            let from_blocking = spawn_blocking(slack_and_cores_of_a_child).await.unwrap();
            (from_blocking, slack_and_cores_of_a_child())
        });
        let (from_blocking, from_task) = block_on(task).unwrap();
        assert_eq!(from_blocking, slack_and_cores_of_a_child());
        assert_eq!(from_task, ("1".to_owned(), exec.worker_pins()[0].clone().unwrap().to_string()));
    });
}

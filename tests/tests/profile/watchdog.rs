//! The watchdog.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat::profile::{Stall, Watchdog};
use framebeat_tests::*;

fn watch(exec: &Executor, limit: Duration) -> (Watchdog, Receiver<Stall>) {
    let (report, stalls) = mpsc::channel();
    (exec.handle().watchdog(limit, move |stall| _ = report.send(stall.clone())).unwrap(), stalls)
}

#[test]
fn each_long_poll_is_named_once_while_it_blocks() {
    on_each_executor(|exec| {
        let (_watchdog, stalls) = watch(exec, ms(4));
        let task = exec.new_task().name("stuck");
        let line = line!() - 1;
        let task = task.spawn(async move {
            let mut seen = Vec::new();
            for _ in 0..2 {
                let start = Instant::now();
                let stall = stalls.recv().unwrap();
                assert!(stall.lasted >= ms(4) && stall.lasted <= start.elapsed() + ms(1000));
                sleep(ms(15));
                seen.extend([stall].into_iter().chain(stalls.try_iter()));
                yield_now().await;
            }
            seen
        });
        let seen = exec.finish(task).unwrap();
        assert_eq!(seen.len(), 2, "{seen:?}");
        for stall in seen {
            assert_eq!(stall.name.as_deref(), Some("stuck"));
            assert_eq!((stall.site.file(), stall.site.line()), (file!(), line));
            assert!(stall.to_string().starts_with("task `stuck` spawned at "), "{stall}");
        }
    });
}

#[test]
fn a_module_call_is_named_by_its_site_and_a_blocking_closure_is_let_be() {
    on_each_executor(|exec| {
        let (_watchdog, stalls) = watch(exec, ms(2));
        let (key, released) = mpsc::channel::<()>();
        exec.handle().spawn_blocking(move || released.recv());
        sleep(ms(10));
        let module = exec.handle().module("audio", || ()).unwrap();
        let (call, line) = (module.call(move |()| stalls.recv().unwrap()), line!());
        let stall = exec.finish(call).unwrap();
        assert_eq!((stall.name, &*stall.thread, stall.site.line()), (None, "audio", line));
        drop(key);
    });
}

#[test]
fn many_short_polls_of_one_task_are_not_one_long_poll() {
    const LIMIT: Duration = ms(20);
    on_each_executor(|exec| {
        // A second watchdog must not mislead the first.
        let dogs = [watch(exec, LIMIT), watch(exec, LIMIT)];
        let task = exec.spawn(async {
            let (mut last, mut longest) = (Instant::now(), ms(0));
            for _ in 0..100 {
                sleep(ms(1));
                yield_now().await;
                longest = longest.max(std::mem::replace(&mut last, Instant::now()).elapsed());
            }
            longest
        });
        // A loaded machine can make any poll long, and then a report is right.
        let longest = exec.block_on(task).unwrap();
        for (watchdog, stalls) in dogs {
            drop(watchdog);
            let of_task = stalls.iter().filter(|stall| stall.name.is_none());
            assert!(of_task.count() == 0 || longest >= LIMIT / 2, "the longest took {longest:?}");
        }
    });
}

#[test]
fn the_hook_may_panic_and_may_stop_its_own_watchdog() {
    on_each_executor(|exec| {
        let slot = Arc::new(Mutex::new(None));
        let (own, (alive, ended)) = (slot.clone(), mpsc::channel::<()>());
        let hook = move |_: &Stall| {
            let _ = &alive;
            drop(own.lock().unwrap().take());
            planned_panic()
        };
        *slot.lock().unwrap() = Some(exec.handle().watchdog(ms(1), hook).unwrap());
        exec.spawn(async move { ended.recv() });
        let panics = exec.step().panics;
        assert!(panics[0].to_string().contains("the watchdog's hook"), "{panics:?}");
    });
}

#[test]
fn a_limit_is_at_least_a_millisecond_and_may_be_endless() {
    watchdog(|| {
        let handle = executor(0).handle();
        let error = handle.watchdog(Duration::ZERO, |_| {}).unwrap_err().to_string();
        assert!(error.contains("watchdog") && error.contains("1 ms"), "{error}");
        drop(handle.watchdog(Duration::MAX, |_| {}).unwrap());
    });
}

#[test]
fn time_that_the_hook_takes_counts_for_the_other_polls() {
    const IN_HOOK: Duration = ms(150);

    watchdog(|| {
        let exec = executor(2);
        let keys = [(); 2].map(|()| {
            let (roadblock, key) = roadblock();
            exec.spawn(async move { roadblock.block() });
            key.await_arrival();
            key
        });
        let (report, lengths) = mpsc::channel();
        let hook = move |stall: &Stall| {
            sleep(IN_HOOK);
            report.send(stall.lasted).unwrap();
        };
        let _watchdog = exec.handle().watchdog(ms(4), hook).unwrap();
        let second = lengths.iter().nth(1).unwrap();
        assert!(second >= IN_HOOK, "{second:?}");
        drop(keys);
    });
}

/// The child stops itself in the middle of a poll, and the parent lets it go on.
#[cfg(target_os = "linux")]
#[test]
fn time_in_which_the_process_is_stopped_is_no_stall() {
    use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

    const IS_CHILD: &str = "FRAMEBEAT_TEST_STOPS_ITSELF";
    const LIMIT: Duration = ms(400);
    const STOP: Duration = ms(600);

    if std::env::var_os(IS_CHILD).is_some() {
        let mut exec = executor(0);
        let (_watchdog, stalls) = watch(&exec, LIMIT);
        let task = exec.spawn(async move {
            let start = Instant::now();
            // Long enough for the watchdog to have seen this poll.
            sleep(LIMIT / 3);
            kill_process(getpid(), Signal::STOP).unwrap();
            // The poll goes on until it is a real stall. A slow machine only makes that later.
            stalls.recv_timeout(LONG).unwrap();
            start.elapsed()
        });
        let reported_after = exec.finish(task).unwrap();
        // The stop itself counts as one of the four looks in a limit.
        return assert!(reported_after >= STOP + LIMIT / 2, "reported after {reported_after:?}");
    }
    watchdog(|| {
        let test = "watchdog::time_in_which_the_process_is_stopped_is_no_stall";
        let mut child = Rerun::start(test, &[(IS_CHILD, "1")]);
        let pid = Pid::from_child(&child);
        assert!(waitpid(Some(pid), WaitOptions::UNTRACED).unwrap().unwrap().1.stopped());
        sleep(STOP);
        kill_process(pid, Signal::CONT).unwrap();
        assert!(child.wait().unwrap().success());
    });
}

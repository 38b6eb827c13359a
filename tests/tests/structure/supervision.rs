use std::future::{Ready, poll_fn};
use std::rc::Rc;
use std::task::Poll;

use framebeat::prelude::*;
use framebeat_tests::{Counter, Drops, Log, PLANNED, at_each_worker_count, planned_panic};

use crate::support::{tick, with_executor};

/// Makes futures of which the first `failures` panic, each with its number.
fn flaky(failures: u32) -> impl FnMut() -> futures::future::BoxFuture<'static, u32> {
    let mut attempt = 0;
    move || {
        attempt += 1;
        Box::pin(async move {
            yield_now().await;
            assert!(attempt > failures, "{PLANNED} {attempt}");
            attempt
        })
    }
}

#[test]
fn every_panic_is_reported_once_by_name_and_the_last_is_returned() {
    with_executor(|exec| {
        for max_restarts in [0, 2] {
            let task = new_task().name("link").supervise(max_restarts, flaky(u32::MAX));
            let last = exec.block_on(task).unwrap_err().into_panic();
            let expected =
                Vec::from_iter((0..=max_restarts).map(|n| format!("{PLANNED} {}", n + 1)));
            assert_eq!(last.downcast_ref::<String>(), expected.last());
            let panics = tick(exec).panics;
            assert!(panics.iter().all(|panic| panic.task == "link"));
            assert_eq!(Vec::from_iter(panics.into_iter().map(|panic| panic.message)), expected);
        }
    });
}

#[test]
fn only_a_panic_with_no_restart_left_fails_the_executor() {
    at_each_worker_count(|workers| {
        let builder = Executor::builder().workers(workers).on_panic(PanicPolicy::Fail);
        let mut exec = builder.build().unwrap();
        let recovers = exec.new_task().supervise(2, flaky(2));
        assert_eq!(exec.block_on(recovers).unwrap(), 3);
        assert_eq!(tick(&mut exec).panics.len(), 2);
        assert_eq!(exec.handle().state(), LifecycleState::Running);

        let gives_up = exec.new_task().supervise(2, flaky(3));
        assert!(exec.block_on(gives_up).unwrap_err().is_panic());
        assert_eq!(exec.handle().state(), LifecycleState::Failed);
    });
}

#[test]
fn panics_in_the_destructor_count_and_abort_nothing() {
    with_executor(|exec| {
        let (drops, mut attempt) = (Drops::new(), 0);
        let probes = drops.clone();
        let task = new_task().supervise(2, move || {
            attempt += 1;
            let probe = if attempt < 3 { probes.panicking_probe() } else { probes.probe() };
            poll_fn(move |_| {
                let _owned = &probe;
                if attempt == 1 { planned_panic() } else { Poll::Ready(attempt) }
            })
        });
        assert_eq!(exec.block_on(task).unwrap(), 3);
        assert_eq!((drops.count(), tick(exec).panics.len()), (3, 3));
    });
}

#[test]
fn a_closure_that_always_panics_holds_no_frame_and_can_be_aborted() {
    with_executor(|exec| {
        let attempts = Counter::new();
        let counted = attempts.clone();
        let task = new_task().supervise(usize::MAX, move || -> Ready<()> {
            counted.bump();
            planned_panic()
        });
        while attempts.get() < 3 {
            tick(exec);
        }
        task.abort();
        assert!(exec.block_on(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_local_task_keeps_its_group_through_restarts() {
    with_executor(|exec| {
        let (group, log) = (Group::new(), Rc::new(Log::new()));
        let seen = log.clone();
        let task = new_task().group(&group).supervise_local(usize::MAX, move || {
            seen.push(Group::current());
            async {
                next_frame().await;
                planned_panic()
            }
        });
        while log.events().len() < 3 {
            tick(exec);
        }
        group.pause();
        assert!(log.take().into_iter().all(|current| current == Some(group.handle())));
        exec.advance(&mut (), Duration::from_secs(1));
        drop(group);
        assert!(exec.block_on(task).unwrap_err().is_cancelled());
        assert!(log.events().is_empty());
    });
}

#[test]
fn a_restarted_task_keeps_its_ring() {
    with_executor(|exec| {
        let (log, go) = (Log::new(), Signal::new());
        for (place, ring) in [Priority::Normal, Priority::Critical].into_iter().enumerate() {
            let (log, signal, mut is_first) = (log.clone(), go.clone(), true);
            new_task().priority(ring).supervise_local(1, move || {
                assert!(!std::mem::take(&mut is_first), "{PLANNED}");
                let (log, next) = (log.clone(), signal.next());
                async move {
                    next.await;
                    log.push(ring);
                }
            });
            while go.listener_count() == place {
                tick(exec);
            }
        }
        go.emit(());
        tick(exec);
        assert_eq!(log.events(), [Priority::Critical, Priority::Normal]);
    });
}

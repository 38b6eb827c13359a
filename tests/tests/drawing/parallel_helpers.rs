//! Which threads help with a parallel call, and what they take over from its caller.

use std::future::pending;
use std::hint::black_box;
use std::sync::{Arc, OnceLock};
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;

/// Opens once. Threads can block until then.
#[derive(Clone, Default)]
struct Latch(Arc<OnceLock<()>>);

impl Latch {
    fn open(&self) {
        self.0.get_or_init(|| ());
    }

    fn block(&self) {
        self.0.wait();
    }
}

/// Blocks every worker until the result is opened.
fn hold_workers(exec: &Executor) -> Latch {
    let (release, held) = (Latch::default(), Counter::new());
    for count in 1..=exec.handle().workers() {
        let (release, arrived) = (release.clone(), held.clone());
        exec.new_task().priority(Priority::Low).spawn(async move {
            arrived.bump();
            release.block();
        });
        eventually(|| held.get() == count);
    }
    release
}

/// With one worker a thread offers two forks. The third is offered by a later, shorter join.
#[test]
fn a_job_has_its_callers_group_after_the_join_that_offered_it_has_returned() {
    watchdog(|| {
        let mut exec = executor(1);
        let (group, release) = (exec.new_group(), hold_workers(&exec));
        let caller = exec.new_task().group(&group).spawn_local(async move {
            let [first_taken, overwritten, third_taken]: [Latch; 3] = Default::default();
            let innermost = || {
                release.open();
                first_taken.block();
                parallel::join(|| (), || ());
                overwrite_stack();
                overwritten.open();
                third_taken.block();
            };
            let first = || {
                first_taken.open();
                overwritten.block();
            };
            let third = || {
                third_taken.open();
                spawn(pending::<()>())
            };
            let nested = || parallel::join(|| parallel::join(innermost, third).1, || ()).0;
            [parallel::join(nested, first).0]
        });
        let [spawned] = exec.finish(caller).unwrap();
        group.cancel();
        assert!(exec.finish(spawned).unwrap_err().is_cancelled());
    });
}

#[inline(never)]
fn overwrite_stack() {
    black_box([0xff_u8; 8192]);
}

#[test]
fn a_tick_takes_no_job_of_a_thread_that_no_frame_waits_for() {
    on_each_executor(|exec| {
        let (handle, release) = (exec.handle(), hold_workers(exec));
        let [offered, ticked]: [Latch; 2] = Default::default();
        thread::scope(|threads| {
            let guest = threads.spawn(|| {
                let _entered = handle.enter();
                let wait = || {
                    offered.open();
                    ticked.block();
                };
                parallel::join(wait, || thread::current().id()).1
            });
            offered.block();
            exec.spawn(next_frame());
            exec.steps(2);
            ticked.open();
            assert_ne!(guest.join().unwrap(), thread::current().id());
        });
        release.open();
    });
}

/// Spawns a background task whose `join` has started, and blocks on both sides until `release`.
fn spawn_stuck_join(exec: &Executor, release: &Latch) {
    let started = Latch::default();
    let (report, release) = (started.clone(), release.clone());
    exec.new_task().name("baker").priority(Priority::Low).spawn(async move {
        let first = || {
            report.open();
            release.block();
        };
        parallel::join(first, || release.block());
    });
    started.block();
}

#[test]
fn a_shutdown_names_a_task_that_is_stuck_in_a_join_and_does_not_help_it() {
    at_worker_counts(&[1, 2], |workers| {
        let (mut exec, release) = (executor(workers), Latch::default());
        spawn_stuck_join(&exec, &release);
        let stuck = exec.shutdown(&mut (), Duration::ZERO).stuck;
        assert!(stuck.iter().any(|name| name.contains("baker")), "{stuck:?}");
        release.open();
    });
}

#[test]
fn frames_go_on_while_a_job_waits_that_is_more_urgent_than_the_frame_threads_own_work() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let (mut exec, release) = (executor(workers), Latch::default());
        spawn_stuck_join(&exec, &release);
        exec.new_task().priority(Priority::Idle).spawn_local(async {
            loop {
                yield_now().await;
            }
        });
        exec.run(&mut (), async {
            wait_frames(4).await;
            release.open();
        });
    });
}

//! Where parallel calls can be made, which threads they use, and how they fail.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;

const JOBS: usize = 6;

/// Runs a job for each index below [`JOBS`].
type Call = fn(&(dyn Fn(usize) + Sync));

const CALLS: [(&str, Call); 6] = [
    ("for_each", |job| parallel::for_each(&[(); JOBS], |index, ()| job(index))),
    ("for_each_mut", |job| parallel::for_each_mut(&mut [0; JOBS], |index, _| job(index))),
    ("for_chunks_mut", |job| {
        parallel::for_chunks_mut(&mut [0; 2 * JOBS], 2, |offset, _| job(offset / 2));
    }),
    ("map_reduce", |job| {
        _ = parallel::map_reduce(&[(); JOBS], |index, ()| job(index), |(), ()| ())
    }),
    ("join", |job| _ = parallel::join(|| (0..3).for_each(job), || (3..JOBS).for_each(job))),
    ("scope", |job| parallel::scope(|scope| (0..JOBS).for_each(|i| scope.spawn(move |_| job(i))))),
];

fn for_each_call(mut body: impl FnMut(Call)) {
    CALLS.into_iter().for_each(|(name, call)| in_case(name, || body(call)));
}

/// Nests every kind of call in every kind, three deep, and checks that each job ran once.
fn nest() {
    for (outer, middle, inner) in itertools::iproduct!(CALLS, CALLS, CALLS).step_by(5) {
        let ran = Log::new();
        outer.1(&|a| middle.1(&|b| inner.1(&|c| ran.push((a * JOBS + b) * JOBS + c))));
        let mut ran = ran.take();
        ran.sort_unstable();
        assert!(ran.into_iter().eq(0..JOBS.pow(3)), "{} {} {}", outer.0, middle.0, inner.0);
    }
}

#[test]
fn nested_calls_finish_in_every_kind_of_caller_at_once() {
    on_each_executor(|exec| {
        let (handle, world) = (exec.handle(), exec.world());
        let module = handle.module("render", || ()).unwrap();
        let window = exec.main_module("window", ());
        let callers = [
            exec.spawn(async { nest() }),
            exec.new_task().priority(Priority::Idle).spawn(async { nest() }),
            exec.spawn_local(async move { world.with(|()| nest()) }),
            module.call(|()| nest()),
            window.remote().call(|()| nest()),
            handle.spawn_blocking(nest),
        ];
        let foreign = thread::spawn(move || {
            let _entered = handle.enter();
            nest();
        });
        callers.into_iter().for_each(|caller| exec.finish(caller).unwrap());
        foreign.join().unwrap();
    });
}

#[test]
fn jobs_borrow_the_world_inside_with() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::<Vec<usize>>::builder().workers(workers).build().unwrap();
        let (world, mut state) = (exec.world(), vec![1; 10_000]);
        exec.run(&mut state, async {
            world.with(|items| parallel::for_each_mut(items, |index, item| *item += index));
        });
        assert!(state.into_iter().eq(1..=10_000));
    });
}

#[test]
fn calls_work_between_ticks_during_a_pause_and_after_shutdown() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        let _entered = handle.enter();
        nest();
        exec.step();
        handle.pause();
        nest();
        exec.shutdown(&mut (), LONG);
        nest();
    });
}

#[test]
fn a_free_worker_helps_with_slow_jobs() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let caller = thread::current().id();
        for_each_call(|call| {
            let was_helped = AtomicBool::new(false);
            exec.block_on(async {
                call(&|index| {
                    was_helped.fetch_or(thread::current().id() != caller, SeqCst);
                    // A call may time its first job before it offers the others.
                    match index {
                        0 => thread::sleep(ms(1)),
                        _ => eventually(|| was_helped.load(SeqCst)),
                    }
                });
            });
        });
    });
}

#[test]
fn a_caller_finishes_alone_and_takes_no_task_while_every_worker_is_stuck() {
    at_each_worker_count(|workers| {
        let exec = executor(workers);
        let (handle, (report, reports)) = (exec.handle(), mpsc::channel());
        let (gate, polled) = (Arc::new(std::sync::RwLock::new(())), Counter::new());
        let closed = gate.write().unwrap();
        for _ in 0..workers {
            let (gate, report) = (gate.clone(), report.clone());
            exec.new_task().priority(Priority::Low).spawn(async move {
                report.send(()).unwrap();
                drop(gate.read());
            });
        }
        reports.iter().take(workers).for_each(drop);
        for ring in [Priority::Critical, Priority::Normal, Priority::Low] {
            let (shared, local) = (polled.clone(), polled.clone());
            exec.new_task().priority(ring).spawn(async move { shared.bump() });
            exec.new_task().priority(ring).spawn_local(async move { local.bump() });
        }
        let _entered = handle.enter();
        nest();
        assert_eq!(parallel::fan_out(|index| index).len(), workers + 1);
        assert_eq!(polled.get(), 0);
        drop(closed);
    });
}

#[test]
fn a_frame_thread_that_waits_for_a_helper_takes_no_task() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (caller, pollers) = (thread::current().id(), Log::new());
        exec.block_on(async {
            for_each_call(|call| {
                call(&|_| {
                    for ring in [Priority::Critical, Priority::Low] {
                        let pollers = pollers.clone();
                        let task = async move { pollers.push(thread::current().id()) };
                        new_task().priority(ring).spawn(task);
                    }
                    thread::sleep(ms(if thread::current().id() == caller { 1 } else { 5 }));
                });
            });
            assert!(!pollers.events().contains(&caller));
        });
    });
}

#[test]
fn a_panic_reaches_the_caller_after_every_job_that_started_has_ended() {
    on_each_executor(|exec| {
        for_each_call(|call| {
            for faulty in 0..JOBS {
                let (started, ended) = (Counter::new(), Counter::new());
                let job = |index| {
                    if index == faulty {
                        planned_panic();
                    }
                    started.bump();
                    thread::sleep(ms(1));
                    ended.bump();
                };
                let counts = exec.block_on(async {
                    assert_eq!(panic_message(|| call(&job)), PLANNED);
                    (ended.get(), started.get())
                });
                assert_eq!(counts.0, counts.1);
            }
        });
        exec.block_on(async { nest() });
    });
}

#[test]
fn panics_in_all_nested_jobs_become_one_error_of_the_calling_task() {
    on_each_executor(|exec| {
        for_each_call(|call| {
            let task = exec.spawn(async move { call(&|_| call(&|_| call(&|_| planned_panic()))) });
            let payload = exec.finish(task).unwrap_err().into_panic();
            assert_eq!(payload.downcast_ref(), Some(&PLANNED));
        });
    });
}

#[test]
fn the_results_of_a_call_that_panics_are_each_dropped_once() {
    on_each_executor(|exec| {
        let (made, drops) = (Counter::new(), Drops::new());
        let make = |fails: bool| {
            if fails {
                planned_panic();
            }
            made.bump();
            drops.probe()
        };
        exec.block_on(async {
            panic_message(|| parallel::join(|| make(false), || make(true)));
            panic_message(|| parallel::join(|| make(true), || make(false)));
            panic_message(|| parallel::fan_out(|index| make(index == Handle::current().workers())));
            panic_message(|| parallel::map_reduce(&[(); 999], |i, ()| make(i == 700), |a, _| a));
            panic_message(|| {
                parallel::map_reduce(&[(); 999], |_, ()| make(false), |_, _| make(true))
            });
        });
        assert!(made.get() > 0);
        assert_eq!(drops.count(), made.get());
    });
}

#[test]
fn a_scope_whose_body_panics_still_ends_its_jobs_first() {
    on_each_executor(|exec| {
        let drops = Drops::new();
        exec.block_on(async {
            panic_message(|| {
                parallel::scope(|scope| {
                    for probe in (0..JOBS).map(|_| drops.probe()) {
                        scope.spawn(move |_| {
                            thread::sleep(ms(1));
                            drop(probe);
                        });
                    }
                    planned_panic()
                })
            });
            assert_eq!(drops.count(), JOBS);
        });
    });
}

#[test]
fn a_panic_in_a_job_and_in_dropping_another_result_does_not_abort() {
    on_each_executor(|exec| {
        let drops = Drops::new();
        exec.block_on(async {
            panic_message(|| {
                parallel::join(|| drops.panicking_probe(), || -> u8 { planned_panic() })
            });
            panic_message(|| {
                parallel::scope(|scope| {
                    scope.spawn(|_| planned_panic());
                    drops.panicking_probe()
                })
            });
        });
        assert_eq!(drops.count(), 2);
    });
}

#[test]
fn misuse_names_its_cause() {
    for (name, call) in CALLS {
        let message = panic_message(|| call(&|_| ()));
        assert!(message.contains(name) && message.contains("no executor"), "{message}");
    }
    let message = panic_message(|| parallel::fan_out(|_| ()));
    assert!(message.contains("fan_out") && message.contains("no executor"), "{message}");
    executor(0).block_on(async {
        let message = panic_message(|| parallel::for_chunks_mut(&mut [0], 0, |_, _| ()));
        assert!(message.contains("above zero"), "{message}");
    });
}

#[test]
fn a_job_may_wake_the_task_that_made_the_call() {
    on_each_executor(|exec| {
        let mut polls = 0;
        let task = exec.spawn(std::future::poll_fn(move |cx| {
            // The one wake comes from a job that a job spawns, so any thread may end up running it.
            let waker = cx.waker();
            parallel::scope(|jobs| jobs.spawn(|jobs| jobs.spawn(|_| waker.wake_by_ref())));
            polls += 1;
            if polls < 2000 { Poll::Pending } else { Poll::Ready(()) }
        }));
        exec.block_on(task).unwrap();
    });
}

#[test]
fn a_wait_that_a_helper_finds_ready_does_not_hold_the_phase_for_ever() {
    watchdog(|| {
        let mut exec = executor(2);
        let ((begun, has_begun), (polled, was_polled)) = (mpsc::channel(), mpsc::channel());
        let (off_phase, is_off_phase) = mpsc::channel();
        exec.new_task().priority(Priority::Critical).spawn_local(async move {
            next_frame().await;
            begun.send(()).unwrap();
            was_polled.recv().unwrap();
        });
        let task = exec.spawn(async move {
            let mut wait = next_frame();
            assert!(futures::poll!(&mut wait).is_pending());
            yield_now().await;
            off_phase.send(()).unwrap();
            has_begun.recv().unwrap();
            let (helping, helped) = mpsc::channel();
            let resume = move || helping.send(wait.now_or_never()).unwrap();
            let (frame, ()) = parallel::join(move || helped.recv().unwrap(), resume);
            polled.send(()).unwrap();
            frame.map(|frame| frame.index())
        });
        is_off_phase.recv().unwrap();
        exec.step();
        assert_eq!(exec.finish(task).unwrap(), Some(1));
    });
}

#[test]
fn a_wait_that_a_helper_begins_for_a_module_leaves_the_task_on_its_thread() {
    watchdog(|| {
        let mut exec = executor(1);
        // With the worker out of the way, only the frame thread can help.
        let (block, key) = roadblock();
        exec.new_task().priority(Priority::Low).spawn(async { block.block() });
        key.await_arrival();
        let module = exec.handle().module("bound", || ()).unwrap();
        let (began, has_begun) = futures::channel::oneshot::channel();
        let task = module.spawn(|_| async move {
            let (home, mut wait) = (thread::current().id(), next_frame());
            std::future::poll_fn(|cx| {
                let (waker, (helping, helped)) = (cx.waker(), mpsc::channel());
                let begin = || {
                    assert!(wait.poll_unpin(&mut Context::from_waker(waker)).is_pending());
                    helping.send(()).unwrap();
                };
                parallel::join(move || helped.recv().unwrap(), begin);
                Poll::Ready(())
            })
            .await;
            began.send(()).unwrap();
            wait.await;
            thread::current().id() == home
        });
        exec.block_on(has_begun).unwrap();
        drop(key);
        assert!(exec.finish(task).unwrap());
    });
}

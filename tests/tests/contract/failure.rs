//! Panics in tasks, and where they go.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;

struct PanickingWaker(Counter);

impl Wake for PanickingWaker {
    fn wake(self: Arc<Self>) {
        self.0.bump();
        planned_panic();
    }
}

/// Polls `future` once with a waker that counts in `wakes` and then panics.
fn poll_with_panicking_waker(future: Pin<&mut impl Future>, wakes: &Counter) {
    let waker = Waker::from(Arc::new(PanickingWaker(wakes.clone())));
    assert!(future.poll(&mut Context::from_waker(&waker)).is_pending());
}

#[test]
fn a_join_error_carries_the_payload_of_the_panic() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async { planned_panic() });
        let error = rig.finish::<()>(task).unwrap_err();
        assert!(error.is_panic() && !error.is_cancelled());
        assert!(error.to_string().contains(PLANNED));
        assert_eq!(error.into_panic().downcast_ref(), Some(&PLANNED));
    });
}

#[test]
fn a_cancelled_task_has_no_payload() {
    for_send_and_local(|rig| {
        let task = rig.spawn(hold(()));
        task.abort();
        let error = rig.finish(task).unwrap_err();
        assert!(!error.is_panic() && error.to_string().contains("cancelled"));
        assert!(error.try_into_panic().is_err_and(|error| error.is_cancelled()));
    });
}

#[test]
fn the_panic_of_a_detached_task_is_reported_once_with_its_name_and_message() {
    for_send_and_local(|rig| {
        let doomed = next_frame().map(|frame| panic!("{PLANNED} in frame {}", frame.index()));
        drop::<JoinHandle<()>>(rig.spawn_with(|task| task.name("boss"), doomed));
        let panics = rig.step().panics;
        assert_eq!(panics.len(), 1);
        assert_eq!(panics[0].task, "boss");
        assert_eq!(panics[0].message, format!("{PLANNED} in frame 1"));
        assert!(rig.step().panics.is_empty());
    });
}

#[test]
fn a_panic_between_ticks_is_in_the_next_report() {
    for_send_and_local(|rig| {
        let task = rig.spawn::<()>(async { planned_panic() });
        rig.block_on(task).unwrap_err();
        assert_eq!(rig.step().panics.len(), 1);
    });
}

#[test]
fn panics_in_a_phase_cost_no_other_task_its_step() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        for _ in 0..40 {
            rig.spawn::<()>(next_frame().map(|_| planned_panic()));
            rig.spawn(count_frames(frames.clone()));
        }
        assert_eq!(rig.step().panics.len(), 40);
        rig.step();
        assert_eq!(frames.get(), 80);
        assert_eq!(rig.handle().state(), LifecycleState::Running);
    });
}

#[test]
fn a_panic_spares_the_children_of_the_task() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        let child = count_frames(frames.clone());
        rig.spawn::<()>(async {
            spawn(child);
            planned_panic()
        });
        rig.steps(3);
        assert_eq!(frames.get(), 3);
    });
}

#[test]
fn a_panic_in_a_blocking_call_becomes_its_join_error() {
    on_each_executor(|exec| {
        let call = exec.handle().spawn_blocking(|| planned_panic());
        assert!(exec.finish::<()>(call).unwrap_err().is_panic());
        let next = exec.handle().spawn_blocking(|| 7);
        assert_eq!(exec.finish(next).unwrap(), 7);
    });
}

#[test]
fn a_payload_whose_destructor_panics_harms_nobody() {
    for_send_and_local(|rig| {
        let drops = Drops::new();
        let payload = Box::new(drops.panicking_probe());
        let doomed = next_frame().map(|_| std::panic::resume_unwind(payload));
        drop::<JoinHandle<()>>(rig.spawn(doomed));
        rig.step_until(|| drops.count() == 1);
        let next = rig.spawn(next_frame());
        rig.finish(next).unwrap();
    });
}

#[test]
fn a_panic_in_the_waker_of_an_awaiter_harms_nobody() {
    for_send_and_local(|rig| {
        for abort in [false, true] {
            let (wakes, (go, gate)) = (Counter::new(), oneshot::channel());
            let mut task = rig.spawn(gate);
            rig.step();
            poll_with_panicking_waker(Pin::new(&mut task), &wakes);
            if abort {
                task.abort();
            }
            let _refused_once_aborted = go.send(7);
            rig.step_until(|| wakes.get() == 1);
            assert_eq!(rig.finish(task).ok(), (!abort).then_some(Ok(7)));
        }
    });
}

#[test]
fn a_panic_in_the_waker_of_a_join_strands_no_other_join() {
    on_each_executor(|exec| {
        let (group, wakes) = (exec.new_group(), Counter::new());
        for round in 1..=2 {
            let member = group.spawn(std::future::pending::<()>());
            let mut doomed = group.join().boxed();
            poll_with_panicking_waker(Pin::new(&mut doomed), &wakes);
            let bystander = exec.spawn(group.join());
            exec.step();
            member.abort();
            exec.finish(bystander).unwrap();
            assert_eq!(wakes.get(), round);
        }
    });
}

#[test]
fn a_panic_in_the_waker_of_a_wait_costs_no_other_task_its_wake() {
    for_send_and_local(|rig| {
        let wakes = Counter::new();
        let counted = wakes.clone();
        rig.spawn(async move {
            let mut waits = [next_frame().map(drop).boxed(), wait(DT).map(drop).boxed()];
            for started in &mut waits {
                poll_with_panicking_waker(Pin::new(started), &counted);
            }
            hold(waits).await;
        });
        let bystanders = [rig.spawn(frame_of(next_frame())), rig.spawn(frame_of(wait(DT)))];
        rig.step();
        assert_eq!(bystanders.map(|task| outcome(task).unwrap()), [1, 1]);
        assert_eq!(wakes.get(), 2);
    });
}

#[test]
fn a_panic_in_the_waker_of_a_wall_timer_stops_no_other_timer() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let wakes = Counter::new();
            let waker = Waker::from(Arc::new(PanickingWaker(wakes.clone())));
            let mut timer = time::sleep(HOUR);
            assert!(timer.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
            timer.reset(time::now() + ms(5));
            while wakes.get() == 0 {
                time::sleep(ms(2)).await;
            }
            time::sleep(ms(1)).await;
        });
        rig.block_on(task).unwrap();
    });
}

#[test]
fn a_panic_in_main_goes_to_the_caller_and_leaves_the_executor_usable() {
    on_each_executor(|exec| {
        let frames = Counter::new();
        exec.spawn(count_frames(frames.clone()));
        let main = next_frame().map(|_| -> () { planned_panic() });
        assert_eq!(panic_message(|| exec.run(&mut (), main)), PLANNED);
        assert_eq!(panic_message(|| exec.block_on(async { planned_panic() })), PLANNED);
        exec.step();
        let before = frames.get();
        exec.step();
        assert_eq!(frames.get(), before + 1);
    });
}

#[test]
fn under_the_fail_policy_a_panic_fails_the_executor() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).on_panic(PanicPolicy::Fail);
        let mut exec = builder.build().unwrap();
        exec.new_task().name("boss").spawn(next_frame().map(|_| -> () { planned_panic() }));
        assert_eq!(exec.run(&mut (), hold(())), None);
        assert_eq!(exec.handle().state(), LifecycleState::Failed);
        let failure = exec.shutdown(&mut (), LONG).failure.unwrap().to_string();
        assert!(failure.contains("boss") && failure.contains(PLANNED), "{failure}");
    });
}

#[test]
fn a_panic_in_on_frame_goes_to_the_caller_and_leaves_the_executor_usable() {
    at_each_worker_count(|workers| {
        let on_frame = |report: &FrameReport| assert!(report.index > 1, "{PLANNED}");
        let builder = Executor::<()>::builder().workers(workers).on_frame(on_frame);
        let (mut exec, frames) = (builder.build().unwrap(), Counter::new());
        exec.spawn(count_frames(frames.clone()));
        assert_eq!(panic_message(|| exec.step()), PLANNED);
        exec.step();
        assert_eq!(frames.get(), 2);
    });
}

#[test]
fn a_panic_in_on_wake_loses_no_task_and_harms_no_worker() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let builder = Executor::<()>::builder().workers(workers).on_wake(|| planned_panic());
        let mut exec = builder.build().unwrap();
        let (wake, woken) = oneshot::channel();
        let sleeper = exec.spawn_local(woken);
        exec.step();
        futures::executor::block_on(exec.spawn(async { wake.send(7) })).unwrap().unwrap();
        assert_eq!(exec.finish(sleeper).unwrap(), Ok(7));
    });
}

//! A phase ends, and not before its steps have.

use std::pin::pin;
use std::time::Duration;

use futures::future::select;

use crate::{Phase, Priority, next_frame, next_phase, wait, yield_now};

use super::tools::{Latch, Tally, check, executor, finish, settled, tick};

/// Either thread may take either step. A worker must hand in the wait before it lets go of the
/// catch-up, and must wake the frame thread if it finishes last.
#[test]
fn a_phase_waits_for_its_waiter() {
    check(2, || {
        let (mut exec, steps) = (executor(1), Tally::default());
        exec.spawn(steps.add_after(next_frame()));
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

/// The two threads may share the one batch.
#[test]
fn each_waiter_of_a_batch_takes_one_step() {
    check(2, || {
        let (mut exec, steps) = (executor(1), <[Tally; 2]>::default());
        settled(|| steps.iter().for_each(|steps| drop(exec.spawn(steps.add_after(next_frame())))));
        tick(&mut exec);
        assert_eq!(steps.map(|steps| steps.get()), [1, 1]);
        finish(exec, []);
    });
}

#[test]
fn a_phase_waits_for_a_chain_of_wakes() {
    check(1, || {
        let (mut exec, steps) = (executor(1), Tally::default());
        let (first, second) = (Latch::default(), Latch::default());
        exec.spawn(first.open_after(next_phase(Phase::Render)));
        exec.spawn_local(second.open_after(first.opened()));
        exec.spawn(steps.add_after(second.opened()));
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

/// Begins `wait` in a first tick, on the frame thread, whose queue then gets the waiter's batch. It would
/// leave one in the worker's queue alone at first, and so let the worker run on.
async fn after_first_frame(wait: impl Future) {
    next_frame().await;
    wait.await;
}

/// Awaits `wait`, and is polled in between when `nudge` ends.
async fn disturbed(wait: impl Future, nudge: impl Future) {
    let disturbance = async {
        nudge.await;
        std::future::pending::<()>().await;
    };
    select(pin!(wait), pin!(disturbance)).await;
}

/// Starts a task that awaits `wait`, and wakes it for another reason just before the tick that ends
/// the wait. That tick finds it asleep again, queued in a free lane, or running on the worker.
/// What the task wakes in turn belongs to the phase too.
fn check_disturbed<F: Future + Send + 'static>(wait: fn() -> F) {
    check(1, move || {
        let (mut exec, steps) = (executor(1), Tally::default());
        let (nudge, relay) = (Latch::default(), Latch::default());
        settled(|| {
            exec.spawn_local(steps.add_after(relay.opened()));
            exec.spawn(relay.open_after(after_first_frame(disturbed(wait(), nudge.opened()))));
            tick(&mut exec);
        });
        nudge.open();
        // The worker goes first, so that one preemption can stop it anywhere.
        loom::thread::yield_now();
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

#[test]
fn a_phase_waits_for_a_waiter_that_is_queued_or_running() {
    check_disturbed(next_frame);
}

#[test]
fn a_phase_waits_for_a_due_timer_whose_task_is_queued_or_running() {
    check_disturbed(|| wait(Duration::from_millis(1)));
}

/// The worker is held up until the tick is over, so the frame thread must fetch the waiter.
#[test]
fn a_phase_fetches_a_waiter_that_no_worker_has_time_for() {
    check(2, || {
        let (mut exec, steps) = (executor(1), Tally::default());
        let [nudge, busy, ticked] = std::array::from_fn(|_| Latch::default());
        let (started, released) = (busy.clone(), ticked.clone());
        exec.spawn(steps.add_after(disturbed(next_frame(), nudge.opened())));
        exec.new_task().priority(Priority::Low).spawn(async move {
            started.open();
            released.block();
        });
        busy.block();
        let waker = nudge.open_from_another_thread();
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        ticked.open();
        finish(exec, [waker]);
    });
}

/// A more urgent step holds the frame thread back, while the waiter, in a poll that is not a step,
/// finds its phase begun. When its turn comes it waits for nothing, yet the phase must wait for it.
#[test]
fn a_phase_waits_for_a_waiter_that_resumes_before_its_turn() {
    check(1, || {
        let (mut exec, steps) = (executor(1), Tally::default());
        let (begun, resumed) = (Latch::default(), Latch::default());
        let (has_begun, has_resumed) = (begun.clone(), resumed.clone());
        settled(|| {
            exec.new_task().priority(Priority::Critical).spawn_local(after_first_frame(
                async move {
                    next_frame().await;
                    begun.open();
                    has_resumed.block();
                },
            ));
            exec.spawn(steps.add_after(resumed.open_after(after_first_frame(async move {
                let hold_up = async {
                    yield_now().await;
                    has_begun.block();
                };
                let mut frame = next_frame();
                select(&mut frame, pin!(hold_up)).await;
                frame.await;
            }))));
            tick(&mut exec);
        });
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

//! A phase ends, and not before its steps have.

use std::pin::pin;
use std::time::Duration;

use futures::future::select;

use crate::{Phase, next_frame, next_phase, wait};

use super::tools::{Latch, Tally, check, executor, finish, tick};

/// Either thread may take either step. A worker must hand in the wait before it lets go of the
/// catch-up, and must wake the frame thread if it finishes last.
#[test]
fn a_phase_waits_for_its_waiter() {
    check(3, || {
        let (mut exec, steps) = (executor(1), Tally::default());
        exec.spawn(steps.add_after(next_frame()));
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

#[test]
fn a_phase_waits_for_a_chain_of_wakes() {
    check(2, || {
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

/// Starts a task that awaits `wait`, and wakes it for another reason just before the tick that ends
/// the wait. That tick finds it asleep again, queued in a free lane, or running on the worker.
/// What the task wakes in turn belongs to the phase too.
fn check_disturbed<F: Future + Send + 'static>(wait: fn() -> F) {
    check(2, move || {
        let (mut exec, steps) = (executor(1), Tally::default());
        let [waiting, nudge, relay] = std::array::from_fn(|_| Latch::default());
        let (nudged, started) = (nudge.opened(), waiting.clone());
        exec.spawn_local(steps.add_after(relay.opened()));
        exec.spawn(relay.open_after(async move {
            let mut wait = pin!(wait());
            let disturbance = pin!(async {
                started.open();
                nudged.await;
                std::future::pending::<()>().await;
            });
            select(&mut wait, disturbance).await;
        }));
        waiting.block();
        nudge.open();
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
        let (nudged, started, released) = (nudge.opened(), busy.clone(), ticked.clone());
        exec.spawn(steps.add_after(async {
            let disturbance = pin!(async {
                nudged.await;
                std::future::pending::<()>().await;
            });
            select(next_frame(), disturbance).await;
        }));
        exec.new_task().priority(crate::Priority::Low).spawn(async move {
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

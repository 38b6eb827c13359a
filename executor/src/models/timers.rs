//! A wait for a given moment of game time ends, even if the last frame passes while its timer is set.

use std::task::{Context, Waker};
use std::time::Duration;

use crate::{Priority, every, wait_until};

use super::tools::{Latch, check, executor, finish, settled, shut_down, tick};

/// The game time of one `tick`.
const DT: Duration = Duration::from_millis(16);

/// No phase waits for a background task, so the frame may pass at any point of its poll.
#[test]
fn a_moment_that_passes_during_a_poll_ends_its_wait() {
    check(1, || {
        let (mut exec, ended) = (settled(|| executor(1)), Latch::default());
        exec.new_task().priority(Priority::Low).spawn(ended.open_after(wait_until(DT)));
        // The worker goes first, so that one preemption can stop it anywhere.
        loom::thread::yield_now();
        tick(&mut exec);
        ended.block();
        finish(exec, []);
    });
}

/// The first tick is over when the task takes the timer up, so it sets the second one itself.
#[test]
fn a_moment_that_passes_on_another_executor_ends_its_wait() {
    check(1, || {
        let (home, mut away, two_ticks) = settled(|| {
            let (home, mut away) = (executor(1), executor(0));
            let mut two_ticks = Box::pin(async {
                let mut timer = every(DT);
                timer.tick().await;
                timer.tick().await;
            });
            let entered = away.handle().enter();
            assert!(two_ticks.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            drop(entered);
            tick(&mut away);
            (home, away, two_ticks)
        });
        let ended = Latch::default();
        home.new_task().priority(Priority::Low).spawn(ended.open_after(two_ticks));
        loom::thread::yield_now();
        tick(&mut away);
        ended.block();
        finish(home, []);
        shut_down(&mut away);
    });
}

//! A frame ends the waits that are due in it, whatever other threads are doing to the game clocks.

use std::task::{Context, Waker};
use std::time::Duration;

use crate::{Priority, every, game_time, next_frame, wait, wait_until};

use super::tools::{
    Latch, Level, Tally, builder, check, executor, finish, settled, shut_down, thread, tick,
};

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

/// The step finds the group's clock filed with its parent, and leaves the rest to the worker.
#[test]
fn a_frame_finds_a_timer_whose_clock_another_thread_is_filing() {
    check(1, || {
        let (mut exec, steps) = (settled(|| executor(1)), Tally::default());
        let level = settled(|| Level::new(&exec));
        let group = &level.middle;
        group.new_task().priority(Priority::Low).spawn(wait(DT));
        loom::thread::yield_now();
        exec.new_task().group(group).spawn_local(steps.add_after(wait(DT)));
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

/// The frame may go by either pace, but must end the wait if it shows the wait's moment.
fn check_change_of_pace(moment: Duration) {
    check(1, move || {
        let [ended, shown] = <[Tally; 2]>::default();
        let (mut exec, group) = settled(|| {
            let mut exec = executor(0);
            let (group, shown) = (exec.handle().new_group(), shown.clone());
            exec.new_task().group(&group).spawn_local(ended.add_after(wait_until(moment)));
            exec.new_task().group(&group).spawn_local(async move {
                next_frame().await;
                if game_time() >= moment {
                    shown.add();
                }
            });
            exec.pump(&mut ());
            (exec, group)
        });
        let handle = group.handle();
        let changer = thread(move || handle.set_time_scale(2.0));
        loom::thread::yield_now();
        tick(&mut exec);
        assert_eq!(ended.get(), shown.get());
        finish(exec, [changer]);
    });
}

#[test]
fn a_frame_finds_the_timers_of_a_clock_that_is_getting_its_own_rate() {
    check_change_of_pace(DT);
}

#[test]
fn a_frame_finds_the_timers_of_a_clock_that_is_speeding_up() {
    check_change_of_pace(2 * DT);
}

/// A step sets a timer on the leaf's clock while a worker is filing that clock, and the frame thread then
/// decides how far the top group goes next. `hurry` makes that group pass two moments in one frame.
fn check_next_round(hurry: fn(&Level)) {
    check(1, move || {
        let (begun, steps) = (Latch::default(), Tally::default());
        let (mut exec, _level) = settled(|| {
            let mut exec = builder(1).exact_time(true).fixed_step(DT).build().unwrap();
            let level = Level::new(&exec);
            let has_begun = begun.opened();
            level.leaf.new_task().priority(Priority::Low).spawn(async {
                has_begun.await;
                wait(DT).await;
            });
            exec.new_task().group(&level.leaf).spawn_local(steps.add_after(async move {
                wait(DT).await;
                begun.open();
                loom::thread::yield_now();
                wait(DT).await;
                assert_eq!(game_time(), 2 * DT);
            }));
            hurry(&level);
            exec.pump(&mut ());
            (exec, level)
        });
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

#[test]
fn a_substep_comes_for_a_timer_whose_clock_another_thread_is_filing() {
    check_next_round(|level| {
        level.top.use_fixed_clock();
        level.top.set_time_scale(2.0);
    });
}

#[test]
fn a_fast_forward_stops_at_a_timer_whose_clock_another_thread_is_filing() {
    check_next_round(|level| {
        level.top.spawn(wait(10 * DT));
        level.top.fast_forward();
    });
}

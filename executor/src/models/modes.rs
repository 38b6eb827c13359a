//! A group's mode catches up with its ancestors' while one of them changes.

use std::time::Duration;

use crate::{Group, game_time, wait};

use super::tools::{Latch, Level, Tally, check, executor, finish, settled, thread, tick};

/// Runs `change` while another thread works out the modes of a level, which are all out of date.
/// `holds` must be true of the level both at once and when that thread has written its last.
fn check_change(change: fn(&Level), holds: fn(&Level) -> bool) {
    check(3, move || {
        let (exec, level) = settled(|| {
            let exec = executor(0);
            let level = Level::new(&exec);
            level.top.set_time_scale(0.5);
            (exec, level)
        });
        let leaf = level.leaf.handle();
        let reader = thread(move || _ = leaf.is_paused());
        change(&level);
        assert!(holds(&level));
        reader.join().unwrap();
        assert!(holds(&level));
        finish(exec, []);
    });
}

#[test]
fn a_pause_of_an_ancestor_is_not_overwritten() {
    check_change(|level| level.top.pause(), |level| level.leaf.is_paused());
}

#[test]
fn a_pause_that_gives_a_group_its_own_rate_is_not_overwritten() {
    check_change(|level| level.leaf.pause(), |level| level.leaf.is_paused());
}

#[test]
fn a_resume_is_not_overwritten_by_the_pause_before_it() {
    let pause_and_resume = |level: &Level| {
        level.top.pause();
        level.top.resume();
    };
    check_change(pause_and_resume, |level| !level.leaf.is_paused());
}

#[test]
fn a_small_cancel_is_not_overwritten() {
    check_change(|level| level.leaf.cancel(), |level| level.leaf.is_cancelled());
}

#[test]
fn a_cancel_of_a_crowd_holds_before_the_sweep() {
    check_change(|level| level.top.cancel(), |level| level.leaf.is_cancelled());
}

/// A change to a group with no children starts no edition.
#[test]
fn a_first_child_that_is_made_during_a_pause_is_paused() {
    check(3, || {
        let (exec, level) = settled(|| {
            let exec = executor(0);
            let level = Level::new(&exec);
            (exec, level)
        });
        let leaf = level.leaf.handle();
        let pauser = thread(move || leaf.pause());
        let child = level.leaf.child();
        pauser.join().unwrap();
        assert!(child.is_paused());
        finish(exec, []);
    });
}

/// The reader takes no step, so the clock can stop and a frame can pass at any point of a reading.
/// The first reading puts the old rate in the thread's cache, the second races, and the third follows.
#[test]
fn a_stopped_clock_never_shows_a_later_time() {
    check(1, || {
        let (mut exec, [go, ticked, done]) = (executor(1), <[Latch; 3]>::default());
        let (level, cues) = (Level::new(&exec), [go.opened(), ticked.opened()]);
        settled(|| {
            level.top.set_time_scale(0.5);
            level.leaf.spawn(done.open_on_drop(async move {
                assert!(game_time().is_zero());
                for cue in cues {
                    cue.await;
                    assert!(game_time().is_zero());
                }
                Group::current().unwrap().cancel();
            }));
        });
        go.open();
        // The worker goes first, so that one preemption can stop it anywhere.
        loom::thread::yield_now();
        level.top.set_time_scale(0.0);
        tick(&mut exec);
        ticked.open();
        done.block();
        finish(exec, []);
    });
}

/// The timer's entry moves from the middle clock's parent to the agenda as it is being filed.
#[test]
fn a_timer_that_is_set_as_an_ancestor_gets_its_own_rate_fires() {
    check(2, || {
        let (mut exec, steps) = (executor(0), Tally::default());
        let level = Level::new(&exec);
        let middle = level.middle.handle();
        level.leaf.spawn_local(steps.add_after(wait(Duration::from_millis(20))));
        let scaler = thread(move || middle.set_time_scale(2.0));
        exec.pump(&mut ());
        scaler.join().unwrap();
        tick(&mut exec);
        assert_eq!(steps.get(), 1);
        finish(exec, []);
    });
}

//! Which executor's frames and clock a wait counts.

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::future::{BoxFuture, join_all};
use futures::{FutureExt, poll};

use crate::pair::{Kind, Pair, on_each_pair};

type MakeWait = fn() -> BoxFuture<'static, ()>;

/// Each takes five frames.
const GAME_TIMERS: [(&str, MakeWait); 5] = [
    ("wait_frames", || wait_frames(5).boxed()),
    ("wait", || wait(5 * DT).boxed()),
    ("within", || within(5 * DT, std::future::pending::<()>()).map(drop).boxed()),
    ("every", || async { every(5 * DT).tick().await }.boxed()),
    ("shared", || wait(5 * DT).shared().boxed()),
];

/// Each with the number of frames that it takes.
const PHASE_WAITS: [(&str, usize, MakeWait); 6] = [
    ("next_frame", 1, || next_frame().map(drop).boxed()),
    ("next_phase(Fixed)", 1, || next_phase(Phase::Fixed).map(drop).boxed()),
    ("next_phase(Render)", 1, || next_phase(Phase::Render).map(drop).boxed()),
    ("every_frame", 1, || async { _ = every_frame().tick().await }.boxed()),
    ("wait(ZERO)", 1, || wait(Duration::ZERO).boxed()),
    ("wait_frames(1)", 1, || wait_frames(1).boxed()),
];

/// Checks that `task` ends after exactly `frames` of the other executor, whatever home does.
#[track_caller]
fn assert_ends_after_away_frames(pair: &mut Pair, task: JoinHandle<()>, frames: usize) {
    pair.away.steps(frames - 1);
    pair.home.steps(20);
    assert!(!task.is_finished(), "it ended early");
    pair.away.steps(1);
    pair.finish_without_frames(task);
}

#[test]
fn a_game_timer_stays_on_the_clock_where_it_began() {
    on_each_pair(Kind::ALL, |pair| {
        for (name, timer) in GAME_TIMERS {
            in_case(name, || {
                let begun = pair.away.begin(timer());
                pair.away.steps(2);
                let task = pair.await_at_home(begun);
                assert_ends_after_away_frames(pair, task, 3);
            });
        }
    });
}

#[test]
fn a_game_timer_that_both_executors_await_resumes_each_task_at_home() {
    on_each_pair(Kind::ALL, |pair| {
        let round_over = wait(5 * DT).shared();
        let on_away = round_over.clone();
        let on_away = pair.away.with(|exec| {
            let task = exec.spawn_local(on_away);
            exec.pump(&mut ());
            task
        });
        let task = pair.await_at_home(round_over);
        assert_ends_after_away_frames(pair, task, 5);
        pair.finish(on_away);
    });
}

#[test]
fn every_keeps_to_its_clock_in_later_ticks() {
    on_each_pair(Kind::ALL, |pair| {
        let begun = pair.away.begin(async {
            let mut beat = every(2 * DT);
            for _ in 0..3 {
                beat.tick().await;
            }
        });
        let task = pair.await_at_home(begun);
        assert_ends_after_away_frames(pair, task, 6);
    });
}

#[test]
fn a_game_timer_keeps_the_pace_of_the_group_where_it_began() {
    on_each_pair(Kind::ALL, |pair| {
        let (group, begun) = pair.away.with(|exec| {
            let group = exec.new_group();
            let task = group.spawn(async {
                let mut timer = wait(2 * DT);
                assert!(poll!(&mut timer).is_pending());
                [timer]
            });
            let [begun] = exec.block_on(task).unwrap();
            (group, begun)
        });
        let task = pair.await_at_home(begun);
        group.pause();
        pair.away.steps(10);
        group.set_time_scale(0.5);
        group.resume();
        assert_ends_after_away_frames(pair, task, 4);
    });
}

#[test]
fn a_paused_task_hears_of_a_foreign_timer_when_it_resumes() {
    on_each_pair(Kind::STEPPING, |pair| {
        let task = pair.await_at_home(pair.away.begin(wait(DT)));
        pair.home.handle().pause();
        pair.away.steps(2);
        pair.home.steps(2);
        assert!(!task.is_finished());
        pair.home.handle().resume();
        pair.home.finish(task).unwrap();
    });
}

#[track_caller]
fn assert_panics_of_shutdown(pair: &mut Pair, task: JoinHandle<String>) {
    let message = pair.finish_without_frames(task);
    assert!(message.contains("shut down"), "{message}");
}

async fn panic_of(future: impl Future) -> String {
    let Err(payload) = std::panic::AssertUnwindSafe(future).catch_unwind().await else {
        panic!("the timer ended, though its moment never came");
    };
    panic_message(|| std::panic::resume_unwind(payload))
}

fn outlive_the_executor_of(timer: MakeWait) {
    on_each_pair(Kind::ALL, move |pair| {
        let (early, late) = (pair.away.begin(timer()), pair.away.begin(timer()));
        let waiting = pair.await_at_home(panic_of(early));
        pair.away.shut_down();
        assert_panics_of_shutdown(pair, waiting);
        let latecomer = pair.await_at_home(panic_of(late));
        assert_panics_of_shutdown(pair, latecomer);
    });
}

#[test]
fn a_game_timer_panics_if_its_executor_shuts_down_first() {
    outlive_the_executor_of(|| wait(HOUR).boxed());
}

#[test]
fn a_wall_timer_panics_if_its_executor_shuts_down_first() {
    outlive_the_executor_of(|| time::sleep(HOUR).boxed());
}

#[test]
fn a_game_timer_that_fired_before_its_executor_shut_down_is_ready() {
    on_each_pair(Kind::ALL, |pair| {
        let begun = pair.away.begin(wait(DT));
        pair.away.steps(1);
        pair.away.shut_down();
        let task = pair.await_at_home(begun);
        pair.finish_without_frames(task);
    });
}

/// `prepare` runs first, and `meanwhile` between the wait's first poll and its first at home.
fn assert_phase_waits_begin_anew(prepare: fn(&mut Pair), meanwhile: fn(&mut Pair)) {
    for (name, frames, wait) in PHASE_WAITS {
        let check = move |pair: &mut Pair| {
            prepare(pair);
            let begun = pair.away.begin(wait());
            meanwhile(pair);
            let task = pair.await_at_home(begun);
            pair.away.steps(4);
            pair.home.steps(frames - 1);
            assert!(!task.is_finished(), "it ended early");
            pair.home.step();
            outcome(task).unwrap();
        };
        in_case(name, || on_each_pair(Kind::STEPPING, check));
    }
}

#[test]
fn a_phase_wait_begins_anew_on_an_executor_with_the_same_frame_number() {
    assert_phase_waits_begin_anew(|_| (), |_| ());
}

#[test]
fn a_phase_wait_begins_anew_on_an_executor_that_is_behind() {
    assert_phase_waits_begin_anew(|pair| pair.away.steps(9), |_| ());
}

#[test]
fn a_phase_wait_begins_anew_on_an_executor_that_is_ahead() {
    assert_phase_waits_begin_anew(|pair| pair.home.steps(9), |_| ());
}

#[test]
fn a_phase_wait_begins_anew_after_a_frame_of_its_first_executor() {
    assert_phase_waits_begin_anew(|_| (), |pair| pair.away.steps(1));
}

#[test]
fn a_phase_wait_begins_anew_after_its_first_executor_has_shut_down() {
    assert_phase_waits_begin_anew(|_| (), |pair| pair.away.shut_down());
}

#[test]
fn a_phase_wait_gives_the_frame_of_the_executor_where_it_ends() {
    on_each_pair(Kind::STEPPING, |pair| {
        pair.home.steps(6);
        let task = pair.await_at_home(pair.away.begin(next_frame()));
        pair.home.step();
        let frame = outcome(task).unwrap();
        assert_eq!((frame.index(), frame.elapsed()), (7, 7 * DT));
    });
}

#[test]
fn a_task_that_gives_its_waits_away_misses_no_frame() {
    on_each_pair(Kind::STEPPING, |pair| {
        let (away, frames) = (pair.away.handle.clone(), Counter::new());
        let counted = frames.clone();
        let giver = pair.await_at_home(async move {
            let mut takers = Vec::new();
            for (_, _, wait) in PHASE_WAITS {
                let (mut kept, mut dropped) = (wait(), wait());
                assert!(poll!(&mut kept).is_pending() && poll!(&mut dropped).is_pending());
                takers.push(away.spawn(async { (drop(dropped), kept.await) }));
                next_frame().await;
                counted.bump();
            }
            join_all(takers).await.iter().all(Result::is_ok)
        });
        for frame in 1..=PHASE_WAITS.len() {
            pair.away.steps(1);
            pair.home.step();
            assert_eq!(frames.get(), frame);
        }
        assert!(pair.finish(giver));
    });
}

#[test]
fn executors_that_share_a_thread_poll_only_their_own_tasks() {
    at_each_worker_count(|workers| {
        let (mut first, mut second) = (executor(workers), executor(workers));
        let (timer, polls) = (wait(DT).shared(), Counter::new());
        first.spawn_local(timer.clone());
        first.pump(&mut ());
        let task = second.spawn_local(count_polls(polls.clone(), timer));
        second.pump(&mut ());
        first.steps(2);
        assert_eq!(polls.get(), 1);
        second.finish(task).unwrap();
    });
}

#[test]
fn overdue_ticks_of_another_executors_clock_come_at_once() {
    on_each_pair(Kind::ALL, |pair| {
        let begun = pair.away.begin(async {
            let mut beat = every(DT / 4);
            for _ in 0..12 {
                beat.tick().await;
            }
        });
        let task = pair.await_at_home(begun);
        assert_ends_after_away_frames(pair, task, 3);
    });
}

#[test]
fn a_tween_that_moves_keeps_the_time_that_has_passed() {
    on_each_pair(Kind::STEPPING, |pair| {
        pair.away.steps(100);
        let values = Log::new();
        let own = values.clone();
        let task = pair.await_at_home(pair.away.begin(tween(4 * DT, move |t| own.push(t))));
        pair.finish(task);
        assert_eq!(values.events(), [0.25, 0.5, 0.75, 1.0]);
    });
}

//! Waits inside `race`, `select!`, `join_all` and `FuturesUnordered`.

use std::future::{pending, ready};
use std::pin::pin;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::channel::oneshot;
use futures::future::{BoxFuture, Either, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, poll, select};

#[test]
fn the_first_future_of_a_race_wins_a_tie() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            assert!(matches!(race(ready(1), ready(2)).await, Either::Left(1)));
            assert!(matches!(race(next_frame(), next_frame()).await, Either::Left(_)));
            assert!(matches!(race(next_frame(), wait(DT)).await, Either::Left(_)));
            assert!(matches!(race(wait(DT), next_frame()).await, Either::Left(_)));
            assert!(matches!(race(wait(DT), wait(DT / 2)).await, Either::Left(_)));
        });
        rig.steps(4);
        outcome(task).unwrap();
    });
}

#[test]
fn a_race_drops_its_loser_as_it_ends() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let drops = Drops::new();
            let winner = race(hold(drops.probe()), next_frame()).await;
            (matches!(winner, Either::Right(_)), drops.count())
        });
        assert_eq!(rig.finish(task).unwrap(), (true, 1));
    });
}

#[test]
fn the_earlier_phase_wins_a_race() {
    for_send_and_local(|rig| {
        let task = rig.spawn(race(next_phase(Phase::Late), next_phase(Phase::Input)));
        rig.step();
        assert!(matches!(outcome(task).unwrap(), Either::Right(_)));
    });
}

#[test]
fn other_wakes_reach_a_task_that_waits_for_a_frame() {
    for_send_and_local(|rig| {
        let (wake, woken) = oneshot::channel();
        let task = rig.spawn(async {
            next_frame().await;
            race(next_frame(), woken).await
        });
        rig.step();
        wake.send(7).unwrap();
        assert!(matches!(rig.block_on(task).unwrap(), Either::Right(Ok(7))));
        assert_eq!(rig.step().index, 2);
    });
}

#[test]
fn a_wait_that_lost_a_race_does_not_cut_a_later_wait_short() {
    for_send_and_local(|rig| {
        let task = rig.spawn(frame_of(async {
            race(next_frame(), ready(())).await;
            race(wait(2 * DT), ready(())).await;
            race(wait_frames(3), ready(())).await;
            wait(5 * DT).await;
        }));
        assert_eq!(rig.finish(task).unwrap(), 5);
    });
}

#[test]
fn a_select_loop_sees_every_frame_and_every_beat() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let (mut frames, mut beats) = (0, 0);
            let mut frame = pin!(next_frame().fuse());
            let mut beat = every(3 * DT).fuse();
            let mut end = pin!(wait(10 * DT).then(|_| next_phase(Phase::Late)).fuse());
            loop {
                select! {
                    _ = frame => {
                        frames += 1;
                        frame.set(next_frame().fuse());
                    }
                    _ = beat.next() => beats += 1,
                    _ = end => break (frames, beats),
                }
            }
        });
        rig.steps(10);
        assert_eq!(outcome(task).unwrap(), (10, 3));
    });
}

#[test]
fn waits_resume_on_time_inside_join_all_of_any_size() {
    for_send_and_local(|rig| {
        // Above 30 futures, `join_all` polls each with a waker of its own.
        let tasks = [3, 100].map(|size| {
            let waits = (0..size).map(|n| async move {
                let span = n % 3 + 1;
                assert_eq!(next_frame().await.index(), 1);
                assert_eq!(frame_of(wait(span * DT)).await, u64::from(1 + span));
            });
            rig.spawn(join_all(waits))
        });
        rig.steps(4);
        for task in tasks {
            outcome(task).unwrap();
        }
    });
}

#[test]
fn waits_inside_futures_unordered_resume_in_their_own_phase_of_every_frame() {
    for_send_and_local(|rig| {
        let order = Log::new();
        let phases = [Phase::Input, Phase::Update, Phase::Render];
        let watch = |phase, order: Log<Phase>| async move {
            loop {
                next_phase(phase).await;
                order.push(phase);
            }
        };
        let set: FuturesUnordered<_> =
            phases.repeat(40).into_iter().map(|phase| watch(phase, order.clone())).collect();
        rig.spawn(set.count());
        for _ in 0..10 {
            rig.step();
            assert_eq!(order.take(), phases.map(|phase| [phase; 40]).concat());
        }
    });
}

#[test]
fn frame_loops_inside_futures_unordered_miss_no_frame() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        for size in [1, 2, 47] {
            let set: FuturesUnordered<_> =
                (0..size).map(|_| count_frames(frames.clone())).collect();
            rig.spawn(set.count());
        }
        for frame in 1..=30 {
            rig.step();
            assert_eq!(frames.get(), 50 * frame);
        }
    });
}

#[test]
fn a_started_wait_wakes_the_waker_that_polled_it_last() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let mut waits = [
                next_frame().map(drop).boxed(),
                next_phase(Phase::Late).map(drop).boxed(),
                wait_frames(2).map(drop).boxed(),
                wait(3 * DT).map(drop).boxed(),
            ];
            for started in &mut waits {
                assert!(poll!(started).is_pending());
            }
            FuturesUnordered::from_iter(waits).count().await
        });
        rig.steps(3);
        assert_eq!(outcome(task).unwrap(), 4);
    });
}

#[test]
fn a_started_wait_keeps_its_moment_when_it_moves_to_another_task() {
    for_send_and_local(|rig| {
        let starter = rig.spawn(async {
            let mut waits = [wait(4 * DT).map(drop).boxed(), wait_frames(4).map(drop).boxed()];
            for started in &mut waits {
                assert!(poll!(started).is_pending());
            }
            waits
        });
        rig.steps(2);
        let heirs = outcome(starter).unwrap().map(|started| rig.spawn(frame_of(started)));
        rig.steps(2);
        assert_eq!(heirs.map(|heir| outcome(heir).unwrap()), [4, 4]);
    });
}

#[test]
fn a_shared_wait_wakes_all_who_share_it() {
    for_send_and_local(|rig| {
        let shared = wait(2 * DT).map(drop).shared();
        let tasks: Vec<_> = (0..5).map(|_| rig.spawn(shared.clone())).collect();
        rig.step();
        assert!(!tasks.iter().any(JoinHandle::is_finished));
        rig.step();
        eventually(|| tasks.iter().all(JoinHandle::is_finished));
    });
}

#[test]
fn a_forgotten_wait_holds_no_phase() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let mut frame = pin!(next_frame());
            assert!(poll!(&mut frame).is_pending());
            pending::<()>().await;
        });
        rig.steps(3);
        task.abort();
        assert!(rig.finish(task).unwrap_err().is_cancelled());
    });
}

#[test]
fn frame_loops_inside_nested_sets_miss_no_frame_even_across_a_pause() {
    fn nested(depth: u32, frames: &Counter) -> BoxFuture<'static, ()> {
        if depth == 0 {
            return count_frames(frames.clone()).boxed();
        }
        let set: FuturesUnordered<_> = (0..2).map(|_| nested(depth - 1, frames)).collect();
        set.count().map(drop).boxed()
    }
    for_send_and_local(|rig| {
        let (group, frames) = (rig.new_group(), Counter::new());
        rig.spawn_in(&group, nested(5, &frames));
        for frame in 1..=12 {
            if frame % 4 == 0 {
                group.pause();
                // The sets wake themselves, so a poll may still be running, and could see a frame.
                let taken_hold = rig.handle().paused();
                rig.block_on(taken_hold);
                rig.steps(2);
                group.resume();
            }
            rig.step();
            assert_eq!(frames.get(), 32 * frame);
        }
    });
}

#[test]
fn a_ticker_loses_no_frame_to_a_branch_that_always_wins() {
    for_send_and_local(|rig| {
        let (events, frames) = (Signal::new(), Log::new());
        let (mut feed, seen) = (events.subscribe(), frames.clone());
        rig.spawn_with(|task| task.priority(Priority::High), async move {
            while every_frame().next().await.is_some() {
                events.emit(());
            }
        });
        rig.spawn(async move {
            let mut ticker = every_frame();
            loop {
                if let Either::Right(frame) = race(feed.recv(), ticker.tick()).await {
                    seen.push(frame.index());
                }
            }
        });
        rig.steps(5);
        assert_eq!(frames.events(), [1, 2, 3, 4, 5]);
    });
}

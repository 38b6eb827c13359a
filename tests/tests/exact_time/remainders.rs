//! Waits in a row end when their lengths add up.

use framebeat::prelude::*;
use framebeat::{Overrun, wait_until};
use framebeat_tests::*;
use futures::future::join;

use crate::support::*;

/// How long `script` takes at `hz`, on the game clock.
fn time(rig: &mut Rig, hz: f64, script: impl Future<Output = ()> + Send + 'static) -> Duration {
    let task = rig.spawn(async {
        let start = game_time();
        script.await;
        game_time() - start
    });
    while !task.is_finished() {
        rig.tick(&mut (), period(hz));
    }
    outcome(task).unwrap()
}

async fn mixed_row(count: u32, length: Duration) {
    for index in 0..count {
        match index % 4 {
            0 => wait(length).await,
            1 | 2 => tween(length, |_| {}).await,
            _ => assert_eq!(within(length, std::future::pending::<()>()).await, None),
        }
    }
}

#[test]
fn waits_and_tweens_in_a_row_end_within_a_frame_of_their_sum() {
    for_exact(|rig| {
        for hz in [30.0, 60.0, 144.0] {
            for (count, length) in [(100, ms(40)), (100, ms(3))] {
                let (took, sum) = (time(rig, hz, mixed_row(count, length)), count * length);
                assert!(sum <= took && took < sum + period(hz), "{took:?} at {hz} Hz");
            }
        }
    });
}

#[test]
fn without_exact_time_each_wait_still_counts_from_its_frame() {
    for_send_and_local(|rig| assert_eq!(time(rig, 40.0, mixed_row(8, ms(40))), ms(400)));
}

#[test]
fn a_gun_fires_as_often_at_a_rate_just_above_sixty() {
    for_exact(|rig| {
        for hz in [60.0, 60.05] {
            let (group, shots) = (rig.new_group(), Counter::new());
            let own = shots.clone();
            rig.spawn_in(&group, async move {
                loop {
                    wait(ms(50)).await;
                    own.bump();
                }
            });
            play(rig, hz, ms(10_000));
            assert_eq!(shots.get(), 200);
        }
    });
}

#[test]
fn each_branch_of_a_join_keeps_its_own_remainder_and_the_join_passes_on_the_later() {
    for_exact(|rig| {
        let branches = async { _ = join(mixed_row(20, ms(45)), mixed_row(30, ms(30))).await };
        assert_eq!(time(rig, 25.0, branches), ms(920));
        let after_both = async {
            join(wait(ms(30)), wait(ms(10))).await;
            wait(ms(15)).await;
        };
        assert_eq!(time(rig, 25.0, after_both), ms(80));
    });
}

#[test]
fn a_remainder_is_not_kept_past_another_kind_of_wait_or_a_late_poll() {
    for_exact(|rig| {
        let past_a_frame = async {
            wait(ms(1)).await;
            next_frame().await;
            wait(ms(41)).await;
        };
        assert_eq!(time(rig, 25.0, past_a_frame), ms(160));
        let polled_late = async {
            let mut early = wait(ms(1));
            assert!(futures::poll!(&mut early).is_pending());
            wait_frames(5).await;
            early.await;
            wait(ms(100)).await;
        };
        assert_eq!(time(rig, 25.0, polled_late), ms(320));
    });
}

#[test]
fn a_wait_until_a_moment_ends_in_its_frame_or_at_once() {
    for_both_rules(|rig| {
        let group = rig.new_group();
        group.set_time_scale(0.5);
        let task = rig.spawn_in(&group, async {
            wait_until(ms(22)).await;
            let first = game_time();
            wait_until(ms(3)).await;
            (first, game_time(), next_phase(Phase::Late).await.index())
        });
        rig.steps(5);
        assert_eq!(outcome(task).unwrap(), (ms(25), ms(25), 5));
    });
}

#[test]
fn a_loop_of_waits_that_all_end_at_once_is_cut_and_reported() {
    async fn endless(kind: u8) {
        let mut ticker = every(ms(100));
        loop {
            match kind {
                0 => ticker.tick().await,
                1 => wait(ms(100)).await,
                _ => tween(Duration::ZERO, |_| {}).await,
            }
        }
    }

    watchdog(|| {
        for (mut exec, kind) in [(executor(1), 0), (exact(1), 1), (exact(0), 2)] {
            let group = exec.new_group();
            group.set_time_scale(f64::INFINITY);
            group.spawn(endless(kind));
            let cuts = exec.step().overruns;
            assert!(cuts.iter().any(|cut| matches!(cut, Overrun::ChainCut { .. })), "kind {kind}");
        }
    });
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_waits_stay_small() {
    assert_eq!((size_of::<framebeat::NextPhase>(), size_of::<framebeat::Wait>()), (24, 56));
}

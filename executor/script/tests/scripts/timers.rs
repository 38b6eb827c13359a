//! Timers of plain calls and of scripts.

use std::pin::pin;

use framebeat::prelude::*;
use framebeat_script::{Limits, Script, Trap};
use framebeat_tests::{
    Counter, Drive, at_each_worker_count, executor, ms, on_each_executor, outcome, watchdog,
};
use futures::future::poll_immediate;

use crate::support::*;

/// Sets a timer by a plain call.
fn set(guest: &Guest, kind: &str, millis: i64, then: u32, number: i64) -> u64 {
    guest.call(kind, (millis * MS, then, number)).unwrap()
}

/// What each of the next frames notes.
fn frames<const N: usize>(exec: &mut Executor<()>, guest: &Guest) -> [Vec<i64>; N] {
    std::array::from_fn(|_| (exec.step(), guest.notes.take()).1)
}

#[test]
fn timers_bring_their_captures_back_on_time_and_in_order() {
    let guest = Guest::new();
    at_each_worker_count(move |workers| {
        let mut exec = unhurried(workers);
        exec.spawn(guest.runner());
        exec.steps(3);
        let setter = guest.clone();
        let periodic = exec.spawn(async move {
            next_frame().await;
            for (millis, number) in [(20, 1), (11, 2), (20, 3), (0, 4)] {
                set(&setter, "after", millis, then::NOTHING, number);
            }
            set(&setter, "every", 15, then::NOTHING, 9)
        });
        let expected: [&[i64]; 7] = [&[], &[4], &[2, 9, 1, 3], &[9], &[], &[9], &[9]];
        assert_eq!(frames::<7>(&mut exec, &guest), expected);
        let periodic = framebeat_tests::outcome(periodic).unwrap();
        assert_eq!(
            [(); 2].map(|()| guest.call::<bool>("cancel", periodic).unwrap()),
            [true, false]
        );
        assert_eq!(frames(&mut exec, &guest), [[0; 0]; 3]);
        assert_eq!(guest.program.pending_timers(), 0);
    });
}

#[test]
fn a_timer_that_the_host_sets_between_unpaced_ticks_is_at_most_a_frame_late() {
    let guest = Guest::new();
    at_each_worker_count(move |workers| {
        let mut exec = unhurried(workers);
        exec.spawn(guest.runner());
        for number in 0..100 {
            set(&guest, "after", 30, then::NOTHING, number);
            let [first, second, third, fourth] = frames(&mut exec, &guest);
            assert_eq!([first, second].concat(), [0; 0]);
            assert_eq!([third, fourth].concat(), [number]);
        }
    });
}

#[test]
fn an_idle_runner_does_not_keep_a_fast_forward_going() {
    let guest = Guest::new();
    on_each_executor(move |exec| {
        let scene = exec.new_group();
        scene.spawn(guest.runner());
        exec.steps(2);
        scene.fast_forward();
        for _ in 0..2 {
            let overruns = exec.step().overruns;
            assert!(!overruns.iter().any(|it| matches!(it, framebeat::Overrun::FastForwardCut)));
        }
    });
}

#[test]
fn an_idle_runner_adds_no_polls_to_a_recording() {
    watchdog(|| {
        let mut exec = Executor::builder().workers(2).deterministic(0).build().unwrap();
        let (mut runner, polls) = (Box::pin(Guest::new().runner()), Counter::new());
        let counted = polls.clone();
        exec.spawn(std::future::poll_fn(move |cx| {
            counted.bump();
            runner.as_mut().poll(cx)
        }));
        exec.steps(5);
        assert_eq!(polls.get(), 1);
    });
}

#[test]
fn no_timer_is_lost_when_every_thread_sets_them() {
    let guest = Guest::new();
    on_each_executor(move |exec| {
        exec.spawn(guest.runner());
        let (setter, numbers) = (guest.clone(), Vec::from_iter(0..300));
        let all = numbers.clone();
        exec.spawn(async move {
            for batch in all.chunks(30) {
                parallel::for_each(batch, |_, &n| {
                    _ = set(&setter, "after", n % 7, then::NOTHING, n)
                });
                next_frame().await;
            }
        });
        exec.step_until(|| guest.notes.len() >= numbers.len());
        let mut noted = guest.notes.take();
        noted.sort();
        assert_eq!(noted, numbers);
    });
}

#[test]
fn timers_pause_and_scale_with_their_runner_and_outlive_it() {
    let guest = Guest::new();
    at_each_worker_count(move |workers| {
        let mut exec = unhurried(workers);
        let group = exec.new_group();
        set(&guest, "after", 50, then::NOTHING, 1);
        set(&guest, "after", 70, then::NOTHING, 2);
        let first = group.spawn(guest.runner());
        exec.step();
        group.pause();
        exec.steps(20);
        group.set_time_scale(2.0);
        group.resume();
        assert_eq!(frames::<2>(&mut exec, &guest), [&[][..], &[1]]);
        group.spawn(guest.runner());
        first.abort();
        exec.step_until(|| guest.notes.len() > 0);
        assert_eq!(guest.notes.take(), [2]);
    });
}

#[test]
fn a_timer_that_fails_is_reported_and_cancelled_alone() {
    watchdog(|| {
        let (mut exec, guest) = (unhurried(0), Guest::new());
        for then in [then::TRAP, then::WAIT, then::SPIN, then::NOTHING] {
            set(&guest, "every", 10, then, then.into());
        }
        exec.spawn(guest.runner());
        assert_eq!(frames::<2>(&mut exec, &guest), [&[1, -1, 2, -1, 5, -1, 0][..], &[0]]);
    });
}

#[test]
fn a_timer_that_sets_itself_runs_once_a_frame() {
    watchdog(|| {
        let (mut exec, guest) = (unhurried(0), Guest::new());
        set(&guest, "after", 0, then::SET_AGAIN, 7);
        exec.spawn(guest.runner());
        assert_eq!(frames(&mut exec, &guest), [[7], [0], [0]]);
    });
}

#[test]
fn periods_captures_and_numbers_of_timers_are_limited() {
    watchdog(|| {
        let guest = Guest::with(Limits::default().timers(3).min_period(ms(5)));
        for period in [5 * MS - 1, 0, -1] {
            let result = guest.call::<u64>("every", (period, then::NOTHING, 0i64));
            assert!(matches!(trap(result), Trap::Period));
        }
        assert!(matches!(trap(guest.call::<()>("capture", 65u64 << 32)), Trap::Captures));
        assert!(matches!(trap(guest.call::<()>("capture", u64::MAX)), Trap::BadArgument { .. }));

        // A program and its scripts share the limit, and every way to end a timer frees its place.
        let (mut exec, mut script) = (unhurried::<()>(0), Script::new());
        let one_more = || guest.call::<()>("capture", 64u64 << 32);
        exec.block_on(guest.run::<()>(&mut script, "capture", 0u64)).unwrap();
        let periodic = set(&guest, "every", 5, then::NOTHING, 0);
        one_more().unwrap();
        assert!(matches!(trap(one_more()), Trap::Timers));
        drop(script);
        guest.call::<bool>("cancel", periodic).unwrap();
        exec.spawn(guest.runner());
        exec.step();
        (0..3).for_each(|_| one_more().unwrap());
        assert!(matches!(trap(one_more()), Trap::Timers));
    });
}

#[test]
fn a_scripts_timers_run_in_its_instance_while_it_waits_and_between_calls() {
    at_each_worker_count(|workers| {
        let (mut exec, guest) = (unhurried(workers), Guest::shared());
        let (inner, mut script) = (guest.clone(), Script::new());
        let task = exec.spawn(async move {
            let id: u64 = inner.run(&mut script, "every", (20 * MS, then::COUNT, 1i64)).await?;
            inner.run::<()>(&mut script, "wait", 40 * MS).await?;
            wait(ms(30)).await;
            assert!(inner.run::<bool>(&mut script, "cancel", id).await?);
            inner.run::<u64>(&mut script, "after", (10 * MS, then::COUNT, 2i64)).await?;
            script.run_timers(&inner.program, &inner.notes).await?;
            inner.run::<i64>(&mut script, "count", ()).await
        });
        let expected: [&[i64]; 8] = [&[], &[1], &[], &[1], &[], &[], &[1], &[2]];
        assert_eq!(frames::<8>(&mut exec, &guest), expected);
        assert_eq!(finish(&mut exec, task).unwrap(), 5);
    });
}

#[test]
fn timers_do_not_cost_a_waiting_script_its_frames() {
    at_each_worker_count(|workers| {
        let (mut exec, guest) = (unhurried(workers), Guest::shared());
        let (inner, mut script) = (guest.clone(), Script::new());
        exec.spawn(async move {
            inner.run::<u64>(&mut script, "every", (10 * MS, then::SPIN, 1i64)).await?;
            inner.run::<()>(&mut script, "note_frames", 9).await
        });
        assert_eq!(frames(&mut exec, &guest), [[1, 10 * MS]; 3]);
    });
}

#[test]
fn a_scripts_timer_may_not_wait() {
    on_each_executor(|exec| {
        for in_a_wait in [false, true] {
            let (guest, mut script) = (Guest::shared(), Script::new());
            let task = exec.spawn(async move {
                guest.run::<u64>(&mut script, "after", (MS, then::WAIT, 0i64)).await?;
                match in_a_wait {
                    true => guest.run(&mut script, "wait", i64::MAX).await,
                    false => script.run_timers(&guest.program, &guest.notes).await,
                }
            });
            assert!(matches!(trap(finish(exec, task)), Trap::CannotWait));
        }
    });
}

#[test]
fn ticks_more_than_a_second_overdue_are_skipped() {
    watchdog(|| {
        let (mut exec, guest, mut script) = (executor(0), Guest::shared(), Script::new());
        exec.block_on(guest.run::<u64>(&mut script, "every", (100 * MS, then::NOTHING, 0i64)))
            .unwrap();
        exec.advance(&mut (), ms(10_050));
        exec.block_on(guest.run::<i64>(&mut script, "count", ())).unwrap();
        assert_eq!(guest.notes.len(), 11, "the first, and those of the last second");
    });
}

#[test]
fn frames_that_pass_while_a_call_runs_its_timers_bring_no_other_forward() {
    watchdog(|| {
        let builder = Executor::builder().deterministic(0).frame_rate(100.0);
        let mut exec = builder.slice(Duration::from_micros(50)).build().unwrap();
        let (guest, mut script) = (Guest::shared(), Script::new());
        let main = async move {
            for timer in
                [(1000 * MS, then::NOTHING, 7i64), (0, then::SPIN, 0), (0, then::SET_AGAIN, 0)]
            {
                guest.run::<u64>(&mut script, "after", timer).await.unwrap();
            }
            next_frame().await;
            {
                // Each time that it is preempted it loses a frame, as it may in a background ring.
                let mut call = pin!(guest.run::<i64>(&mut script, "count", ()));
                while poll_immediate(&mut call).await.is_none() {
                    next_frame().await;
                }
            }
            assert!((ms(40)..ms(900)).contains(&game_time()), "{:?}", game_time());
            for (moment, has_run) in [(990, false), (1030, true)] {
                wait(ms(moment) - game_time()).await;
                guest.run::<i64>(&mut script, "count", ()).await.unwrap();
                assert_eq!(guest.notes.take().contains(&7), has_run, "at {moment} ms");
            }
        };
        exec.run(&mut (), main).unwrap();
    });
}

#[test]
fn timers_that_are_always_due_let_a_wait_end() {
    watchdog(|| {
        let builder = Executor::builder().deterministic(0).frame_rate(100.0);
        let mut exec = builder.slice(Duration::from_micros(50)).build().unwrap();
        let (guest, mut script) = (Guest::shared(), Script::new());
        let notes = guest.notes.clone();
        let task = exec.spawn(async move {
            guest.run::<u64>(&mut script, "every", (10 * MS, then::SPIN, 1i64)).await.unwrap();
            guest.run::<()>(&mut script, "wait", 20 * MS).await.unwrap();
        });
        while !task.is_finished() {
            exec.step();
            assert!(notes.len() < 20, "the wait never ends");
        }
        outcome(task).unwrap();
    });
}

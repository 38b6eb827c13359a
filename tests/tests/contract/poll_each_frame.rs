//! Futures that never wake their task.

use std::future::{pending, poll_fn, ready};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use framebeat::prelude::*;
use framebeat::profile::WaitReason;
use framebeat::{Overrun, poll_each_frame};
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{join, join_all};

const PHASES: [Phase; 5] = [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render];

/// Ends at its `last` poll, and never wakes.
fn until_poll(last: usize, polls: &Counter) -> impl Future<Output = ()> + Send + use<> {
    let polls = polls.clone();
    poll_fn(move |_| {
        polls.bump();
        if polls.get() == last { Poll::Ready(()) } else { Poll::Pending }
    })
}

fn endless(polls: &Counter) -> impl Future<Output = ()> + Send + use<> {
    poll_each_frame(until_poll(usize::MAX, polls))
}

/// How many polls each of the next `frames` frames adds.
fn polls_in(exec: &mut Executor, frames: usize, polls: &Counter) -> Vec<usize> {
    Vec::from_iter((0..frames).map(|_| {
        let before = polls.get();
        exec.step();
        polls.get() - before
    }))
}

#[test]
fn it_is_polled_at_once_and_then_once_in_each_update() {
    for_send_and_local(|rig| {
        let (polls, bare_polls) = (Counter::new(), Counter::new());
        let bare = rig.spawn(until_poll(4, &bare_polls));
        let load = poll_each_frame(until_poll(4, &polls));
        let task = rig.spawn(load.then(|()| next_phase(Phase::Late)));
        rig.begin_frame(&mut (), DT, DT).unwrap();
        let by_phase = PHASES.map(|phase| {
            rig.run_phase(&mut (), phase).unwrap();
            polls.get()
        });
        rig.end_frame(&mut ()).unwrap();
        assert_eq!(by_phase, [1, 1, 2, 2, 2]);
        assert_eq!(polls_in(rig, 4, &polls), [1, 1, 0, 0]);
        assert_eq!(outcome(task).unwrap().index(), 3);
        assert!(!bare.is_finished());
    });
}

#[test]
fn the_frame_of_the_first_poll_has_no_second_whatever_its_phase() {
    for_send_and_local(|rig| {
        for phase in PHASES {
            let polls = Counter::new();
            let load = endless(&polls);
            rig.spawn(next_phase(phase).then(|_| load));
            in_case(phase, || assert_eq!(polls_in(rig, 3, &polls), [1, 1, 1]));
        }
    });
}

#[test]
fn a_future_that_is_ready_needs_no_frame_and_no_executor() {
    assert_eq!(poll_each_frame(ready(7)).now_or_never(), Some(7));
    on_each_executor(|exec| assert_eq!(exec.block_on(poll_each_frame(ready(7))), 7));
}

#[test]
fn waiting_with_no_executor_panics_by_name() {
    let message = panic_message(|| poll_each_frame(pending::<()>()).now_or_never());
    assert!(message.contains("`poll_each_frame`"), "{message}");
}

#[test]
fn a_future_may_borrow_and_need_not_be_send() {
    on_each_executor(|exec| {
        let (polls, name) = (Counter::new(), Rc::<str>::from("crypt"));
        let load = poll_each_frame(async {
            until_poll(3, &polls).await;
            &*name
        });
        assert_eq!(exec.run(&mut (), load), Some("crypt"));
    });
}

#[test]
fn a_future_that_wakes_does_not_wait_for_a_frame() {
    for_send_and_local(|rig| {
        let ((send, receive), polls) = (oneshot::channel(), Counter::new());
        let task = rig.spawn(poll_each_frame(count_polls(polls.clone(), receive)));
        rig.steps(2);
        assert_eq!(polls.get(), 3);
        std::thread::spawn(|| send.send(7));
        assert_eq!(rig.block_on(task).unwrap(), Ok(7));
    });
}

#[test]
fn no_wake_from_another_thread_is_lost() {
    for_send_and_local(|rig| {
        let (ask, asked) = std::sync::mpsc::channel::<oneshot::Sender<()>>();
        std::thread::spawn(move || asked.iter().for_each(|answer| answer.send(()).unwrap()));
        let task = rig.spawn(poll_each_frame(async move {
            for _ in 0..500 {
                let (answer, answered) = oneshot::channel();
                ask.send(answer).unwrap();
                answered.await.unwrap();
            }
        }));
        // No frames pass here, so none can make up for a wake.
        rig.block_on(task).unwrap();
    });
}

#[test]
fn framebeats_own_waits_work_inside_it() {
    for_send_and_local(|rig| {
        let task = rig.spawn(poll_each_frame(async {
            let first = next_phase(Phase::Input).await.index();
            let second = next_frame().await.index();
            wait(3 * DT).await;
            [first, second, next_phase(Phase::Late).await.index()]
        }));
        rig.steps(5);
        assert_eq!(outcome(task).unwrap(), [1, 2, 5]);
    });
}

#[test]
fn the_tasks_other_wakes_neither_add_a_poll_nor_cost_one() {
    for_send_and_local(|rig| {
        let (polls, phases) = (Counter::new(), Counter::new());
        let seen = phases.clone();
        rig.spawn(race(endless(&polls), async move {
            for phase in PHASES.into_iter().cycle() {
                next_phase(phase).await;
                seen.bump();
            }
        }));
        rig.step();
        assert_eq!(polls_in(rig, 4, &polls), [1; 4]);
        assert_eq!(phases.get(), 25);
    });
}

#[test]
fn many_in_one_task_are_each_polled_once_a_frame() {
    for_send_and_local(|rig| {
        // Above 30 futures, `join_all` polls them with wakers of its own.
        for count in [2, 40] {
            let loads = (0..count).map(|_| poll_each_frame(until_poll(4, &Counter::new())));
            let task = rig.spawn(join_all(loads));
            rig.steps(2);
            assert!(!task.is_finished());
            rig.step();
            assert!(task.is_finished());
        }
    });
}

#[test]
fn within_limits_it_and_it_wins_a_tie() {
    for_send_and_local(|rig| {
        let limited = |last| within(3 * DT, poll_each_frame(until_poll(last, &Counter::new())));
        let (in_time, late) = (rig.spawn(limited(4)), rig.spawn(limited(5)));
        rig.steps(3);
        assert_eq!((outcome(in_time).unwrap(), outcome(late).unwrap()), (Some(()), None));
    });
}

#[test]
fn once_it_has_ended_or_lost_a_race_no_frame_polls_the_task() {
    for_send_and_local(|rig| {
        let polls = Counter::new();
        let task = count_polls(polls.clone(), async {
            let kept = pin!(poll_each_frame(until_poll(2, &Counter::new())));
            join(kept, within(2 * DT, endless(&Counter::new()))).await;
            pending::<()>().await;
        });
        rig.spawn(task);
        rig.steps(3);
        assert_eq!(polls_in(rig, 3, &polls), [0; 3]);
    });
}

#[test]
fn a_pause_stops_the_polls_unless_the_task_is_exempt() {
    for_send_and_local(|rig| {
        let (level, handle) = (rig.new_group(), rig.handle());
        let (polls, menu_polls) = (Counter::new(), Counter::new());
        rig.spawn_in(&level, endless(&polls));
        rig.spawn_with(|task| task.while_paused(), endless(&menu_polls));
        rig.step();

        handle.pause();
        assert_eq!(polls_in(rig, 3, &polls), [0; 3]);
        assert_eq!(polls_in(rig, 3, &menu_polls), [1; 3]);
        handle.resume();
        assert_eq!(polls_in(rig, 2, &polls), [1; 2]);

        level.step_frames(2);
        assert_eq!(polls_in(rig, 4, &polls), [1, 1, 0, 0]);
        level.resume();
        assert_eq!(polls_in(rig, 2, &polls), [1; 2]);
    });
}

#[test]
fn a_wake_during_a_pause_is_kept() {
    for_send_and_local(|rig| {
        let (send, receive) = oneshot::channel();
        let task = rig.spawn(poll_each_frame(receive));
        rig.step();
        rig.handle().pause();
        send.send(7).unwrap();
        rig.steps(2);
        assert!(!task.is_finished());
        rig.handle().resume();
        assert_eq!(rig.block_on(task).unwrap(), Ok(7));
    });
}

fn exact(workers: usize) -> Executor {
    Executor::builder().workers(workers).exact_time(true).fixed_step(DT).build().unwrap()
}

#[test]
fn it_goes_by_frames_at_any_speed_and_on_either_clock() {
    for_send_and_local_on(exact, |rig| {
        for (scale, is_fixed) in [(0.0, false), (4.0, false), (0.0, true), (4.0, true)] {
            let (group, polls) = (rig.new_group(), Counter::new());
            group.set_time_scale(scale);
            if is_fixed {
                group.use_fixed_clock();
            }
            rig.spawn_in(&group, endless(&polls));
            for dt in [Duration::ZERO, DT, 5 * DT] {
                rig.tick(&mut (), dt);
            }
            assert_eq!(polls.get(), 4, "at a scale of {scale}, fixed: {is_fixed}");
        }
    });
}

#[test]
fn a_fast_forward_passes_it_by() {
    for_send_and_local_on(exact, |rig| {
        let (scene, polls) = (rig.new_group(), Counter::new());
        rig.spawn_in(&scene, endless(&polls));
        let pan = rig.spawn_in(&scene, tween(ms(1000), |_| ()));
        rig.step();
        scene.fast_forward();
        let report = rig.step();
        assert!(report.overruns.iter().all(|overrun| overrun != Overrun::FastForwardCut));
        assert!(pan.is_finished());
        assert_eq!(polls.get(), 3);
        assert_eq!(polls_in(rig, 2, &polls), [1; 2]);
    });
}

#[test]
fn a_background_task_gets_its_polls_too() {
    for_send_and_local(|rig| {
        let load = poll_each_frame(until_poll(5, &Counter::new()));
        let task = rig.spawn_with(|task| task.priority(Priority::Low), load);
        rig.finish(task).unwrap();
        assert!(rig.step().index > 4);
    });
}

#[test]
fn cancelling_drops_the_future_without_another_poll() {
    for_send_and_local(|rig| {
        let (level, polls, drops) = (rig.new_group(), Counter::new(), Drops::new());
        let load = count_polls(polls.clone(), hold(drops.probe()));
        let task = rig.spawn_in(&level, poll_each_frame(load));
        rig.step();
        drop(level);
        assert!(rig.finish(task).unwrap_err().is_cancelled());
        assert_eq!((polls.get(), drops.count()), (2, 1));
    });
}

#[test]
fn it_goes_on_with_the_frames_of_another_executor() {
    at_each_worker_count(|workers| {
        let (mut first, mut second, polls) = (executor(workers), executor(workers), Counter::new());
        let mut load = endless(&polls).boxed();
        first.steps(5);
        assert!(first.block_on(async { futures::poll!(&mut load) }).is_pending());
        second.spawn(load);
        assert_eq!(polls_in(&mut second, 8, &polls), [1; 8]);
        assert_eq!(polls_in(&mut first, 2, &polls), [0; 2]);
    });
}

#[test]
fn a_dump_shows_it_as_a_condition_at_its_line() {
    for_send_and_local(|rig| {
        let (load, line) = (poll_each_frame(until_poll(3, &Counter::new())), line!());
        rig.spawn(load.then(|()| pending::<()>()));
        let mut waits_after_a_frame = || {
            rig.step();
            let dump = rig.handle().dump_tasks();
            let waits = dump.tasks[0].waits.iter();
            Vec::from_iter(waits.map(|w| (w.reason.clone(), w.site.file(), w.site.line())))
        };
        assert_eq!(waits_after_a_frame(), [(WaitReason::Condition, file!(), line)]);
        assert_eq!(waits_after_a_frame(), []);
    });
}

#[test]
fn a_seed_fixes_the_order_of_the_polls() {
    let order = |seed| {
        let mut exec = Executor::builder().deterministic(seed).build().unwrap();
        let log = Log::new();
        for task in 0..8 {
            let log = log.clone();
            exec.spawn(poll_each_frame(poll_fn(move |_| {
                log.push(task);
                Poll::<()>::Pending
            })));
        }
        exec.steps(4);
        (exec.step().poll_order, log.take())
    };
    assert_eq!(order(1).1.len(), 8 * 6);
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

/// No phase waits for a module, so a whole frame can pass during one poll there.
#[test]
fn a_frame_that_passes_during_a_poll_is_followed_by_another_poll() {
    at_each_worker_count(|workers| {
        for slow_poll in [1, 2] {
            let mut exec = executor(workers);
            let module = exec.handle().module("loader", || ()).unwrap();
            let (report, polls) = std::sync::mpsc::channel();
            let (release, released) = std::sync::mpsc::channel();
            let mut count = 0;
            let future = poll_fn(move |cx| {
                count += 1;
                report.send(count).unwrap();
                if count < slow_poll {
                    cx.waker().wake_by_ref();
                } else if count == slow_poll {
                    released.recv().unwrap();
                }
                if count > slow_poll { Poll::Ready(()) } else { Poll::Pending }
            });
            let task = module.spawn(|_| poll_each_frame(future));
            polls.iter().find(|&count| count == slow_poll).unwrap();
            exec.step();
            release.send(()).unwrap();
            in_case(slow_poll, || eventually(|| task.is_finished()));
        }
    });
}

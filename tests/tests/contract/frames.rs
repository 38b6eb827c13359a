//! The three parts of a tick, and when frame waits resume.

use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::channel::oneshot;

const PHASES: [Phase; 5] = [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render];

#[test]
fn a_task_spawned_before_k_ticks_resumes_k_times() {
    for_send_and_local(|rig| {
        let mut counters = Vec::new();
        for _ in 0..40 {
            let frames = Counter::new();
            for _ in 0..25 {
                rig.spawn(count_frames(frames.clone()));
            }
            counters.push(frames);
            rig.step();
            for (age, frames) in counters.iter().rev().enumerate() {
                assert_eq!(frames.get(), 25 * (age + 1));
            }
        }
    });
}

#[test]
fn catching_up_includes_the_tasks_that_new_tasks_spawn() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        let counted = count_frames(frames.clone());
        rig.spawn(async { drop(spawn(async { drop(spawn(counted)) })) });
        rig.step();
        assert_eq!(frames.get(), 1);
    });
}

#[test]
fn a_local_task_woken_between_ticks_steps_before_the_frame_advances() {
    on_each_executor(|exec| {
        let (wake, woken) = oneshot::channel();
        let task = exec.spawn_local(async {
            woken.await.unwrap();
            next_phase(Phase::Input).await.index()
        });
        exec.step();
        thread::spawn(|| wake.send(())).join().unwrap().unwrap();
        exec.step();
        assert_eq!(outcome(task).unwrap(), 2);
    });
}

#[test]
fn a_frame_tells_its_number_and_times() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async { [next_frame().await, next_frame().await] });
        assert_eq!(rig.tick(&mut (), ms(7)).index, 1);
        assert_eq!(rig.tick(&mut (), ms(9)).index, 2);
        let told = outcome(task).unwrap().map(|f| (f.index(), f.dt(), f.real_dt(), f.elapsed()));
        assert_eq!(told, [(1, ms(7), ms(7), ms(7)), (2, ms(9), ms(9), ms(16))]);
    });
}

#[test]
fn each_phase_ends_before_the_next_begins() {
    for_send_and_local(|rig| {
        let order = Log::new();
        for phase in PHASES.repeat(20).into_iter().rev() {
            let order = order.clone();
            rig.spawn(async move {
                loop {
                    next_phase(phase).await;
                    order.push(phase);
                }
            });
        }
        for _ in 0..20 {
            rig.step();
            assert_eq!(order.take(), PHASES.map(|phase| [phase; 20]).concat());
        }
    });
}

#[test]
fn next_phase_resumes_in_this_frame_only_if_that_phase_is_still_to_come() {
    for_send_and_local(|rig| {
        let mut tasks = Vec::new();
        for (from_index, from) in PHASES.into_iter().enumerate() {
            for (to_index, to) in PHASES.into_iter().enumerate() {
                let task = rig.spawn(async move {
                    next_phase(from).await;
                    next_phase(to).await.index()
                });
                tasks.push((task, if to_index > from_index { 1 } else { 2 }, from, to));
            }
        }
        rig.steps(2);
        for (task, frame, from, to) in tasks {
            assert_eq!(outcome(task).unwrap(), frame, "from {from:?} to {to:?}");
        }
    });
}

#[test]
fn next_frame_resumes_in_update_of_the_next_frame_from_any_phase() {
    for_send_and_local(|rig| {
        let tasks = PHASES.map(|phase| {
            rig.spawn(async move {
                next_phase(phase).await;
                let resumed = next_frame().await.index();
                // Only in `Update` is `Late` still to come while `Update` is not.
                let (late, update) =
                    futures::join!(next_phase(Phase::Late), next_phase(Phase::Update));
                [resumed, late.index(), update.index()]
            })
        });
        rig.steps(3);
        for task in tasks {
            assert_eq!(outcome(task).unwrap(), [2, 2, 3]);
        }
    });
}

#[test]
fn a_frame_wait_starts_at_its_first_poll() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let (frame, late, two) = (next_frame(), next_phase(Phase::Late), wait_frames(2));
            wait_frames(3).await;
            let indices = (frame.await.index(), late.await.index());
            two.await;
            indices
        });
        rig.steps(5);
        assert!(!task.is_finished());
        rig.step();
        assert_eq!(outcome(task).unwrap(), (4, 4));
    });
}

#[test]
fn wait_frames_resumes_after_exactly_that_many_frames() {
    for_send_and_local(|rig| {
        let tasks: Vec<_> = (1..=70).map(|count| rig.spawn(wait_frames(count))).collect();
        for frame in 1..=70 {
            rig.step();
            assert!(tasks[..frame].iter().all(JoinHandle::is_finished));
            assert!(!tasks[frame..].iter().any(JoinHandle::is_finished));
        }
    });
}

#[test]
fn waiting_for_the_most_frames_possible_does_not_wrap_around() {
    for_send_and_local(|rig| {
        rig.steps(2);
        let task = rig.spawn(wait_frames(u64::MAX));
        rig.steps(3);
        assert!(!task.is_finished());
    });
}

#[test]
fn local_tasks_step_by_timer_deadline_and_then_in_the_order_they_began_to_wait() {
    on_each_executor(|exec| {
        let order = Log::new();
        for (name, millis) in [("a", 0), ("9 ms", 9), ("b", 0), ("2 ms", 2), ("c", 0), ("5 ms", 5)]
        {
            let order = order.clone();
            exec.spawn_local(async move {
                if millis == 0 {
                    next_frame().await;
                } else {
                    wait(ms(millis)).await;
                }
                order.push(name);
            });
        }
        exec.step();
        assert_eq!(order.events(), ["2 ms", "5 ms", "9 ms", "a", "b", "c"]);
    });
}

#[test]
fn local_waiters_step_in_the_order_they_began_to_wait_however_they_wait() {
    on_each_executor(|exec| {
        let order = Log::new();
        let (first, second, third) = (order.clone(), order.clone(), order.clone());
        exec.spawn_local(async move {
            next_phase(Phase::Render).await;
            next_frame().await;
            third.push("began in render");
        });
        exec.spawn_local(async move {
            next_phase(Phase::Late).await;
            next_phase(Phase::Update).await;
            second.push("began in late");
        });
        exec.spawn_local(async move {
            next_phase(Phase::Input).await;
            next_frame().await;
            first.push("began in input");
        });
        exec.steps(2);
        assert_eq!(order.events(), ["began in input", "began in late", "began in render"]);
    });
}

#[test]
fn local_tasks_keep_their_order_from_frame_to_frame() {
    on_each_executor(|exec| {
        let order = Log::new();
        for id in 0..300 {
            let order = order.clone();
            exec.spawn_local(async move {
                loop {
                    next_frame().await;
                    order.push(id);
                }
            });
        }
        for _ in 0..5 {
            exec.step();
            assert!(order.take().into_iter().eq(0..300));
        }
    });
}

#[test]
fn a_sleeping_task_is_not_polled_as_frames_pass() {
    for_send_and_local(|rig| {
        let polls = Counter::new();
        rig.spawn(count_polls(polls.clone(), wait(HOUR)));
        rig.spawn(count_polls(polls.clone(), wait_frames(1000)));
        rig.spawn(count_polls(polls.clone(), async { time::sleep(HOUR).await }));
        rig.spawn(count_polls(polls.clone(), hold(())));
        rig.steps(200);
        assert_eq!(polls.get(), 4);
    });
}

#[test]
fn a_background_task_sees_frames_in_order_though_it_may_miss_some() {
    for_send_and_local(|rig| {
        let three_frames = async { [next_frame().await, next_frame().await, next_frame().await] };
        let task = rig.spawn_with(|task| task.priority(Priority::Low), three_frames);
        let [a, b, c] = rig.finish(task).unwrap().map(|frame| frame.index());
        assert!(a < b && b < c, "saw frames {a}, {b} and {c}");
    });
}

#[test]
fn during_phases_the_frame_thread_runs_only_frame_work() {
    on_each_executor(|exec| {
        let order = Log::new();
        let (yielder, background, render) = (order.clone(), order.clone(), order.clone());
        let task = exec.spawn_local(async move {
            next_phase(Phase::Input).await;
            let low = new_task().priority(Priority::Low);
            let background = low.spawn_local(async move { background.push("background") });
            yield_now().await;
            yielder.push("yielded");
            background.await.unwrap();
        });
        exec.spawn_local(async move {
            next_phase(Phase::Render).await;
            render.push("render");
        });
        exec.finish(task).unwrap();
        assert_eq!(order.events(), ["render", "yielded", "background"]);
    });
}

#[test]
fn yielded_and_background_tasks_get_a_poll_each_tick_even_with_no_budget() {
    at_each_worker_count(|workers| {
        for ring in [Priority::Normal, Priority::Low, Priority::Idle] {
            let builder = Executor::<()>::builder().workers(workers).spare_budget(Duration::ZERO);
            let mut exec = builder.build().unwrap();
            let polls = Counter::new();
            exec.new_task().priority(ring).spawn_local(count_yields(polls.clone()));
            for _ in 0..10 {
                let before = polls.get();
                exec.step();
                assert!(polls.get() > before, "{ring:?} got no poll");
            }
        }
    });
}

#[test]
fn a_tick_spends_its_budget_on_background_work_but_ends_when_there_is_none() {
    at_each_worker_count(|workers| {
        let builder = Executor::<()>::builder().workers(workers).spare_budget(HOUR);
        let mut exec = builder.build().unwrap();
        let task = exec.new_task().priority(Priority::Low).spawn_local(async {
            for _ in 0..1000 {
                yield_now().await;
            }
        });
        exec.step();
        assert!(task.is_finished());
    });
}

#[test]
fn a_local_task_that_gives_up_a_wait_and_begins_another_for_the_same_phase_keeps_its_place() {
    on_each_executor(|exec| {
        let (order, (interrupt, interrupted)) = (Log::new(), oneshot::channel());
        let (restarted, steady) = (order.clone(), order.clone());
        exec.spawn_local(async move {
            race(next_frame(), interrupted).await;
            next_phase(Phase::Update).await;
            restarted.push("began again in input");
        });
        exec.spawn_local(async move {
            next_frame().await;
            steady.push("began before the frame");
        });
        exec.spawn_local(async {
            next_phase(Phase::Input).await;
            interrupt.send(())
        });
        exec.step();
        assert_eq!(order.events(), ["began again in input", "began before the frame"]);
    });
}

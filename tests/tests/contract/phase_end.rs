//! What a phase waits for, and what it does not.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::thread;

use framebeat::prelude::*;
use framebeat::{Overrun, Stage};
use framebeat_tests::*;
use futures::channel::{mpsc, oneshot};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, poll};

/// Reads `counter` as `Late` begins.
fn count_at_late(exec: &Executor<()>, counter: &Counter) -> JoinHandle<usize> {
    let counter = counter.clone();
    exec.new_task().priority(Priority::Critical).spawn_local(async move {
        next_phase(Phase::Late).await;
        counter.get()
    })
}

fn was_cut(report: &FrameReport, in_stage: Stage) -> bool {
    let mut overruns = report.overruns.iter();
    overruns.any(|cut| matches!(cut, Overrun::ChainCut { stage, .. } if stage == in_stage))
}

fn with_short_chains(workers: usize) -> Executor<()> {
    Executor::builder().workers(workers).chain_limit(50).build().unwrap()
}

fn spawn_forever(links: Counter) -> BoxFuture<'static, ()> {
    async move {
        links.bump();
        spawn(spawn_forever(links));
    }
    .boxed()
}

#[test]
fn a_phase_waits_for_the_sleeping_tasks_that_its_waiters_wake() {
    on_each_executor(|exec| {
        let steps = Counter::new();
        let (first, mut previous) = oneshot::channel();
        for link in 0..60 {
            let (next, woken) = oneshot::channel();
            let (turn, steps) = (std::mem::replace(&mut previous, woken), steps.clone());
            let relay = async move {
                turn.await.unwrap();
                steps.bump();
                next.send(())
            };
            let task = exec.new_task().priority(crate::rings::RINGS[link % 3]);
            if link % 4 == 0 {
                task.spawn_local(relay)
            } else {
                task.spawn(relay)
            };
        }
        exec.spawn(async {
            next_frame().await;
            first.send(())
        });
        let at_late = count_at_late(exec, &steps);
        exec.step();
        assert_eq!(outcome(at_late).unwrap(), 60);
    });
}

#[test]
fn a_phase_waits_for_the_tasks_that_its_waiters_spawn() {
    fn tree(depth: u32, nodes: Counter) -> BoxFuture<'static, ()> {
        async move {
            nodes.bump();
            for _ in 0..depth.min(1) * 2 {
                spawn(tree(depth - 1, nodes.clone()));
            }
        }
        .boxed()
    }
    for_send_and_local(|rig| {
        let nodes = Counter::new();
        let root = tree(7, nodes.clone());
        rig.spawn(next_frame().then(|_| root));
        let at_late = count_at_late(rig, &nodes);
        rig.step();
        assert_eq!(outcome(at_late).unwrap(), 255);
    });
}

#[test]
fn a_phase_waits_for_the_task_that_joins_one_of_its_waiters() {
    for_send_and_local(|rig| {
        let joined = Counter::new();
        for _ in 0..50 {
            let joined = joined.clone();
            rig.spawn(rig.spawn(next_frame()).map(move |_| joined.bump()));
        }
        let at_late = count_at_late(rig, &joined);
        rig.step();
        assert_eq!(outcome(at_late).unwrap(), 50);
    });
}

#[test]
fn a_phase_does_not_wait_for_wall_timers_blocking_calls_or_dedicated_modules() {
    for_send_and_local(|rig| {
        let module = rig.handle().module("slow", || ()).unwrap();
        let ((in_call, call_key), (in_module, module_key)) = (roadblock(), roadblock());
        let task = rig.spawn(async move {
            next_frame().await;
            let call = spawn_blocking(|| in_call.block());
            let module_call = module.call(|_| in_module.block());
            race(futures::future::join(call, module_call), time::sleep(HOUR)).await;
        });
        rig.steps(3);
        assert!(!task.is_finished());
        drop((call_key, module_key));
        rig.finish(task).unwrap();
    });
}

/// Spawns `future` in the default ring from a thread that is not the frame thread, so that no tick
/// catches up with it.
fn spawn_from_afar<T: Send + 'static>(
    exec: &Executor<()>,
    future: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    let handle = exec.handle();
    thread::spawn(move || handle.spawn(future)).join().unwrap()
}

/// Ticks once and, while `Render` holds the frame thread, waits for a worker to reach `key`.
fn step_while_a_worker_arrives(exec: &mut Executor<()>, key: RoadblockKey) -> RoadblockKey {
    let watcher = exec.spawn_local(async move {
        next_phase(Phase::Render).await;
        key.await_arrival();
        key
    });
    exec.step();
    outcome(watcher).unwrap()
}

#[test]
fn a_phase_does_not_wait_for_a_background_waiter() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (roadblock, key) = roadblock();
        let polls = Counter::new();
        let waiter = count_polls(polls.clone(), next_frame().map(|_| roadblock.block()));
        let task = exec.new_task().priority(Priority::Low).spawn(waiter);
        eventually(|| polls.get() == 1);
        let _key = step_while_a_worker_arrives(&mut exec, key);
        exec.steps(3);
        assert!(!task.is_finished());
    });
}

#[test]
fn a_phase_does_not_wait_for_a_task_that_yielded() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (roadblock, key) = roadblock();
        let task = exec.spawn(async {
            next_frame().await;
            yield_now().await;
            roadblock.block();
        });
        let _key = step_while_a_worker_arrives(&mut exec, key);
        exec.steps(3);
        assert!(!task.is_finished());
    });
}

#[test]
fn a_phase_does_not_wait_for_a_frame_ring_task_that_is_no_part_of_it() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (roadblock, key) = roadblock();
        spawn_from_afar(&exec, async { roadblock.block() });
        key.await_arrival();
        let frames = Counter::new();
        exec.spawn(count_frames(frames.clone()));
        exec.steps(3);
        assert_eq!(frames.get(), 3);
    });
}

#[test]
fn a_phase_waits_for_a_waiter_that_is_running_when_it_begins() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let mut exec = executor(workers);
        let (roadblock, key) = roadblock();
        let steps = Counter::new();
        let stepped = steps.clone();
        spawn_from_afar(&exec, async move {
            let mut frame = pin!(next_frame());
            assert!(poll!(&mut frame).is_pending());
            roadblock.block();
            frame.await;
            thread::sleep(ms(2));
            stepped.bump();
        });
        key.await_arrival();
        exec.spawn_local(next_frame().map(|_| drop(key)));
        let at_late = count_at_late(&exec, &steps);
        exec.step();
        assert_eq!(outcome(at_late).unwrap(), 1);
    });
}

#[test]
fn a_phase_steps_a_waiter_that_is_already_queued_when_it_begins() {
    at_worker_counts(&[0, 1], |workers| {
        let mut exec = executor(workers);
        let (steps, wakers) = (Counter::new(), Log::new());
        let (stepped, shared) = (steps.clone(), wakers.clone());
        exec.spawn(async move {
            shared.push(own_waker().await);
            loop {
                next_frame().await;
                stepped.bump();
            }
        });
        exec.step();

        // With the only worker held, the woken waiter stays in its queue.
        let (roadblock, key) = roadblock();
        if workers == 1 {
            spawn_from_afar(&exec, async { roadblock.block() });
            key.await_arrival();
        }
        wakers.take().remove(0).wake();
        let at_late = count_at_late(&exec, &steps);
        exec.step();
        assert_eq!(outcome(at_late).unwrap(), 2);
    });
}

#[test]
fn a_waiter_that_keeps_yielding_beside_its_wait_still_steps_in_every_frame() {
    for_send_and_local(|rig| {
        let frames = Counter::new();
        for _ in 0..4 {
            rig.spawn(race(count_frames(frames.clone()), count_yields(Counter::new())));
        }
        for frame in 1..=30 {
            let at_late = count_at_late(rig, &frames);
            rig.step();
            assert_eq!(outcome(at_late).unwrap(), 4 * frame);
        }
    });
}

#[test]
fn waiters_step_once_a_frame_under_a_storm_of_foreign_wakes() {
    for_send_and_local(|rig| {
        let (frames, wakers) = (Counter::new(), Log::new());
        for _ in 0..8 {
            let (frames, wakers) = (frames.clone(), wakers.clone());
            rig.spawn(async move {
                wakers.push(own_waker().await);
                count_frames(frames).await;
            });
        }
        rig.step();
        let (wakers, (calm, mut calmed)) = (wakers.take(), oneshot::channel::<()>());
        let storm = thread::spawn(move || {
            while calmed.try_recv().is_ok() {
                wakers.iter().for_each(|waker| waker.wake_by_ref());
            }
        });
        for frame in 2..=100 {
            let at_late = count_at_late(rig, &frames);
            rig.step();
            assert_eq!(outcome(at_late).unwrap(), 8 * frame);
        }
        drop(calm);
        storm.join().unwrap();
    });
}

#[test]
fn an_endless_chain_of_spawns_is_cut_and_reported_and_goes_on_later() {
    at_each_worker_count(|workers| {
        let mut exec = with_short_chains(workers);
        let links = Counter::new();
        let chain = spawn_forever(links.clone());
        exec.spawn(next_phase(Phase::Late).then(|_| chain));
        assert!(was_cut(&exec.step(), Stage::Phase(Phase::Late)));
        let at_cut = links.get();
        exec.step_until(|| links.get() > at_cut + 100);
    });
}

#[test]
fn an_endless_chain_is_cut_while_catching_up_too() {
    watchdog(|| {
        let mut exec = with_short_chains(0);
        exec.spawn(spawn_forever(Counter::new()));
        assert!(was_cut(&exec.step(), Stage::CatchUp));
    });
}

#[test]
fn no_waiter_loses_its_step_to_the_cut_of_an_endless_chain_of_wakes() {
    at_each_worker_count(|workers| {
        let mut exec = with_short_chains(workers);
        let ((ping, pings), (pong, pongs)) = (mpsc::unbounded(), mpsc::unbounded());
        let serve = ping.clone();
        let critical = || exec.new_task().priority(Priority::Critical);
        critical().spawn_local(pings.map(Ok).forward(pong));
        critical().spawn_local(pongs.map(Ok).forward(ping));
        critical().spawn_local(next_frame().map(move |_| serve.unbounded_send(())));
        let frames = Counter::new();
        for _ in 0..200 {
            exec.spawn(count_frames(frames.clone()));
            exec.spawn_local(count_frames(frames.clone()));
        }
        let at_late = count_at_late(&exec, &frames);
        assert!(was_cut(&exec.step(), Stage::Phase(Phase::Update)));
        assert_eq!(outcome(at_late).unwrap(), 400);
        exec.steps(2);
        assert_eq!(frames.get(), 1200);
    });
}

#[test]
fn waiters_do_not_count_towards_the_chain_limit() {
    at_each_worker_count(|workers| {
        let mut exec = with_short_chains(workers);
        for _ in 0..500 {
            exec.spawn(count_frames(Counter::new()));
        }
        let report = exec.step();
        assert!(
            !was_cut(&report, Stage::CatchUp) && !was_cut(&report, Stage::Phase(Phase::Update))
        );
    });
}

#[test]
fn a_task_that_wakes_itself_forever_does_not_hold_a_tick() {
    for_send_and_local(|rig| {
        let restless = poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        });
        rig.spawn(next_frame().then(|_| restless));
        let frames = Counter::new();
        rig.spawn(count_frames(frames.clone()));
        rig.steps(3);
        assert_eq!(frames.get(), 3);
    });
}

#[test]
fn a_slow_step_is_not_interrupted_but_delays_the_frame_and_is_reported() {
    at_each_worker_count(|workers| {
        let mut exec =
            Executor::<()>::builder().workers(workers).frame_rate(500.0).build().unwrap();
        let task = exec.spawn(next_phase(Phase::Late).map(|_| thread::sleep(ms(20))));
        let report = exec.step();
        assert!(task.is_finished());
        assert!(report.phase_time >= ms(20));
        let mut overruns = report.overruns.iter();
        assert!(
            overruns.any(|slow| matches!(slow, Overrun::SlowFrame { took, .. } if took >= ms(20)))
        );
    });
}

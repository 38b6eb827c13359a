//! Each future of the API is begun on the other executor and awaited at home.

use std::future::pending;
use std::sync::Arc;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::channel::oneshot;
use futures::future::{BoxFuture, Shared, join_all};
use futures::{FutureExt, StreamExt, poll};

use crate::pair::{Kind, Pair, Side, on_each_pair, side};

/// Ends in a step of the other executor, once a task at home waits.
type Cue = Shared<oneshot::Receiver<()>>;

#[derive(Clone, Copy, Debug)]
enum Handover {
    Moved,
    /// A task of each executor awaits it.
    Shared,
    /// Its first poll was in no task, under `Handle::enter`.
    Entered,
}

fn hand_over(pair: &Pair, how: Handover, future: BoxFuture<'static, ()>) -> BoxFuture<'static, ()> {
    match how {
        Handover::Moved => pair.away.begin(future),
        Handover::Shared => {
            let shared = future.shared();
            pair.away.handle.spawn(pair.away.begin(shared.clone()));
            shared.boxed()
        }
        Handover::Entered => {
            let (_entered, mut future) = (pair.away.handle.enter(), future);
            assert!((&mut future).now_or_never().is_none());
            future
        }
    }
}

fn assert_resumes_at_home<F: Future<Output = ()> + Send + 'static>(make: fn(Cue) -> F) {
    assert_resumes_after(&[Handover::Moved, Handover::Shared, Handover::Entered], make);
}

/// The future of `make` is first polled on the other executor, so what it creates belongs there.
fn assert_resumes_after<F>(handovers: &'static [Handover], make: fn(Cue) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    on_each_pair(Kind::ALL, move |pair| {
        for &how in handovers {
            in_case(how, || {
                let (give_cue, cue) = oneshot::channel();
                let begun = hand_over(pair, how, make(cue.shared()).boxed());
                let task = pair.await_at_home(async {
                    begun.await;
                    // A task that had been carried off would go on there.
                    wait_frames(2).await;
                });
                pair.away.handle.spawn(next_frame().map(|_| give_cue.send(())));
                pair.finish(task);
            });
        }
    });
}

/// Calls `action` in a task of the current executor.
fn on_cue(cue: Cue, action: impl FnOnce() + Send + 'static) {
    spawn(cue.map(|_| action()));
}

async fn end_away(cue: Cue) {
    cue.await.unwrap();
    next_frame().await;
    assert_eq!(side(), Some(Side::Away));
}

fn assert_phase_waits_resume_after(handovers: &'static [Handover]) {
    assert_resumes_after(handovers, |_| next_frame().map(drop));
    assert_resumes_after(handovers, |_| wait_frames(3));
    // Above 30 futures, `join_all` polls them with wakers of its own.
    assert_resumes_after(handovers, |_| {
        join_all((0..32).map(|_| next_phase(Phase::Late))).map(drop)
    });
    assert_resumes_after(handovers, |_| async {
        let mut last = 0.0;
        tween(3 * DT, |share| last = share).await;
        assert_eq!(last, 1.0);
    });
}

#[test]
fn phase_waits() {
    assert_phase_waits_resume_after(&[Handover::Moved, Handover::Entered]);
}

/// When executors tick by turns, each may find that the other has polled the wait last.
#[test]
fn phase_waits_that_both_executors_await_do_not_begin_anew_for_ever() {
    assert_phase_waits_resume_after(&[Handover::Shared]);
}

#[test]
fn game_timers() {
    assert_resumes_at_home(|_| wait(3 * DT));
    assert_resumes_at_home(|_| join_all((1..33).map(|millis| wait(ms(millis)))).map(drop));
    assert_resumes_at_home(|_| async { assert_eq!(every(DT).take(3).count().await, 3) });
}

#[test]
fn wall_timers() {
    assert_resumes_at_home(|cue| async {
        let mut sleep = time::sleep(HOUR);
        assert!(matches!(race(&mut sleep, cue).await, Either::Right(_)));
        sleep.reset(time::now() + ms(1));
        sleep.await;
    });
    assert_resumes_at_home(|cue| async { time::timeout(HOUR, cue).await.unwrap().unwrap() });
    assert_resumes_at_home(|cue| async {
        futures::join!(cue, time::interval(ms(1)).take(3).count()).0.unwrap();
    });
}

#[test]
fn a_yield() {
    assert_resumes_at_home(|cue| async { futures::join!(yield_now(), cue).1.unwrap() });
}

#[test]
fn join_handles() {
    assert_resumes_at_home(|cue| async { spawn(end_away(cue)).await.unwrap() });
    assert_resumes_at_home(|cue| async {
        new_task().supervise(1, move || end_away(cue.clone())).await.unwrap();
    });
    assert_resumes_at_home(|cue| async {
        spawn_blocking(|| futures::executor::block_on(cue)).await.unwrap().unwrap();
    });
    assert_resumes_at_home(|cue| async {
        let task = spawn(pending::<()>());
        let abort = task.abort_handle();
        on_cue(cue, move || abort.abort());
        assert!(task.await.unwrap_err().is_cancelled());
    });
}

#[test]
fn a_module_call() {
    assert_resumes_at_home(|cue| async {
        let module = Handle::current().module("away", || ()).unwrap();
        module.call(|()| futures::executor::block_on(cue)).await.unwrap().unwrap();
    });
}

#[test]
fn a_pipeline() {
    assert_resumes_at_home(|cue| async {
        let module = Handle::current().module("away", || ()).unwrap();
        let mut pipeline = Pipeline::new(&module, [0], move |(), draws| {
            futures::executor::block_on(cue.clone()).unwrap();
            *draws += 1;
        });
        for draws in 0..3 {
            let slot = pipeline.acquire().await.unwrap();
            assert_eq!(*slot, draws);
            slot.submit();
        }
        pipeline.flush().await.unwrap();
    });
}

#[test]
fn the_join_of_a_group() {
    assert_resumes_at_home(|cue| async {
        let group = Group::new();
        let task = group.spawn(end_away(cue));
        group.join().await;
        task.await.unwrap();
    });
}

#[test]
fn the_joins_of_queues() {
    assert_resumes_at_home(|cue| async {
        let queue = OrderedQueue::new();
        let items = [queue.spawn(end_away(cue.clone())), queue.spawn(end_away(cue))];
        queue.join().await;
        assert!(join_all(items).await.iter().all(Result::is_ok));
    });
    assert_resumes_at_home(|cue| async {
        let queue = UnorderedQueue::with_limit(1);
        let items = [queue.spawn(end_away(cue.clone())), queue.spawn(end_away(cue))];
        queue.join().await;
        assert!(join_all(items).await.iter().all(Result::is_ok));
    });
}

#[test]
fn the_run_of_a_graph() {
    assert_resumes_at_home(|cue| async {
        let (mut graph, second_cue) = (Graph::new(), cue.clone());
        let first = graph.add("first", move || end_away(cue.clone()));
        let second = graph.add("second", move || end_away(second_cue.clone()));
        graph.node(second).after_finish(first).delay(DT);
        graph.run().await.unwrap();
    });
}

#[test]
fn locks() {
    assert_resumes_at_home(|cue| async {
        let lock = Arc::new(sync::Mutex::new(()));
        let held = lock.clone().try_lock_owned().unwrap();
        on_cue(cue, || drop(held));
        drop(lock.lock().await);
    });
    assert_resumes_at_home(|cue| async {
        let lock = Arc::new(sync::RwLock::new(()));
        let held = lock.clone().try_write_owned().unwrap();
        on_cue(cue, || drop(held));
        futures::join!(async { drop(lock.read().await) }, async { drop(lock.write().await) });
    });
    assert_resumes_at_home(|cue| async {
        let semaphore = Arc::new(sync::Semaphore::new(0));
        let given = semaphore.clone();
        on_cue(cue, move || given.add_permits(2));
        drop(semaphore.acquire_many(2).await);
    });
}

#[test]
fn signals() {
    assert_resumes_at_home(|cue| async {
        let signal = Signal::new();
        let (next, feed) = (signal.next(), signal.subscribe());
        on_cue(cue, move || signal.emit(7));
        assert_eq!(futures::join!(next, feed.collect::<Vec<_>>()), (Some(7), vec![7]));
    });
}

#[test]
fn news_of_the_lifecycle() {
    on_each_pair(Kind::ALL, |pair| {
        pair.away.steps(1);
        let changes = pair.away.begin(async { Handle::current().lifecycle().next().await });
        let request = pair.away.begin(async { Handle::current().shutdown_requested().await });
        let (changes, request) = (pair.await_at_home(changes), pair.await_at_home(request));

        pair.away.handle.pause();
        assert_eq!(pair.finish_without_frames(changes), Some(LifecycleState::Paused));
        let paused = pair.await_at_home(pair.away.handle.paused());
        pair.finish(paused);

        pair.away.handle.request_shutdown();
        drop(pair.finish_without_frames(request));
        assert_ne!(pair.home.handle().state(), LifecycleState::Stopping);
    });
}

#[test]
fn a_future_may_be_dropped_at_home_before_it_ends() {
    on_each_pair(Kind::ALL, |pair| {
        let mut begun = pair.away.begin(async {
            let (group, lock) = (Group::new(), sync::Semaphore::new(0));
            let (frames, sleep) = (wait_frames(3), time::sleep(HOUR));
            let task = group.spawn(pending::<()>());
            drop(futures::join!(next_frame(), frames, wait(DT), sleep, task, lock.acquire()));
        });
        let task = pair.await_at_home(async move {
            assert!(poll!(&mut begun).is_pending());
            drop(begun);
            wait_frames(5).await;
        });
        pair.finish(task);
    });
}

use std::future::pending;

use framebeat::prelude::*;
use framebeat_tests::{Counter, Drops, Log, panic_message, planned_panic};

use crate::support::{Crowd, poll_once, tick, with_executor};

#[test]
fn exactly_as_many_start_as_the_limit_allows() {
    with_executor(|exec| {
        let queues = [
            (UnorderedQueue::new(), 10),
            (UnorderedQueue::with_limit(usize::MAX), 10),
            (UnorderedQueue::with_limit(3), 3),
        ];
        for (queue, expected) in queues {
            let started = Counter::new();
            for _ in 0..10 {
                let started = started.clone();
                queue.priority(Priority::High).spawn(async move {
                    started.bump();
                    pending::<()>().await;
                });
            }
            tick(exec);
            assert_eq!(started.get(), expected);
        }
    });
}

#[test]
fn the_limit_holds_and_nothing_is_lost_after_the_queue_is_dropped() {
    with_executor(|exec| {
        let (queue, crowd) = (UnorderedQueue::with_limit(2), Crowd::default());
        let handles = Vec::from_iter((0..500).map(|_| {
            let crowd = crowd.clone();
            queue.spawn(async move { crowd.pass().await })
        }));
        let joined = queue.join();
        drop(queue);
        exec.block_on(joined);
        assert!(crowd.peak() <= 2);
        assert!(handles.iter().all(JoinHandle::is_finished));
        exec.block_on(futures::future::try_join_all(handles)).unwrap();
    });
}

#[test]
fn a_slot_comes_back_however_its_task_ends() {
    with_executor(|exec| {
        let (queue, drops) = (UnorderedQueue::with_limit(1), Drops::new());
        let probe = drops.panicking_probe();
        let running = queue.spawn(async move {
            let _probe = probe;
            pending::<()>().await;
        });
        tick(exec);
        let waiting = queue.spawn(pending::<()>());
        let panicked = queue.spawn(async { planned_panic() });
        let last = queue.spawn(async move { drops.count() });
        tick(exec);
        waiting.abort();
        running.abort();
        exec.block_on(queue.join());
        assert!(exec.block_on(waiting).unwrap_err().is_cancelled());
        assert!(exec.block_on(panicked).unwrap_err().is_panic());
        assert_eq!(exec.block_on(last).unwrap(), 1);
    });
}

#[test]
fn a_paused_task_that_has_not_started_takes_no_slot() {
    with_executor(|exec| {
        let (queue, group, log) = (UnorderedQueue::with_limit(1), Group::new(), Log::new());
        let blocker = queue.spawn(pending::<()>());
        tick(exec);
        let (inner, first, second) = (queue.clone(), log.clone(), log.clone());
        group.spawn(async move { drop(inner.spawn(async move { first.push("paused") })) });
        tick(exec);
        group.pause();
        let active = queue.spawn(async move { second.push("active") });
        blocker.abort();
        exec.block_on(active).unwrap();
        group.resume();
        exec.block_on(queue.join());
        assert_eq!(log.events(), ["active", "paused"]);
    });
}

#[test]
fn each_join_waits_for_all_that_came_before_it_and_nothing_else() {
    with_executor(|exec| {
        let queue = UnorderedQueue::new();
        let [(first, after_first), (second, mut after_second), (_third, mut after_third)] =
            [(); 3].map(|()| (queue.spawn(pending::<()>()), Box::pin(queue.join())));
        second.abort();
        exec.block_on(second).unwrap_err();
        assert!(poll_once(&mut after_second).is_pending());
        first.abort();
        exec.block_on(after_first);
        exec.block_on(after_second);
        assert!(poll_once(&mut after_third).is_pending());
    });
}

#[test]
fn both_queues_can_be_filled_and_joined_inside_every_frame() {
    with_executor(|exec| {
        let (done, seen) = (Counter::new(), Log::new());
        let log = seen.clone();
        spawn_local(async move {
            let ordered = OrderedQueue::new();
            let (free, limited) = (UnorderedQueue::new(), UnorderedQueue::with_limit(2));
            let work = || {
                let done = done.clone();
                async move { done.bump() }
            };
            loop {
                next_frame().await;
                for _ in 0..20 {
                    ordered.spawn(work());
                    free.spawn(work());
                    limited.spawn(work());
                }
                futures::join!(ordered.join(), free.join(), limited.join());
                log.push(done.get());
            }
        });
        for frame in 1..=100 {
            tick(exec);
            assert_eq!(seen.take(), [frame * 60]);
        }
    });
}

#[test]
fn shutdown_ends_every_task_and_every_join() {
    with_executor(|exec| {
        let (queue, drops) = (UnorderedQueue::with_limit(1), Drops::new());
        for _ in 0..10_000 {
            let probe = drops.probe();
            queue.spawn(async move {
                let _probe = probe;
                pending::<()>().await;
            });
        }
        tick(exec);
        exec.shutdown(&mut (), Duration::from_secs(30));
        assert_eq!(drops.count(), 10_000);
        assert!(queue.spawn(async {}).is_finished());
        assert!(poll_once(&mut Box::pin(queue.join())).is_ready());
    });
}

#[test]
fn misuse_is_named() {
    assert!(panic_message(UnorderedQueue::new).contains("`UnorderedQueue::new` was used with no"));
    assert!(panic_message(|| UnorderedQueue::with_limit(0)).contains("limit must be at least 1"));
}

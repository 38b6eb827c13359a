use std::future::pending;

use framebeat::prelude::*;
use framebeat_tests::{Drops, Log, panic_message, planned_panic};
use futures::future::try_join_all;

use crate::support::{Crowd, poll_once, tick, with_executor};

fn note(log: &Log<u32>, number: u32) -> impl Future<Output = ()> + use<> {
    let log = log.clone();
    async move { log.push(number) }
}

#[test]
fn tasks_run_in_order_across_awaits_and_rings_after_the_queue_is_dropped() {
    with_executor(|exec| {
        let (queue, log) = (OrderedQueue::new(), Log::new());
        for number in 0..300 {
            let (first, second) = (note(&log, number * 2), note(&log, number * 2 + 1));
            let ring = [Priority::Low, Priority::Critical, Priority::Normal][number as usize % 3];
            queue.priority(ring).spawn(async {
                first.await;
                yield_now().await;
                second.await;
            });
        }
        let joined = queue.join();
        drop(queue);
        exec.block_on(joined);
        assert!(log.events().into_iter().eq(0..600));
    });
}

#[test]
fn tasks_from_several_spawners_never_overlap() {
    with_executor(|exec| {
        let (queue, crowd) = (OrderedQueue::new(), Crowd::default());
        let spawners = (0..200).map(|_| {
            let (queue, crowd) = (queue.clone(), crowd.clone());
            spawn(async move { queue.spawn(async move { crowd.pass().await }).await.unwrap() })
        });
        exec.block_on(try_join_all(spawners)).unwrap();
        assert_eq!(crowd.peak(), 1);
    });
}

#[test]
fn the_queue_goes_on_after_a_panic_or_an_abort() {
    with_executor(|exec| {
        let (queue, log) = (OrderedQueue::new(), Log::new());
        let panicked = queue.spawn(async { planned_panic() });
        let running = queue.spawn(pending::<()>());
        let waiting = queue.spawn(note(&log, 1));
        let last = queue.spawn(note(&log, 2));
        assert!(exec.block_on(panicked).unwrap_err().is_panic());
        waiting.abort();
        assert!(exec.block_on(waiting).unwrap_err().is_cancelled());
        tick(exec);
        assert!(!last.is_finished());
        running.abort();
        exec.block_on(last).unwrap();
        assert_eq!(log.events(), [2]);
    });
}

#[test]
fn a_paused_task_keeps_its_turn_until_its_group_is_dropped() {
    with_executor(|exec| {
        let (queue, log, group) = (OrderedQueue::new(), Log::new(), Group::new());
        queue.spawn(wait_frames(2));
        let (inner, item) = (queue.clone(), note(&log, 1));
        group.spawn(async move { drop(inner.spawn(item)) });
        tick(exec);
        group.pause();
        let last = queue.spawn(note(&log, 2));
        exec.advance(&mut (), Duration::from_secs(1));
        assert!(!last.is_finished());
        drop(group);
        exec.block_on(last).unwrap();
        assert_eq!(log.events(), [2]);
    });
}

#[test]
fn join_waits_only_for_what_came_before_it() {
    with_executor(|exec| {
        let queue = OrderedQueue::new();
        assert!(poll_once(&mut Box::pin(queue.join())).is_ready());
        let before = queue.spawn(yield_now());
        let joined = queue.join();
        queue.spawn(pending::<()>());
        exec.block_on(joined);
        assert!(before.is_finished());
    });
}

#[test]
fn shutdown_drops_a_long_line_unpolled() {
    with_executor(|exec| {
        let (queue, drops) = (OrderedQueue::new(), Drops::new());
        queue.spawn(pending::<()>());
        let handles = Vec::from_iter((0..10_000).map(|_| {
            let probe = drops.probe();
            queue.spawn(async move { drop(probe) })
        }));
        let mut joined = Box::pin(queue.join());
        exec.shutdown(&mut (), Duration::from_secs(30));
        assert_eq!(drops.count(), 10_000);
        assert!(poll_once(&mut joined).is_ready());
        for handle in handles.into_iter().chain([queue.spawn(async {})]) {
            assert!(futures::executor::block_on(handle).unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn a_queue_needs_an_executor() {
    assert!(panic_message(OrderedQueue::new).contains("`OrderedQueue::new` was used with no"));
}

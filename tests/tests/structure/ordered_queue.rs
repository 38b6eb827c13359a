use std::future::pending;

use framebeat::prelude::*;
use framebeat_tests::{
    Counter, Drive, Drops, Log, executor, hold, on_each_executor, panic_message, planned_panic,
};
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

/// Spawns from one place, so that the items share tasks.
fn spawn_alike<F>(queue: &OrderedQueue, items: impl IntoIterator<Item = F>) -> Vec<JoinHandle<()>>
where
    F: Future<Output = ()> + Send + 'static,
{
    items.into_iter().map(|item| queue.spawn(item)).collect()
}

#[test]
fn like_items_each_keep_their_own_panic_abort_and_destructor() {
    with_executor(|exec| {
        let (queue, log, drops) = (OrderedQueue::new(), Log::new(), Drops::new());
        let items = (0..1000).map(|number| {
            let probe = if number % 10 == 4 { drops.panicking_probe() } else { drops.probe() };
            let log = log.clone();
            std::future::poll_fn(move |_| {
                let _held = &probe;
                match number % 10 {
                    1 => planned_panic(),
                    2 => return std::task::Poll::Pending,
                    _ => log.push(number),
                }
                std::task::Poll::Ready(())
            })
        });
        let handles = spawn_alike(&queue, items);
        handles.iter().skip(3).step_by(10).for_each(JoinHandle::abort);
        for (number, handle) in handles.into_iter().enumerate() {
            if number % 10 == 2 {
                tick(exec);
                handle.abort_handle().abort();
            }
            let outcome = exec.block_on(handle).map_err(|error| error.is_panic());
            let expected = match number % 10 {
                1 | 4 => Err(true),
                2 | 3 => Err(false),
                _ => Ok(()),
            };
            assert_eq!(outcome, expected, "item {number}");
        }
        let ran = (0..1000).filter(|number| !matches!(number % 10, 1..=3));
        assert_eq!((log.events(), drops.count()), (Vec::from_iter(ran), 1000));
    });
}

#[test]
fn no_like_item_begins_after_one_has_paused_or_cancelled_their_group() {
    with_executor(|exec| {
        let (queue, log, group) = (OrderedQueue::new(), Log::new(), Group::new());
        let own = log.clone();
        let item = move |number| {
            let log = own.clone();
            async move {
                log.push(number);
                match (number, Group::current().unwrap()) {
                    (2, group) => group.pause(),
                    (5, group) => group.cancel(),
                    _ => {}
                }
            }
        };
        let spawner = group.spawn_local(async move { spawn_alike(&queue, (0..9).map(item)) });
        let mut handles = exec.block_on(spawner).unwrap();
        exec.block_on(handles.remove(2)).unwrap();
        tick(exec);
        let paused = exec.handle().dump_tasks().tasks.len();
        assert_eq!((log.events(), paused), (vec![0, 1, 2], 6));
        group.resume();
        assert!(exec.block_on(handles.pop().unwrap()).unwrap_err().is_cancelled());
        assert_eq!(log.events(), [0, 1, 2, 3, 4, 5]);
    });
}

#[test]
fn aborted_items_leave_their_group_though_it_is_paused_and_the_queue_is_held_up() {
    with_executor(|exec| {
        let (queue, drops, group) = (OrderedQueue::new(), Drops::new(), Group::new());
        queue.spawn(pending::<()>());
        let items = Vec::from_iter((0..300).map(|_| hold(drops.probe())));
        let handles =
            exec.block_on(group.spawn(async move { spawn_alike(&queue, items) })).unwrap();
        group.pause();
        handles.iter().for_each(JoinHandle::abort);
        exec.block_on(group.join());
        assert!(drops.count() == 300 && handles.iter().all(JoinHandle::is_finished));
    });
}

#[test]
fn a_phase_waits_for_all_the_items_that_a_step_adds() {
    on_each_executor(|exec| {
        let ran = Counter::new();
        let own = ran.clone();
        exec.spawn(async move {
            next_frame().await;
            let slow = |ran: Counter| async move {
                std::thread::sleep(Duration::from_micros(20));
                ran.bump();
            };
            spawn_alike(&OrderedQueue::new(), (0..600).map(|_| slow(own.clone())));
        });
        exec.step();
        assert_eq!(ran.get(), 600);
    });
}

#[test]
fn more_urgent_work_goes_between_two_like_items() {
    let (mut exec, log) = (executor(0), Log::new());
    let _entered = exec.handle().enter();
    let queue = OrderedQueue::new();
    let item = |number| {
        let (log, urgent) = (log.clone(), note(&log, number + 10));
        async move {
            log.push(number);
            new_task().priority(Priority::High).spawn(urgent);
        }
    };
    spawn_alike(&queue, (0..3).map(item));
    exec.block_on(queue.join());
    exec.step();
    assert_eq!(log.events(), [0, 10, 1, 11, 2, 12]);
}

//! Items of an ordered queue that share a task end as tasks of their own would.

use std::future::{pending, poll_fn};
use std::task::Poll;
use std::thread;

use framebeat::AbortHandle;
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;

use crate::cleanup::on_drop;

type Item = BoxFuture<'static, ()>;

/// Spawns the items from one place, in `group`.
fn spawn_in(
    exec: &mut Executor,
    group: &GroupHandle,
    queue: &OrderedQueue,
    items: Vec<Item>,
) -> Vec<JoinHandle<()>> {
    let queue = queue.clone();
    let spawn_all = async move { items.into_iter().map(|item| queue.spawn(item)).collect() };
    exec.block_on(group.spawn_local(spawn_all)).unwrap()
}

fn queue_of(exec: &Executor) -> OrderedQueue {
    let _entered = exec.handle().enter();
    OrderedQueue::new()
}

#[test]
fn the_queue_waits_for_an_aborted_item_whose_group_is_cancelled_too() {
    at_worker_counts(&[2, 8], |workers| {
        let mut exec = executor(workers);
        let (queue, group, (roadblock, key)) = (queue_of(&exec), exec.new_group(), roadblock());
        let slow = hold(on_drop(move || roadblock.block())).boxed();
        let handles = spawn_in(&mut exec, &group, &queue, vec![slow, pending().boxed()]);
        let next = queue.spawn(async {});
        handles[0].abort();
        key.await_arrival();
        group.cancel();
        eventually(|| handles[1].is_finished());
        // A tick would wait for the destructor. The free worker would have run `next` before this.
        let later = exec.new_task().priority(Priority::Low).spawn(async {});
        eventually(|| later.is_finished());
        assert!(!next.is_finished());
        drop(key);
        exec.block_on(next).unwrap();
        assert!(handles[0].is_finished());
    });
}

#[test]
fn a_paused_group_whose_other_items_were_aborted_does_not_hold_up_the_queue() {
    on_each_executor(|exec| {
        let (queue, group, go) = (queue_of(exec), exec.new_group(), Signal::<()>::new());
        let pauser = go.next().map(|_| Group::current().unwrap().pause()).boxed();
        let mut handles = spawn_in(exec, &group, &queue, vec![pauser, pending().boxed()]);
        handles[1].abort();
        exec.block_on(handles.remove(1)).unwrap_err();
        go.emit(());
        exec.block_on(queue.join());
        assert!(group.is_paused() && handles[0].is_finished());
    });
}

#[test]
fn a_phase_waits_for_items_that_each_wake_themselves() {
    on_each_executor(|exec| {
        let (queue, ran) = (queue_of(exec), Counter::new());
        let own = ran.clone();
        exec.spawn(async move {
            next_frame().await;
            for _ in 0..50 {
                let (ran, mut has_woken) = (own.clone(), false);
                queue.spawn(poll_fn(move |cx| {
                    if std::mem::replace(&mut has_woken, true) {
                        ran.bump();
                        return Poll::Ready(());
                    }
                    cx.waker().wake_by_ref();
                    Poll::Pending
                }));
            }
        });
        exec.step();
        assert_eq!(ran.get(), 50);
    });
}

#[test]
fn a_shutdown_waits_for_a_thread_that_gets_on_with_their_destructors() {
    at_worker_counts(&[2], |workers| {
        let (mut exec, dropped) = (executor(workers), Counter::new());
        let (queue, group) = (queue_of(&exec), exec.new_group());
        let (roadblock, key) = roadblock();
        let mut items = vec![hold(on_drop(move || roadblock.block())).boxed()];
        items.extend((0..200).map(|_| {
            let dropped = dropped.clone();
            hold(on_drop(move || (thread::sleep(ms(5)), dropped.bump()).1)).boxed()
        }));
        spawn_in(&mut exec, &group, &queue, items);
        // So it is a worker that drops them.
        drop(group);
        key.await_arrival();
        drop(key);
        let report = exec.shutdown(&mut (), Duration::ZERO);
        assert_eq!((report.stuck.len(), dropped.get()), (0, 200));
    });
}

#[test]
fn a_checkpoint_in_an_item_yields_to_its_abort_and_the_next_item_does_not() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::builder().workers(workers).slice(HOUR).build().unwrap();
        let (queue, group, polls) = (queue_of(&exec), exec.new_group(), Counter::new());
        let (send_handle, own_handle) = oneshot::channel::<AbortHandle>();
        let aborted = async {
            own_handle.await.unwrap().abort();
            checkpoint().await;
            unreachable!("it has been aborted");
        };
        let next = count_polls(polls.clone(), checkpoint());
        // Both are added while this one has the turn, so they share a task.
        let first = queue.spawn(pending::<()>());
        let mut handles = spawn_in(&mut exec, &group, &queue, vec![aborted.boxed(), next.boxed()]);
        send_handle.send(handles[0].abort_handle()).unwrap();
        first.abort();
        assert!(exec.finish(handles.remove(0)).unwrap_err().is_cancelled());
        exec.finish(handles.remove(0)).unwrap();
        assert_eq!(polls.get(), 1);
    });
}

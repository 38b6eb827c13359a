//! A paused or cancelled waiter never blocks a free lock.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use framebeat::prelude::*;
use framebeat::sync::{Mutex, RwLock, Semaphore};
use framebeat_tests::Counter;
use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::FuturesUnordered;

use crate::support::{poll_once, tick, with_executor};

type Names = Arc<Mutex<Vec<&'static str>>>;

fn sign(names: &Names, name: &'static str) -> impl Future<Output = ()> + use<> {
    let names = names.clone();
    async move { names.lock().await.push(name) }
}

#[test]
fn paused_waiters_are_passed_and_have_their_places_back_on_resume() {
    with_executor(|exec| {
        let (names, group) = (Names::default(), Group::new());
        let guard = names.try_lock().unwrap();
        group.spawn_local(sign(&names, "paused"));
        tick(exec);
        let active = spawn(sign(&names, "active"));
        tick(exec);
        group.pause();
        drop(guard);
        exec.block_on(active).unwrap();

        let guard = names.try_lock().expect("only a paused task waits");
        let newcomer = spawn(sign(&names, "newcomer"));
        tick(exec);
        group.resume();
        tick(exec);
        drop(guard);
        exec.block_on(newcomer).unwrap();
        exec.block_on(group.join());
        assert_eq!(*names.try_lock().unwrap(), ["active", "paused", "newcomer"]);
    });
}

#[test]
fn a_waiter_that_is_paused_just_after_its_wake_passes_the_turn_on() {
    for is_nested in [false, true] {
        with_executor(move |exec| {
            let (names, group) = (Names::default(), Group::new());
            let guard = names.try_lock().unwrap();
            // It is local, so it cannot be polled between the unlock and the pause.
            let signing = sign(&names, "paused");
            let paused = match is_nested {
                true => group.spawn_local(FuturesUnordered::from_iter([signing]).collect()),
                false => group.spawn_local(signing),
            };
            tick(exec);
            let active = spawn(sign(&names, "active"));
            tick(exec);
            drop(guard);
            group.pause();
            exec.block_on(active).unwrap();
            group.resume();
            exec.block_on(paused).unwrap();
            assert_eq!(*names.try_lock().unwrap(), ["active", "paused"]);
        });
    }
}

#[test]
fn try_lock_passes_a_woken_waiter_as_soon_as_the_executor_is_paused() {
    with_executor(|exec| {
        let names = Names::default();
        let guard = names.try_lock().unwrap();
        let waiter = spawn_local(sign(&names, "waiter"));
        tick(exec);
        drop(guard);
        assert!(names.try_lock().is_none());
        exec.handle().pause();
        names.try_lock().unwrap().push("host");
        exec.block_on(new_task().while_paused().spawn(sign(&names, "menu"))).unwrap();
        exec.handle().resume();
        exec.block_on(waiter).unwrap();
        assert_eq!(*names.try_lock().unwrap(), ["host", "menu", "waiter"]);
    });
}

#[test]
fn a_paused_holder_keeps_the_lock() {
    with_executor(|exec| {
        let (names, group) = (Names::default(), Group::new());
        let guard = names.clone().try_lock_owned().unwrap();
        group.spawn(async move {
            wait_frames(2).await;
            drop(guard);
        });
        tick(exec);
        group.pause();
        let waiter = spawn(sign(&names, "waiter"));
        exec.advance(&mut (), Duration::from_secs(1));
        assert!(!waiter.is_finished());
        drop(group);
        exec.block_on(waiter).unwrap();
    });
}

/// A lock that is being read, and a group in which a writer waits for it.
fn blocked_writer(exec: &mut Executor<()>) -> (Arc<RwLock<u32>>, impl Sized + use<>, Group) {
    let (lock, group) = (Arc::new(RwLock::new(0)), Group::new());
    let (reading, shared) = (lock.clone().try_read_owned().unwrap(), lock.clone());
    group.spawn(async move { *shared.write().await += 1 });
    tick(exec);
    assert!(lock.try_read().is_none());
    (lock, reading, group)
}

#[test]
fn a_paused_writer_keeps_no_new_reader_out() {
    with_executor(|exec| {
        let (lock, reading, group) = blocked_writer(exec);
        group.pause();
        assert!(poll_once(&mut Box::pin(lock.read())).is_ready());
        drop(reading);
        assert_eq!(*lock.try_read().unwrap(), 0);
        group.resume();
        exec.block_on(group.join());
        assert_eq!(*lock.try_read().unwrap(), 1);
    });
}

#[test]
fn pausing_a_writer_lets_in_the_readers_behind_it() {
    for whole_executor in [false, true] {
        with_executor(move |exec| {
            let (lock, _reading, group) = blocked_writer(exec);
            let reader = new_task().while_paused().spawn(async move { *lock.read().await });
            tick(exec);
            assert!(!reader.is_finished());
            if whole_executor {
                exec.handle().pause()
            } else {
                group.pause()
            }
            assert_eq!(exec.block_on(reader).unwrap(), 0);
        });
    }
}

#[test]
fn pauses_at_random_moments_strand_no_waiter() {
    with_executor(|exec| {
        let (semaphore, turns) = (Arc::new(Semaphore::new(2)), Counter::new());
        let groups = [(); 4].map(|()| Group::new());
        let contend = |count, rounds| {
            let (semaphore, turns) = (semaphore.clone(), turns.clone());
            async move {
                for _ in 0..rounds {
                    // With no await while it is held, a pause can only find the task waiting.
                    let permit = semaphore.acquire_many(count).await;
                    turns.bump();
                    drop(permit);
                    yield_now().await;
                }
            }
        };
        let tasks = Vec::from_iter((0..12).map(|n| groups[n % 4].spawn(contend(1 + n % 2, 200))));
        let mut random = fastrand::Rng::with_seed(7);
        exec.block_on(async {
            for _ in 0..200 {
                let all = semaphore.acquire_many(2).await;
                yield_now().await;
                drop(all);
                let group = &groups[random.usize(..4)];
                if random.bool() {
                    group.pause()
                } else {
                    group.resume()
                }
                contend(2, 1).await;
            }
            groups.iter().for_each(|group| group.resume());
            try_join_all(tasks).await.unwrap();
        });
        assert_eq!((turns.get(), semaphore.available_permits()), (13 * 200, 2));
    });
}

/// With no workers and no tick, nothing sweeps the crowd.
#[test]
fn a_waiter_that_is_cancelled_in_a_crowd_is_passed_before_it_is_dropped() {
    for (ignores_pauses, is_unlocked_first) in [(false, false), (false, true), (true, true)] {
        let mut exec = framebeat_tests::executor(0);
        let _entered = exec.handle().enter();
        let (names, level, wakes) = (Names::default(), Group::new(), Arc::new(Wakes::default()));
        let entities = Vec::from_iter((0..5000).map(|_| level.child()));
        let (task, guard) = (entities[4999].new_task(), names.try_lock().unwrap());
        let task = if ignores_pauses { task.while_paused() } else { task };
        let cancelled = task.spawn_local(sign(&names, "cancelled"));
        tick(&mut exec);
        let (mut active, waker) = (Box::pin(sign(&names, "active")), Waker::from(wakes.clone()));
        let mut poll = || active.as_mut().poll(&mut Context::from_waker(&waker));
        assert!(poll().is_pending());

        let guard = (!is_unlocked_first).then_some(guard);
        level.cancel();
        drop(guard);
        assert_eq!((wakes.0.get(), poll().is_ready(), cancelled.is_finished()), (1, true, false));
    }
}

#[derive(Default)]
struct Wakes(Counter);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.bump();
    }
}

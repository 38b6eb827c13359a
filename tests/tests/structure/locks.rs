use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::thread;

use framebeat::prelude::*;
use framebeat::sync::{Mutex, RwLock, Semaphore};
use framebeat_tests::{Counter, Log, panic_message, planned_panic, watchdog};
use futures::executor::block_on;
use futures::future::try_join_all;

use crate::support::{Crowd, poll_once, poll_with, tick, waker, with_executor};

#[test]
fn a_mutex_excludes_tasks_and_plain_threads_across_awaits() {
    async fn add_hundred(total: Arc<Mutex<u32>>) {
        for _ in 0..100 {
            let mut total = total.lock().await;
            let before = *total;
            yield_now().await;
            *total = before + 1;
        }
    }

    with_executor(|exec| {
        let total = Arc::new(Mutex::new(0));
        let outside = add_hundred(total.clone());
        let outside = spawn_blocking(|| thread::spawn(|| block_on(outside)).join().unwrap());
        let tasks = (0..8).map(|_| spawn(add_hundred(total.clone())));
        exec.block_on(try_join_all(tasks.chain([outside]))).unwrap();
        assert_eq!(*total.try_lock().unwrap(), 900);
    });
}

#[test]
fn readers_never_see_half_a_write() {
    with_executor(|exec| {
        let pair = Arc::new(RwLock::new((0, 0)));
        let tasks = (0..400).map(|number| {
            let pair = pair.clone();
            spawn(async move {
                if number % 4 == 0 {
                    let mut pair = pair.write_owned().await;
                    pair.0 += 1;
                    yield_now().await;
                    pair.1 += 1;
                } else {
                    let pair = pair.read_owned().await;
                    let first = pair.0;
                    yield_now().await;
                    assert_eq!(first, pair.1);
                }
            })
        });
        exec.block_on(try_join_all(tasks)).unwrap();
        assert_eq!(*pair.try_read().unwrap(), (100, 100));
    });
}

#[test]
fn a_semaphore_admits_no_more_than_it_has() {
    with_executor(|exec| {
        let (semaphore, crowd) = (Arc::new(Semaphore::new(3)), Crowd::default());
        let tasks = (0..300).map(|_| {
            let (semaphore, crowd) = (semaphore.clone(), crowd.clone());
            spawn(async move {
                let _permit = semaphore.acquire_owned().await;
                crowd.pass().await;
            })
        });
        exec.block_on(try_join_all(tasks)).unwrap();
        assert!(crowd.peak() <= 3);
        assert_eq!(semaphore.available_permits(), 3);
    });
}

#[test]
fn ten_thousand_waiters_are_woken_once_each_and_in_order() {
    let (mutex, woken) = (Mutex::new(()), Log::new());
    let mut guard = mutex.try_lock().unwrap();
    let waiters = Vec::from_iter((0..10_000).map(|number| {
        let (mut waiter, woken) = (Box::pin(mutex.lock()), woken.clone());
        assert!(poll_with(&mut waiter, &waker(move || woken.push(number))).is_pending());
        waiter
    }));
    for (number, mut waiter) in waiters.into_iter().enumerate() {
        drop(guard);
        assert_eq!(woken.take(), [number]);
        let Poll::Ready(next) = poll_once(&mut waiter) else { panic!("{number} was refused") };
        guard = next;
    }
}

#[test]
fn ten_thousand_tasks_pass_a_lock_along_inside_one_frame() {
    with_executor(|exec| {
        let total = Arc::new(Mutex::new(0));
        let guard = total.clone().try_lock_owned().unwrap();
        for _ in 0..10_000 {
            let total = total.clone();
            spawn(async move { *total.lock().await += 1 });
        }
        spawn(async move {
            next_frame().await;
            drop(guard);
        });
        tick(exec);
        assert_eq!(*total.try_lock().unwrap(), 10_000);
    });
}

#[test]
fn a_woken_waiter_that_is_dropped_passes_its_turn_on() {
    let (mutex, wakes) = (Mutex::new(()), Counter::new());
    let guard = mutex.try_lock().unwrap();
    let (mut first, mut second) = (Box::pin(mutex.lock()), Box::pin(mutex.lock()));
    let counted = wakes.clone();
    assert!(poll_once(&mut first).is_pending());
    assert!(poll_with(&mut second, &waker(move || counted.bump())).is_pending());
    drop(guard);
    assert_eq!(wakes.get(), 0);
    drop(first);
    assert_eq!(wakes.get(), 1);
    assert!(poll_once(&mut second).is_ready());
}

#[test]
fn newcomers_do_not_overtake_a_writer() {
    let lock = RwLock::new(());
    let reader = lock.try_read().unwrap();
    let (mut writer, mut late_reader) = (Box::pin(lock.write()), Box::pin(lock.read()));
    assert!(poll_once(&mut writer).is_pending());
    assert!(poll_once(&mut late_reader).is_pending());
    drop(reader);
    assert!(lock.try_read().is_none() && lock.try_write().is_none());
    assert!(poll_once(&mut late_reader).is_pending());
    assert!(poll_once(&mut writer).is_ready());
    assert!(poll_once(&mut late_reader).is_ready());
}

#[test]
fn a_waker_may_use_the_lock_and_may_panic() {
    watchdog(|| {
        let (semaphore, refusals) = (Arc::new(Semaphore::new(0)), Log::new());
        let (inner, log) = (semaphore.clone(), refusals.clone());
        let meddler = waker(move || {
            log.push(inner.try_acquire().is_none());
            planned_panic()
        });
        let mut waiter = Box::pin(semaphore.acquire());
        assert!(poll_with(&mut waiter, &meddler).is_pending());
        semaphore.add_permits(1);
        assert_eq!(refusals.events(), [true]);
        assert!(poll_once(&mut waiter).is_ready());
    });
}

#[test]
fn a_holder_that_panics_or_is_aborted_unlocks() {
    with_executor(|exec| {
        let mutex = Arc::new(Mutex::new(()));
        let holder = |ending: bool| {
            let mutex = mutex.clone();
            spawn(async move {
                let _guard = mutex.lock().await;
                if ending { planned_panic() } else { std::future::pending::<()>().await }
            })
        };
        let stuck = holder(false);
        tick(exec);
        let doomed = holder(true);
        stuck.abort();
        assert!(exec.block_on(doomed).unwrap_err().is_panic());
        assert!(mutex.try_lock().is_some());
    });
}

#[test]
fn counts_of_permits_are_bounded() {
    const MAX: usize = Semaphore::MAX_PERMITS;
    let full = Arc::new(Semaphore::new(MAX));
    let all = full.clone().try_acquire_many_owned(MAX).unwrap();
    assert!(full.try_acquire_many(0).is_some() && full.try_acquire_many(usize::MAX).is_none());
    for message in [
        panic_message(|| Semaphore::new(MAX + 1)),
        panic_message(|| full.add_permits(1)),
        panic_message(|| block_on(full.acquire_many(MAX + 1))),
    ] {
        assert!(message.contains("MAX_PERMITS"), "{message}");
    }
    all.forget();
    full.add_permits(2);
    assert_eq!(full.available_permits(), 2);
}

#[test]
fn random_use_of_a_semaphore_matches_a_model() {
    const PERMITS: usize = 5;
    for seed in 0..200 {
        let (mut random, semaphore) = (fastrand::Rng::with_seed(seed), Semaphore::new(PERMITS));
        let (mut line, mut held, mut free) = (VecDeque::new(), Vec::new(), PERMITS);
        for _ in 0..200 {
            let to_poll = match random.u8(..5) {
                0 | 1 if line.len() < 6 => {
                    let count = random.usize(1..=3);
                    line.push_back((
                        count,
                        Box::pin(semaphore.acquire_many(count)),
                        Counter::new(),
                    ));
                    Some(line.len() - 1)
                }
                2 if !held.is_empty() => {
                    let (count, _permit) = held.swap_remove(random.usize(..held.len()));
                    free += count;
                    None
                }
                3 if !line.is_empty() => line.remove(random.usize(..line.len())).and(None),
                _ => random.choice(0..line.len()),
            };
            if let Some(place) = to_poll {
                let demand: usize = line.iter().map(|(count, ..)| count).sum();
                let (count, waiter, wakes) = &mut line[place];
                let may_go = free >= if place == 0 { *count } else { demand };
                *wakes = Counter::new();
                let wakes = wakes.clone();
                let polled = poll_with(waiter, &waker(move || wakes.bump()));
                assert_eq!(polled.is_ready(), may_go, "seed {seed}");
                if let Poll::Ready(permit) = polled {
                    free -= *count;
                    held.push((*count, permit));
                    line.remove(place);
                }
            }
            assert_eq!(semaphore.available_permits(), free, "seed {seed}");
            for (place, (count, _, wakes)) in line.iter().enumerate() {
                assert_eq!(wakes.get(), usize::from(place == 0 && *count <= free), "seed {seed}");
            }
        }
    }
}

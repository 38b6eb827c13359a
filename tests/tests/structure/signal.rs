use std::sync::Arc;
use std::task::Poll;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::{Counter, Log, PLANNED, panic_message, planned_panic, watchdog};
use futures::StreamExt;
use futures::executor::{block_on, block_on_stream};

use crate::support::{poll_once, poll_with, tick, waker, with_executor};

#[test]
fn next_gets_the_first_event_after_the_call_with_no_executor() {
    let signal = Signal::new();
    signal.emit(1);
    let mut next = signal.next();
    signal.emit(2);
    signal.emit(3);
    assert_eq!(poll_once(&mut next), Poll::Ready(Some(2)));
}

#[test]
fn listeners_end_only_when_the_last_clone_is_dropped() {
    let (signal, wakes) = (Signal::new(), Counter::new());
    let (clone, events) = (signal.clone(), signal.subscribe());
    signal.emit(1);
    let (mut next, counted) = (signal.next(), wakes.clone());
    drop(signal);
    assert!(poll_with(&mut next, &waker(move || counted.bump())).is_pending());
    drop(clone);
    assert_eq!((wakes.get(), poll_once(&mut next)), (1, Poll::Ready(None)));
    assert_eq!(Vec::from_iter(block_on_stream(events)), [1]);
}

#[test]
fn a_slow_reader_keeps_the_newest_and_is_told_how_many_it_missed() {
    let signal = Signal::new();
    let readers = [
        (signal.subscribe(), 1024),
        (signal.subscribe_with_capacity(1), 1),
        (signal.subscribe_with_capacity(3), 3),
        (signal.subscribe_with_capacity(usize::MAX), 2000),
    ];
    (0..2000).for_each(|event| signal.emit(event));
    for (mut reader, kept) in readers {
        assert_eq!(reader.missed(), 2000 - kept);
        assert!(std::iter::from_fn(|| reader.try_recv()).eq(2000 - kept..2000));
    }
    assert!(panic_message(|| signal.subscribe_with_capacity(0)).contains("at least 1"));
}

#[test]
fn dropped_listeners_leave_nothing_behind() {
    let (signal, token) = (Signal::new(), Arc::new(()));
    let unread = signal.subscribe();
    signal.emit(token.clone());
    let (mut waiting, held) = (signal.next(), token.clone());
    assert!(poll_with(&mut waiting, &waker(move || _ = &held)).is_pending());
    assert_eq!((signal.listener_count(), Arc::strong_count(&token)), (2, 3));
    drop((unread, waiting));
    assert_eq!((signal.listener_count(), Arc::strong_count(&token)), (0, 1));
}

#[test]
fn only_the_latest_waker_is_woken() {
    let (signal, log) = (Signal::new(), Log::new());
    let mut next = signal.next();
    for name in ["old", "new"] {
        let log = log.clone();
        assert!(poll_with(&mut next, &waker(move || log.push(name))).is_pending());
    }
    signal.emit(());
    assert_eq!(log.events(), ["new"]);
}

#[test]
fn a_waker_that_panics_or_emits_costs_no_other_its_wake() {
    watchdog(|| {
        let (signal, wakes) = (Signal::new(), Counter::new());
        let (again, counted) = (signal.clone(), wakes.clone());
        let wakers = [
            waker(|| planned_panic()),
            waker(move || again.emit(2)),
            waker(move || counted.bump()),
        ];
        let mut listeners = wakers.map(|waker| {
            let mut next = signal.next();
            assert!(poll_with(&mut next, &waker).is_pending());
            next
        });
        signal.emit(1);
        assert_eq!(wakes.get(), 1);
        assert_eq!(listeners.each_mut().map(poll_once), [Poll::Ready(Some(1)); 3]);
    });
}

#[test]
fn an_events_clone_and_drop_may_use_the_signal() {
    struct Meddler(Signal<Meddler>);

    impl Clone for Meddler {
        fn clone(&self) -> Self {
            drop(self.0.next());
            Self(self.0.clone())
        }
    }

    impl Drop for Meddler {
        fn drop(&mut self) {
            drop(self.0.subscribe());
        }
    }

    watchdog(|| {
        let signal = Signal::new();
        let (reader, next) = (signal.subscribe_with_capacity(1), signal.next());
        (0..3).for_each(|_| signal.emit(Meddler(signal.clone())));
        assert_eq!(reader.missed(), 2);
        drop((reader, next));
        assert_eq!(signal.listener_count(), 0);
    });
}

#[test]
fn an_event_that_cannot_be_cloned_reaches_nobody_and_breaks_nothing() {
    #[derive(Debug, PartialEq)]
    struct Fragile(bool);

    impl Clone for Fragile {
        fn clone(&self) -> Self {
            if self.0 { planned_panic() } else { Self(false) }
        }
    }

    let signal = Signal::new();
    let listeners = [signal.next(), signal.next()];
    assert_eq!(panic_message(|| signal.emit(Fragile(true))), PLANNED);
    signal.emit(Fragile(false));
    assert_eq!(listeners.map(block_on), [Some(Fragile(false)), Some(Fragile(false))]);
}

#[test]
fn twenty_thousand_local_waiters_wake_in_listening_order_within_the_frame() {
    with_executor(|exec| {
        let (signal, log) = (Signal::new(), Log::new());
        let listeners = Vec::from_iter((0..20_000).map(|_| signal.next()));
        // They are first polled in the opposite order.
        for (number, next) in listeners.into_iter().enumerate().rev() {
            let log = log.clone();
            spawn_local(async move {
                next.await.unwrap();
                log.push(number);
            });
        }
        spawn_local(async move {
            next_frame().await;
            signal.emit(());
        });
        tick(exec);
        assert!(log.events().into_iter().eq(0..20_000));
    });
}

#[test]
fn subscribers_see_the_events_of_several_threads_in_one_order() {
    with_executor(|exec| {
        let signal = Signal::new();
        let readers = [(); 3].map(|()| spawn(signal.subscribe().collect::<Vec<u32>>()));
        let emitters = [0, 1].map(|parity| {
            let signal = signal.clone();
            thread::spawn(move || (0..500).for_each(|half| signal.emit(half * 2 + parity)))
        });
        drop(signal);
        let [first, second, third] = readers.map(|reader| exec.block_on(reader).unwrap());
        emitters.into_iter().for_each(|emitter| emitter.join().unwrap());
        assert!(first == second && second == third);
        for parity in [0, 1] {
            assert!(first.iter().filter(|&n| n % 2 == parity).map(|n| n / 2).eq(0..500));
        }
    });
}

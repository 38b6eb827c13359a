//! A room runs every call that it accepts, and tells everybody of its end.
//!
//! The rooms are paused before their first poll, so that they set no timer.

use std::task::{Context, Waker};

use crate::Executor;
use crate::room::{CallError, Room};

use super::tools::{Latch, Tally, check, executor, finish, settled, thread};

fn paused_room(capacity: usize) -> (Executor, Room<()>) {
    settled(|| {
        let mut exec = executor(0);
        let _entered = exec.handle().enter();
        let room = Room::builder("model").max_waiting_calls(capacity).start((), |_, _| {}).unwrap();
        room.pause();
        exec.pump(&mut ());
        (exec, room)
    })
}

/// Polls `future` on this thread, which sleeps in between.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        let woken = Latch::default();
        let waker = Waker::from(std::sync::Arc::new(woken.clone()));
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            std::task::Poll::Ready(output) => return output,
            std::task::Poll::Pending => woken.block(),
        }
    }
}

#[test]
fn what_is_sent_as_the_room_goes_to_sleep_wakes_it() {
    check(3, || {
        let ((mut exec, room), ran) = (paused_room(8), Latch::default());
        room.try_send(|_| ()).unwrap();
        let (handle, latch) = (room.handle(), ran.clone());
        let sender = thread(move || handle.try_send(move |_| latch.open()).unwrap());
        exec.block_on(ran.opened());
        finish(exec, [sender]);
    });
}

#[test]
fn a_call_that_races_the_closing_runs_if_it_was_accepted() {
    check(2, || {
        let ((mut exec, room), ran, accepted) =
            (paused_room(8), Tally::default(), Tally::default());
        let (handle, count, note) = (room.handle(), ran.clone(), accepted.clone());
        let sender = thread(move || match handle.try_send(move |_| count.add()) {
            Ok(()) => note.add(),
            Err(error) => assert_eq!(error, CallError::Closed),
        });
        room.close();
        exec.block_on(room.closed());
        sender.join().unwrap();
        assert_eq!(ran.get(), accepted.get());
        finish(exec, []);
    });
}

#[test]
fn whoever_waits_for_the_end_hears_of_it_and_sees_the_last_call() {
    check(3, || {
        let ((mut exec, room), ran) = (paused_room(8), Tally::default());
        let (count, closed) = (ran.clone(), room.closed());
        room.try_send(move |_| count.add()).unwrap();
        room.close();
        let waiter = thread(move || {
            block_on(closed);
            assert_eq!(ran.get(), 1);
        });
        exec.pump(&mut ());
        waiter.join().unwrap();
        finish(exec, []);
    });
}

#[test]
fn a_caller_that_waits_for_a_place_learns_that_the_room_was_dropped() {
    check(2, || {
        let (mut exec, room) = paused_room(1);
        // Loom cannot see the count of an `Arc`, so the last handle must outlive the other thread.
        let (handle, _last) = (room.handle(), room.handle());
        room.try_send(|_| ()).unwrap();
        drop(room);
        let caller =
            thread(move || assert_eq!(block_on(handle.call(|_| ())), Err(CallError::Closed)));
        exec.pump(&mut ());
        caller.join().unwrap();
        finish(exec, []);
    });
}

//! Running a guest on a stack of its own, and doing its waiting for it.
//!
//! That stack moves between threads with its task, so code on it must not keep the address of a
//! thread-local across a suspension. None of the executor's futures is therefore polled there. The
//! guest's side leaves a request and suspends, and [`drive`], on the task's own stack, waits and
//! leaves a reply. A suspension with no request, which is also how wasmtime stops a guest that has
//! run for a while, is an offer to be preempted.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use framebeat::{Either, checkpoint, game_time, next_frame, race, time, wait};

use crate::stack;
use crate::timers::{Tick, Timers, nanos};

/// The most checkpoints that the executor lets pass without reading its clock.
const CHECKPOINTS_PER_LOOK: u128 = 32;

#[derive(Clone, Copy)]
pub(crate) enum Sleep {
    NextFrame,
    For(Duration),
}

pub(crate) enum Reply {
    /// With the frame's `dt` after [`Sleep::NextFrame`].
    Woke(Duration),
    /// The guest is to run this timer, and ask again to go on with the same sleep.
    Timer(Tick),
}

enum Letter {
    Request(Sleep),
    Reply(Reply),
}

/// The two sides take turns, so the lock is never contended.
#[derive(Default)]
pub(crate) struct Mailbox(Mutex<Option<Letter>>);

impl Mailbox {
    fn slot(&self) -> MutexGuard<'_, Option<Letter>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn request(&self, sleep: Sleep) -> Reply {
        *self.slot() = Some(Letter::Request(sleep));
        suspend().await;
        match self.slot().take() {
            Some(Letter::Reply(reply)) => reply,
            _ => unreachable!("`drive` replies before it resumes the guest"),
        }
    }
}

/// Returns to [`drive`] once.
pub(crate) fn suspend() -> impl Future<Output = ()> {
    let mut is_resumed = false;
    poll_fn(move |_| match std::mem::replace(&mut is_resumed, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
}

pub(crate) async fn drive<T>(
    guest: impl Future<Output = wasmtime::Result<T>>,
    mailbox: &Mailbox,
    timers: &Timers,
) -> wasmtime::Result<T> {
    let (mut guest, mut sleeping) = (pin!(guest), pin!(None));
    let mut ended_at = None;
    loop {
        let resumed_at = time::now();
        let state = {
            let _running = stack::enter_own()?;
            guest.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        };
        timers.start_delays();
        if let Poll::Ready(output) = state {
            return output;
        }
        let Some(Letter::Request(sleep)) = mailbox.slot().take() else {
            // Quick checkpoints share a look at the clock, which a guest could exploit by following
            // cheap calls with slow ones. So it passes one for each microsecond that it took.
            let took = time::now() - resumed_at;
            for _ in 0..took.as_micros().clamp(1, CHECKPOINTS_PER_LOOK) {
                checkpoint().await;
            }
            continue;
        };
        if sleeping.is_none() {
            sleeping.set(Some(futures::future::maybe_done(carry_out(sleep))));
        }
        let mut current = sleeping.as_mut().as_pin_mut().expect("it was just set");
        // A sleep starts at its first poll, which a timer that is due must not put off.
        let has_ended = futures::future::poll_immediate(current.as_mut()).await.is_some();
        let tick = if timers.len() == 0 {
            current.as_mut().await;
            None
        } else if has_ended {
            // Only the timers that were due by then go first, or slow ones would never let it end.
            timers.take_due(*ended_at.get_or_insert_with(|| nanos(game_time()))).ok()
        } else {
            match race(timers.next_due(), current.as_mut()).await {
                Either::Left(tick) => Some(tick),
                Either::Right(()) => None,
            }
        };
        let reply = match tick {
            Some(tick) => {
                checkpoint().await;
                Reply::Timer(tick)
            }
            None => {
                let dt = current.take_output().expect("the sleep has ended");
                sleeping.set(None);
                ended_at = None;
                Reply::Woke(dt)
            }
        };
        *mailbox.slot() = Some(Letter::Reply(reply));
    }
}

async fn carry_out(sleep: Sleep) -> Duration {
    match sleep {
        Sleep::NextFrame => next_frame().await.dt(),
        Sleep::For(duration) => {
            wait(duration).await;
            duration
        }
    }
}

//! One task starts many timers, then drops them all or awaits them all.
//!
//! tokio has no game clock, so both of framebeat's clocks are held to its wall timers.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::FutureExt;

use crate::harness::stats::{Summary, nanos_each, time_rounds};
use crate::harness::{Row, Target};
use crate::runtimes::*;

const TIMERS: usize = 100_000;
/// Timers to be cancelled are due after a minute or two.
const FAR: Span = Span { from: Duration::from_secs(60), width: Duration::from_secs(60) };
/// Timers to be fired are due once all have started, and so close together that none is waited for.
const NEAR: Span = Span { from: Duration::from_millis(50), width: Duration::from_millis(1) };

pub fn rows() -> Vec<Row> {
    let tokio_sleep = |deadline: Instant| tokio::time::sleep_until(deadline.into());
    let our_sleep = framebeat::time::sleep_until;
    vec![
        Row::new("timers/cancel")
            .metric("ns/timer", [Target::LEVEL_WITH_BEST])
            .subject(Framebeat::NAME, move |length| cancel_wall::<Framebeat, _>(length, our_sleep))
            .subject("framebeat-game", cancel_game)
            .peer(Tokio::NAME, move |length| cancel_wall::<Tokio, _>(length, tokio_sleep))
            .peer(TokioOneThread::NAME, move |length| {
                cancel_wall::<TokioOneThread, _>(length, tokio_sleep)
            }),
        Row::new("timers/fire")
            .metric("ns/timer", [Target::LEVEL_WITH_BEST])
            .subject(Framebeat::NAME, move |length| fire_wall::<Framebeat, _>(length, our_sleep))
            .subject("framebeat-game", fire_game)
            .peer(Tokio::NAME, move |length| fire_wall::<Tokio, _>(length, tokio_sleep))
            .peer(TokioOneThread::NAME, move |length| {
                fire_wall::<TokioOneThread, _>(length, tokio_sleep)
            }),
    ]
}

#[derive(Clone, Copy)]
struct Span {
    from: Duration,
    width: Duration,
}

/// Makes timers with delays scattered over `span`, and polls each once. Keeps those still pending.
async fn start<T: Job>(span: Span, timer: impl Fn(Duration) -> T) -> Vec<Pin<Box<T>>> {
    let mut random = fastrand::Rng::with_seed(1);
    let width = span.width.as_nanos() as u64;
    // tokio would otherwise stop registering timers once the task's budget of polls was spent.
    tokio::task::unconstrained(poll_fn(move |cx| {
        let mut pending = Vec::with_capacity(TIMERS);
        for _ in 0..TIMERS {
            let mut timer = Box::pin(timer(span.from + Duration::from_nanos(random.u64(..width))));
            if timer.as_mut().poll(cx).is_pending() {
                pending.push(timer);
            }
        }
        Poll::Ready(pending)
    }))
    .await
}

async fn start_and_cancel<T: Job>(timer: impl Fn(Duration) -> T) {
    assert_eq!(start(FAR, timer).await.len(), TIMERS, "a timer fired early");
}

async fn await_all<T: Job>(timers: Vec<Pin<Box<T>>>) {
    for timer in timers {
        timer.await;
    }
}

fn cancel_wall<R: Runtime, T: Job>(length: usize, sleep_until: fn(Instant) -> T) -> [f64; 1] {
    R::run(time_rounds(length, TIMERS, move || {
        let now = Instant::now();
        start_and_cancel(move |delay| sleep_until(now + delay))
    }))
}

fn cancel_game(length: usize) -> [f64; 1] {
    let mut exec = Framebeat::executor(Framebeat::WORKERS);
    let task = exec.spawn(time_rounds(length, TIMERS, || start_and_cancel(framebeat::wait)));
    exec.tick(&mut (), Duration::ZERO);
    task.now_or_never().expect("one step does it all").expect("the task completes")
}

/// The time between starting the last timer and the first deadline is not counted.
fn fire_wall<R: Runtime, T: Job>(length: usize, sleep_until: fn(Instant) -> T) -> [f64; 1] {
    R::run(async move {
        let mut costs = Vec::new();
        for _ in 0..3 * length {
            let began = Instant::now();
            let timers = start(NEAR, move |delay| sleep_until(began + delay)).await;
            let idle = NEAR.from.saturating_sub(began.elapsed());
            assert!(idle.is_zero() || timers.len() == TIMERS, "a timer fired early");
            await_all(timers).await;
            let took = began.elapsed();
            assert!(took >= NEAR.from, "the timers fired early");
            costs.push(nanos_each(took - idle, TIMERS));
        }
        [Summary::of(costs).median]
    })
}

fn fire_game(length: usize) -> [f64; 1] {
    let mut exec = Framebeat::executor(Framebeat::WORKERS);
    let round = |_| {
        let began = Instant::now();
        let task = exec.spawn(async { await_all(start(NEAR, framebeat::wait).await).await });
        exec.tick(&mut (), NEAR.from - NEAR.width);
        assert!(!task.is_finished(), "the timers fired early");
        exec.tick(&mut (), 2 * NEAR.width);
        let took = began.elapsed();
        task.now_or_never().expect("all timers have fired").expect("the task completes");
        nanos_each(took, TIMERS)
    };
    [Summary::of((0..3 * length).map(round)).median]
}

//! The paused clock, beside the threads that tokio's runtime does not have.

use std::time::Duration;

use framebeat_tests::watchdog;

use crate::support::{builder, tokio};
use tokio::time::{self, Instant};

const HOUR: Duration = Duration::from_secs(3600);

fn paused(body: impl AsyncFnOnce() + Send + 'static) {
    watchdog(|| builder(0).start_paused(true).build().unwrap().block_on(body()));
}

#[test]
fn the_clock_waits_for_file_operations_and_blocking_closures() {
    paused(async || {
        let start = Instant::now();
        for _ in 0..100 {
            time::timeout(HOUR, tokio::fs::metadata(".")).await.unwrap().unwrap();
            time::timeout(HOUR, tokio::task::spawn_blocking(|| {})).await.unwrap().unwrap();
        }
        time::sleep(HOUR).await;
        assert_eq!(start.elapsed(), HOUR);
    });
}

#[test]
fn a_sleep_on_another_thread_wakes_the_idle_worker() {
    paused(async || {
        let handle = tokio::runtime::Handle::current();
        let (done, finished) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            handle.block_on(async { time::sleep(HOUR).await });
            done.send(())
        });
        finished.await.unwrap();
    });
}

#[test]
fn a_sleep_goes_on_through_a_pause_and_a_resume() {
    watchdog(|| {
        builder(0).build().unwrap().block_on(async {
            let start = Instant::now();
            let sleeper = tokio::spawn(time::sleep(HOUR + Duration::from_millis(20)));
            tokio::task::yield_now().await;
            time::pause();
            time::advance(HOUR).await;
            time::resume();
            sleeper.await.unwrap();
            assert!(start.elapsed() >= HOUR + Duration::from_millis(20));
        });
    });
}

#[test]
fn sleeps_end_in_the_order_of_their_deadlines() {
    paused(async || {
        let nap = |hours| async move {
            time::sleep(HOUR * hours).await;
            hours
        };
        let naps = tokio::task::JoinSet::from_iter([3, 1, 4, 2].map(nap));
        assert_eq!(naps.join_all().await, [1, 2, 3, 4]);
    });
}

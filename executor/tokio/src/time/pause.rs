//! Controlling the clock in tests.

use std::sync::Arc;
use std::time::Duration;

use crate::runtime::Handle;

use super::Clock;

#[track_caller]
fn clock() -> Arc<Clock> {
    let clock = Handle::current().0.clock.clone();
    clock.expect("only the `current_thread` runtime's clock can be paused, as in `#[tokio::test]`")
}

/// Stops the runtime's clock. Whenever the runtime then has nothing to do and no blocking work is
/// in progress, the clock jumps to the next timer.
///
/// The timers of libraries built on real tokio, and framebeat's own, go on in real time.
///
/// ```
/// # use framebeat_tokio as tokio;
/// use tokio::time::{self, Duration, Instant};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// time::pause();
/// let start = Instant::now();
/// time::sleep(Duration::from_secs(3600)).await;
/// assert_eq!(start.elapsed(), Duration::from_secs(3600));
/// # }
/// ```
///
/// # Panics
///
/// Outside a current-thread runtime, and if the clock is paused already.
#[track_caller]
pub fn pause() {
    assert!(clock().pause(), "time is already frozen");
}

/// Lets the clock run on from its present reading.
///
/// # Panics
///
/// Unless it is [paused](pause).
#[track_caller]
pub fn resume() {
    assert!(clock().resume(), "time is not frozen");
}

/// Moves the clock on in one jump, wakes the timers that this passes, and yields.
///
/// # Panics
///
/// Unless it is [paused](pause).
pub async fn advance(duration: Duration) {
    assert!(clock().advance(duration), "time is not frozen");
    crate::task::yield_now().await;
}

//! Wall time: timers that run whether or not frames do, and that no pause or time scale touches.
//!
//! They are finer than a millisecond and never early. The names and meanings are tokio's. For time
//! that belongs to the game, see [`wait`](crate::wait).
//!
//! ```
//! use framebeat::prelude::*;
//!
//! Executor::new().block_on(async {
//!     let reply = time::timeout(Duration::from_millis(1), std::future::pending::<()>()).await;
//!     assert!(reply.is_err());
//! });
//! ```

mod interval;
mod sleep;
mod timeout;

/// std's `Instant`, except in a browser, where that has no clock and this is `web-time`'s.
#[doc(no_inline)]
pub use crate::platform::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use sleep::{Sleep, now, sleep, sleep_until};
pub use timeout::{Elapsed, Timeout, timeout, timeout_at};

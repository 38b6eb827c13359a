//! Splitting a heavy loop over the executor's own threads.
//!
//! These calls are synchronous and may borrow. They work in tasks, in modules, inside
//! [`Local::with`](crate::Local::with) and inside each other.
//!
//! - The calling thread runs only that call's jobs, never tasks, and can finish them alone. So the
//!   jobs of one call must not wait for each other.
//! - Other threads help at the caller's ring, and leave a loop when more urgent work arrives.
//! - A loop that takes only a few microseconds stays on its caller.
//! - A call returns or unwinds only when all of its jobs have ended. If several panic, the caller
//!   gets one of the panics; after a panic, a loop may skip items that have not started.
//! - Results do not depend on the number of workers, except that [`fan_out`] gives one for each thread.
//!
//! # Panics
//!
//! Each function panics with no current executor. Outside a task, use
//! [`Handle::enter`](crate::Handle::enter).
//!
//! ```
//! use framebeat::prelude::*;
//!
//! let exec = Executor::new();
//! let _entered = exec.handle().enter();
//! let mut heights = vec![0.0_f32; 10_000];
//! parallel::for_each_mut(&mut heights, |x, height| *height = (x as f32).sqrt());
//! let peak = parallel::map_reduce(&heights, |_, &height| height, f32::max);
//! assert_eq!(peak, Some(9999.0_f32.sqrt()));
//! ```

mod first_panic;
mod fork;
mod join;
mod range;
mod scope;
mod slices;

pub use join::join;
pub use scope::{Scope, scope};
#[expect(deprecated, reason = "released programs call it")]
pub use slices::broadcast;
pub use slices::{fan_out, for_chunks_mut, for_each, for_each_mut, map_reduce};

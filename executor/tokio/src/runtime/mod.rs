//! Building a runtime, and reaching it.
//!
//! A runtime is a framebeat executor and a reactor. Its threads:
//!
//! | Thread | Runs |
//! |---|---|
//! | workers | spawned tasks; a current-thread runtime's one worker is whoever calls `block_on` |
//! | frame thread | frames, once [`Handle::start_frames`] is called, and the shutdown |
//! | reactor | tokio's I/O driver, and the tasks and timers of libraries built on real tokio; with [no such thread](Builder::reactor_threads), the workers do that |
//! | timer thread | framebeat's wall timers, from the first sleep on |
//! | blocking threads | `spawn_blocking` and tokio's file operations, on demand |

mod builder;
mod crew;
mod current_thread;
mod driver;
mod frame_runtime;
mod frame_thread;
mod handle;
mod local_runtime;
mod metrics;
mod owner;
mod reactor;
mod start;
mod threads;

pub use builder::Builder;
pub use frame_runtime::FrameRuntime;
pub use handle::{EnterGuard, Handle, Id, TryCurrentError};
pub use local_runtime::{LocalOptions, LocalRuntime};
pub use metrics::RuntimeMetrics;
pub use owner::Runtime;
pub use real_tokio::runtime::{RuntimeFlavor, is_rt_shutdown_err};

pub(crate) use crew::lend_worker;

/// The index of the worker that is running the caller, from 0. `None` on any other thread.
///
/// In a current-thread runtime, the `block_on` that runs the tasks is worker 0.
pub fn worker_index() -> Option<usize> {
    crate::context::WORKER.get()
}

//! Pinning threads to cores, which keeps their caches warm and their timing even.
//!
//! A *core* here is a hardware thread, by the operating system's number for it. Pinning works on
//! Linux, Android and Windows; elsewhere it is refused with [`PinError::Unsupported`]. It can do harm
//! where other programs are busy, because a pinned thread cannot move to a free core.
//!
//! [`Builder::pin_workers`](crate::Builder::pin_workers) pins the workers. A module's thread, or
//! the frame thread, pins itself:
//!
//! ```
//! use framebeat::{affinity, prelude::*};
//!
//! let mut exec = Executor::new();
//! let audio = exec.handle().module("audio", || ())?;
//! let pinned = audio.call(|()| affinity::pin_to(affinity::allowed_cores()?[0]));
//! if let Err(refusal) = exec.block_on(pinned).unwrap() {
//!     eprintln!("the audio thread stays unpinned: {refusal}");
//! }
//! # Ok::<(), framebeat::Error>(())
//! ```
//!
//! The threads that an executor starts never inherit a pin. On Linux and Android, any other thread
//! or process that a pinned thread starts does, so start those in [`spawn_blocking`](crate::spawn_blocking).

use std::io;
use std::sync::Arc;

use crate::platform::affinity;

/// Why a thread was not pinned. It runs on as it did before.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PinError {
    /// This operating system does not pin threads.
    #[error("threads cannot be pinned on this operating system")]
    Unsupported,
    /// The core is not one of [`allowed_cores`].
    #[error("core {core} is not one that this process may use, which are {allowed:?}")]
    #[non_exhaustive]
    NotAllowed {
        /// The core that was asked for.
        core: usize,
        /// The cores that could have been.
        allowed: Vec<usize>,
    },
    /// There are more workers than cores. Two on one core would only take turns.
    #[error("every core already has a worker pinned to it")]
    NoCoreLeft,
    /// The operating system refused, as a sandbox may.
    #[error("the operating system refused to pin the thread: {cause}")]
    #[non_exhaustive]
    Refused {
        /// The system's error.
        cause: Arc<io::Error>,
    },
}

fn refusal(cause: io::Error) -> PinError {
    match cause.kind() {
        io::ErrorKind::Unsupported => PinError::Unsupported,
        _ => PinError::Refused { cause: Arc::new(cause) },
    }
}

/// The cores that the process may use, lowest first, as `taskset` or a container has limited them.
///
/// On Linux and Android, where each thread has its own set, it is the caller's from before any
/// [`pin_to`].
///
/// # Errors
///
/// If the operating system does not tell.
pub fn allowed_cores() -> Result<Vec<usize>, PinError> {
    affinity::allowed().map_err(refusal)
}

/// Keeps the calling thread on `core`, until it is pinned to another.
///
/// # Errors
///
/// If `core` is not one of [`allowed_cores`], or the operating system refuses.
pub fn pin_to(core: usize) -> Result<(), PinError> {
    let allowed = allowed_cores()?;
    if !allowed.contains(&core) {
        return Err(PinError::NotAllowed { core, allowed });
    }
    affinity::pin(core).map_err(refusal)
}

/// Pins the calling thread as worker `number`, from 1. The first core is given out last, so that
/// with the default number of workers it is left to the frame thread.
pub(crate) fn pin_worker(number: usize) -> Result<usize, PinError> {
    let allowed = allowed_cores()?;
    if number > allowed.len() {
        return Err(PinError::NoCoreLeft);
    }
    let core = allowed[number % allowed.len()];
    affinity::pin(core).map(|()| core).map_err(refusal)
}

//! What WebAssembly lacks: usually threads, and in a browser also sleep and a clock in std.

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[doc(no_inline)]
pub use std::time::Instant;
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[doc(no_inline)]
pub use web_time::Instant;

const IS_BROWSER: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Whether std can start a thread.
pub(crate) const HAS_THREADS: bool =
    !IS_BROWSER && cfg!(any(not(target_family = "wasm"), target_feature = "atomics", wasi_threads));

/// Whether a thread can sleep for a given time. Under WASI even the only thread can.
pub(crate) const CAN_SLEEP: bool = !IS_BROWSER;

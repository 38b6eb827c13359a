//! What `wasm32-unknown-unknown` lacks: threads, and a clock in std.

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[doc(no_inline)]
pub use std::time::Instant;
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[doc(no_inline)]
pub use web_time::Instant;

/// Without them, the one thread that there is cannot sleep either.
pub(crate) const HAS_THREADS: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

//! The errors of timers.

use std::{fmt, io};

pub use real_tokio::time::error::Error;

/// A [`Timeout`](super::Timeout) ran out before its future was ready.
#[derive(Debug, PartialEq, Eq)]
pub struct Elapsed(pub(super) ());

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("deadline has elapsed")
    }
}

impl std::error::Error for Elapsed {}

impl From<Elapsed> for io::Error {
    fn from(_: Elapsed) -> Self {
        io::ErrorKind::TimedOut.into()
    }
}

impl From<real_tokio::time::error::Elapsed> for Elapsed {
    fn from(_: real_tokio::time::error::Elapsed) -> Self {
        Self(())
    }
}

//! The state of the threads that run blocking closures.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Runnable, Seat};

/// It is all under one lock, so a closure is never queued unseen while a thread goes idle.
#[derive(Default)]
pub(crate) struct BlockingPool {
    pub(crate) queue: VecDeque<Runnable>,
    pub(crate) threads: Vec<Arc<Seat>>,
    pub(crate) idle: Vec<Arc<Seat>>,
    pub(crate) closed: bool,
}

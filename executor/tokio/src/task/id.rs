//! Telling tasks apart.

use std::fmt;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::context::TASK;

/// Names a task. No two in a process share one.
///
/// ```
/// # use framebeat_tokio as tokio;
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let task = tokio::spawn(async { tokio::task::id() });
/// assert_eq!(task.id(), task.await.unwrap());
/// # }
/// ```
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(NonZeroU64);

impl Id {
    pub(super) fn next() -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(ISSUED.fetch_add(1, Ordering::Relaxed)))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The id of the task whose code is running.
///
/// # Panics
///
/// Outside the tasks of this crate. The future of `block_on` is not one.
#[track_caller]
pub fn id() -> Id {
    try_id().expect("`task::id` was called outside a task; use `task::try_id` there")
}

/// As [`id`], with `None` in place of the panic.
pub fn try_id() -> Option<Id> {
    TASK.get()
}

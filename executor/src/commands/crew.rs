//! Sharing a merge with the executor's threads, if there is an executor.

use crate::parallel;
use crate::runtime::try_current;

/// The threads that a merge can use.
#[derive(Clone, Copy)]
pub(super) struct Crew(usize);

impl Crew {
    /// Fewer commands than this are not worth moving to another core's cache.
    pub(super) const SHARE: usize = 4096;

    pub(super) fn current() -> Self {
        let threads = try_current(|current| {
            let is_outsider = current.thread.is_none_or(|thread| thread.index().is_none());
            current.core().idle.seats().len() + usize::from(is_outsider)
        });
        Self(threads.unwrap_or(1))
    }

    pub(super) fn threads(self) -> usize {
        self.0
    }

    /// Whether work on so many commands should be split.
    pub(super) fn shares(self, commands: usize) -> bool {
        self.0 > 1 && commands >= 2 * Self::SHARE
    }

    /// Calls `body` with parts of `items` and their offsets, in parallel if that is worth it.
    #[track_caller] // A loop's cost is learnt by call site.
    pub(super) fn for_parts<I: Send>(self, items: &mut [I], body: impl Fn(usize, &mut [I]) + Sync) {
        if self.shares(items.len()) {
            parallel::for_chunks_mut(items, Self::SHARE, &body);
        } else {
            body(0, items);
        }
    }
}

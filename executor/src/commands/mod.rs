//! Commands that many threads record, and that one gets back in order of their keys.
//!
//! Threads fill blocks from a common stock (`recording`). A merge packs each command's key and
//! place into one word (`packing`), sorts the words (`radix`), and then moves each command once,
//! straight to where it belongs (`batch`).

mod batch;
mod crew;
mod packing;
mod radix;
mod recording;
mod sort_key;
mod thread_number;

use std::{fmt, mem};

use crate::platform::Mutex;

use batch::Batch;
use crew::Crew;
use recording::Recording;
pub use sort_key::SortKey;

/// Collects commands from any number of threads, and returns them sorted by a 64-bit key.
///
/// Each thread pushes into a buffer of its own. The buffers draw on one stock of memory, so however
/// the pushes fall over the threads, a frame that is no larger than an earlier one allocates
/// nothing. That memory is kept until this is dropped.
///
/// # Order
///
/// Commands with equal keys from one poll, job or plain thread keep the order in which they were
/// pushed. Between two of those, the order depends on which threads ran them. For an order that is
/// the same in every run, let no two share a key: put the entity's index in the key's low bits.
///
/// ```
/// use framebeat::prelude::*;
///
/// let commands = CommandBuffers::new();
/// let (opaque, overlay) = (SortKey::new(0, 0, 0, 0)?, SortKey::new(0, 0, 1, 0)?);
/// std::thread::scope(|threads| {
///     threads.spawn(|| commands.push(overlay.into(), "score"));
///     threads.spawn(|| commands.push(opaque.near_first(9.0).into(), "hill"));
///     commands.push(opaque.near_first(2.5).into(), "hero");
/// });
/// let drawn: Vec<_> = commands.merge().into_iter().map(|(_, name)| name).collect();
/// assert_eq!(drawn, ["hero", "hill", "score"]);
/// # Ok::<(), framebeat::Error>(())
/// ```
pub struct CommandBuffers<T> {
    recording: Recording<T>,
    /// A merge takes it out, so that it holds no lock while it waits for other threads.
    batch: Mutex<Batch<T>>,
}

impl<T: Send> CommandBuffers<T> {
    /// Empty buffers. They need no executor.
    pub fn new() -> Self {
        Self { recording: Recording::new(), batch: Mutex::default() }
    }

    /// Records `command` in this thread's buffer.
    #[inline]
    pub fn push(&self, key: u64, command: T) {
        self.recording.push(key, command);
    }

    /// As [`merge_into`](Self::merge_into), with a new vector.
    #[must_use = "the commands are taken out of the buffers"]
    pub fn merge(&self) -> Vec<(u64, T)> {
        let mut merged = Vec::new();
        self.merge_into(&mut merged);
        merged
    }

    /// Takes all commands, and replaces the contents of `merged` with them, lowest key first.
    ///
    /// The current executor's free threads help, as in a [`parallel`](crate::parallel) call. With no executor the
    /// caller does it all. A push that races with this ends up in this merge or in the next.
    ///
    /// # Panics
    ///
    /// If there are more than about four billion commands.
    pub fn merge_into(&self, merged: &mut Vec<(u64, T)>) {
        merged.clear();
        let crew = Crew::current();
        let mut batch = mem::take(&mut *self.batch.lock());
        let varying = self.recording.collect(&mut batch.blocks);
        batch.drain_sorted(varying, crew, merged);
        self.recording.restock(&mut batch.blocks, merged.len(), crew.threads());
        batch.reserve();
        *self.batch.lock() = batch;
    }
}

impl<T: Send> Default for CommandBuffers<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for CommandBuffers<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandBuffers").finish_non_exhaustive()
    }
}

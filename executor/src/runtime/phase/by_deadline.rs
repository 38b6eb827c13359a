//! Putting a phase's waiters that have deadlines in order.
//!
//! A batch that was in order when it was stepped is filled again in the same order. So from one frame
//! to the next it is enough to sort the batches, and to merge the few whose ranges overlap.

use std::sync::Arc;

use crate::runtime::Lane;
use crate::runtime::task::{Batch, TaskRef};

/// So many are woken one by one. That orders them exactly among other tasks with a deadline, and has
/// their polls timed, so that their latest starts follow what they cost.
const FEW: usize = 64;

struct Sorted {
    /// The latest starts of the batch's first and last tasks.
    first: u64,
    last: u64,
    batch: Arc<Batch>,
}

/// Buffers, kept between phases for their capacity.
#[derive(Default)]
pub(super) struct ByDeadline {
    batches: Vec<Sorted>,
    merged: Vec<(u64, TaskRef)>,
}

impl ByDeadline {
    pub(super) fn is_worth_it(lane: Lane, waiters: usize) -> bool {
        lane.is_step() && waiters > FEW
    }

    /// Returns the batches in order, each with the latest start of its first task.
    pub(super) fn sort(
        &mut self,
        batches: impl Iterator<Item = Arc<Batch>>,
    ) -> impl Iterator<Item = (u64, Arc<Batch>)> {
        self.batches.extend(batches.map(|mut batch| {
            let (first, last) = unshared(&mut batch).sort_by_latest_start().unwrap_or_default();
            Sorted { first, last, batch }
        }));
        self.batches.sort_unstable_by_key(|sorted| (sorted.first, sorted.last));
        let mut rest = &mut self.batches[..];
        while let Some(mut reach) = rest.first().map(|sorted| sorted.last) {
            let overlaps = |next: &&Sorted| {
                let overlaps = next.first < reach;
                reach = reach.max(next.last);
                overlaps
            };
            let count = 1 + rest[1..].iter().take_while(overlaps).count();
            let overlapping;
            (overlapping, rest) = rest.split_at_mut(count);
            if count > 1 {
                merge(overlapping, &mut self.merged);
            }
        }
        self.batches.drain(..).map(|sorted| (sorted.first, sorted.batch))
    }
}

fn unshared(batch: &mut Arc<Batch>) -> &mut Batch {
    Arc::get_mut(batch).expect("a batch is not shared until it is queued")
}

fn merge(overlapping: &mut [Sorted], merged: &mut Vec<(u64, TaskRef)>) {
    let has_timers = overlapping.iter().any(|sorted| sorted.batch.is_of_timers());
    for sorted in &mut *overlapping {
        merged.extend(unshared(&mut sorted.batch).drain().map(|task| (task.latest_start(), task)));
    }
    // This sort finds the runs that are in order already.
    merged.sort_by_key(|&(key, _)| key);
    let mut tasks = merged.drain(..).peekable();
    for sorted in overlapping {
        sorted.first = tasks.peek().map_or(sorted.last, |&(key, _)| key);
        let batch = unshared(&mut sorted.batch);
        batch.extend(tasks.by_ref().take(Batch::CAPACITY).map(|(_, task)| task));
        batch.sort_by_latest_start();
        if has_timers {
            batch.mark_as_timers();
        }
    }
}

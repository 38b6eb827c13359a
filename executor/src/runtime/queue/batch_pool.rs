//! Spent batches, kept so that steady frames do not allocate.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::platform::Mutex;
use crate::runtime::spare_room::is_wasteful;
use crate::runtime::task::Batch;

#[derive(Default)]
pub(crate) struct BatchPool(Mutex<Pool>);

#[derive(Default)]
struct Pool {
    spent: VecDeque<Arc<Batch>>,
    made: usize,
    /// The most that have been in use at once since the last trim.
    peak: usize,
    has_run_out: bool,
}

impl BatchPool {
    const GROWTH: usize = 8;

    /// An empty batch that nothing else refers to.
    pub(crate) fn take(&self) -> Arc<Batch> {
        let pool = &mut *self.0.lock();
        pool.peak = pool.peak.max(pool.made.saturating_sub(pool.spent.len()));
        for _ in 0..pool.spent.len() {
            let Some(mut batch) = pool.spent.pop_front() else { break };
            // A thread may still be polling the batch's last task.
            if let Some(unshared) = Arc::get_mut(&mut batch) {
                unshared.reset();
                return batch;
            }
            pool.spent.push_back(batch);
        }
        pool.has_run_out = true;
        pool.grow(Self::GROWTH);
        pool.spent.pop_back().expect("it has just grown")
    }

    pub(crate) fn put(&self, spent: Arc<Batch>) {
        self.0.lock().spent.push_back(spent);
    }

    /// Follows a frame. How many batches the same tasks need depends on how the threads interleave,
    /// since one may be left a quarter empty. So a frame that ran out gets that much to spare.
    pub(crate) fn keep_margin(&self) {
        let pool = &mut *self.0.lock();
        if std::mem::take(&mut pool.has_run_out) {
            pool.grow(Self::GROWTH + pool.made / 3);
        }
    }

    pub(super) fn trim(&self) {
        let pool = &mut *self.0.lock();
        let in_use = pool.made.saturating_sub(pool.spent.len());
        let peak = std::mem::take(&mut pool.peak).max(in_use);
        if is_wasteful(pool.made * Batch::CAPACITY, peak * Batch::CAPACITY) {
            pool.spent.truncate(peak + Self::GROWTH);
            pool.made = in_use + pool.spent.len();
            pool.spent.shrink_to(pool.made);
        }
    }
}

impl Pool {
    fn grow(&mut self, count: usize) {
        self.made += count;
        // The list gets room for those in use too.
        self.spent.reserve(self.made - self.spent.len());
        self.spent.extend(std::iter::repeat_with(|| Arc::new(Batch::new())).take(count));
    }
}

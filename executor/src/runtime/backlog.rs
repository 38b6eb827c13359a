//! Things that wait for the next report.

use concurrent_queue::ConcurrentQueue;

use crate::platform::atomic::{AtomicUsize, Ordering};

/// It has a bound, since without frames nothing takes them. Those past it are only counted.
pub(crate) struct Backlog<T> {
    listed: ConcurrentQueue<T>,
    unlisted: AtomicUsize,
    #[cfg(feature = "metrics")]
    total: AtomicUsize,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self {
            listed: ConcurrentQueue::unbounded(),
            unlisted: AtomicUsize::new(0),
            #[cfg(feature = "metrics")]
            total: AtomicUsize::new(0),
        }
    }
}

impl<T> Backlog<T> {
    const MOST_LISTED: usize = 1 << 16;

    pub(crate) fn push(&self, item: T) {
        #[cfg(feature = "metrics")]
        self.total.fetch_add(1, Ordering::Relaxed);
        if self.listed.len() >= Self::MOST_LISTED || self.listed.push(item).is_err() {
            self.unlisted.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// How many there have ever been.
    #[cfg(feature = "metrics")]
    pub(crate) fn total(&self) -> u64 {
        self.total.load(Ordering::Relaxed) as u64
    }

    /// Moves what is listed to `list`, and returns how many more there were.
    pub(crate) fn take_into(&self, list: &mut Vec<T>) -> usize {
        if self.listed.is_empty() {
            return 0;
        }
        list.extend(self.listed.try_iter().take(self.listed.len()));
        self.unlisted.swap(0, Ordering::Relaxed)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn what_comes_past_the_bound_is_counted() {
        let (backlog, mut list) = (Backlog::default(), Vec::new());
        (0..65_540).for_each(|item| backlog.push(item));
        assert_eq!((backlog.take_into(&mut list), list.len()), (4, 65_536));
        assert_eq!(backlog.take_into(&mut list), 0);
    }
}

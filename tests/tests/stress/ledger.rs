//! Counting futures, and checking how each is polled and dropped.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::thread::{self, ThreadId};

#[derive(Default)]
pub struct Ledger {
    operations: AtomicU64,
    /// A second drop takes it below zero.
    live: AtomicI64,
    wrong_threads: AtomicU64,
}

impl Ledger {
    pub fn count_operation(&self) {
        self.operations.fetch_add(1, Relaxed);
    }

    pub fn operations(&self) -> u64 {
        self.operations.load(Relaxed)
    }

    pub fn live(&self) -> i64 {
        self.live.load(SeqCst)
    }

    pub fn assert_settled(&self) {
        assert_eq!(self.live(), 0, "futures were dropped twice, or never");
        assert_eq!(self.wrong_threads.load(SeqCst), 0, "futures left their threads");
    }
}

/// Lives as long as one future.
pub struct Witness {
    ledger: Arc<Ledger>,
    home: Option<ThreadId>,
    is_polled: AtomicBool,
}

impl Witness {
    /// If `is_bound`, the future must stay on this thread.
    pub fn new(ledger: &Arc<Ledger>, is_bound: bool) -> Self {
        ledger.live.fetch_add(1, SeqCst);
        let home = is_bound.then(|| thread::current().id());
        Self { ledger: ledger.clone(), home, is_polled: AtomicBool::new(false) }
    }

    fn check_thread(&self) {
        if self.home.is_some_and(|home| home != thread::current().id()) {
            self.ledger.wrong_threads.fetch_add(1, SeqCst);
        }
    }

    pub async fn watch(self, future: impl Future<Output = ()>) {
        let mut future = pin!(future);
        poll_fn(|cx| {
            self.check_thread();
            assert!(!self.is_polled.swap(true, Relaxed), "a future was polled twice at once");
            let polled = future.as_mut().poll(cx);
            self.is_polled.store(false, Relaxed);
            polled
        })
        .await;
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.check_thread();
        self.ledger.live.fetch_sub(1, SeqCst);
    }
}

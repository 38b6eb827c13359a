//! What the modules of this binary share.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use framebeat::prelude::*;
use framebeat_tests::{DT, on_each_executor};

/// Runs `body` at each worker count, with an executor that has been entered.
#[track_caller]
pub fn with_executor(body: impl Fn(&mut Executor<()>) + Send + Sync + 'static) {
    on_each_executor(move |exec| {
        let _entered = exec.handle().enter();
        body(exec);
    });
}

/// One frame. Whatever this thread has just spawned takes its first step in it.
pub fn tick(exec: &mut Executor<()>) -> FrameReport {
    exec.tick(&mut (), DT)
}

pub fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Callback<F>(F);

    impl<F: Fn()> Wake for Callback<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }

    Waker::from(Arc::new(Callback(on_wake)))
}

pub fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    poll_with(future, Waker::noop())
}

/// Measures how many tasks are inside a section at once.
#[derive(Clone, Default)]
pub struct Crowd(Arc<[AtomicUsize; 2]>);

impl Crowd {
    /// Stays in the section across a yield.
    pub async fn pass(&self) {
        let [inside, peak] = &*self.0;
        peak.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        yield_now().await;
        inside.fetch_sub(1, SeqCst);
    }

    pub fn peak(&self) -> usize {
        self.0[1].load(SeqCst)
    }
}

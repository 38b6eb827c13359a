//! A future that is made at its first poll, on the thread that polls it.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

pin_project! {
    /// An `async` block would drop the made future inside its poll, where a panic in the destructor
    /// loses the output, or aborts the process if the poll has panicked too.
    #[project = Projection]
    pub(super) enum Deferred<M, F> {
        Unmade { make: Option<M> },
        Made { #[pin] future: F },
    }
}

impl<M: FnOnce() -> F, F: Future> Future for Deferred<M, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        loop {
            match self.as_mut().project() {
                Projection::Made { future } => return future.poll(cx),
                Projection::Unmade { make } => {
                    let make = make.take().expect("a task is not polled after it has panicked");
                    self.set(Self::Made { future: make() });
                }
            }
        }
    }
}

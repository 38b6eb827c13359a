//! The future that the executor, a blocking thread or a `LocalSet` polls: the user's, with its id,
//! its runtime and its budget. However it ends, its future is dropped and then its handle is told.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::budget;
use crate::context::{self, MODE, Mode, TASK};
use crate::runtime::Handle;
use crate::support::{Payload, catch, contain};

use super::JoinError;
use super::local_queue::LocalTask;
use super::outcome::Outcome;

pub(super) enum Home {
    Workers(Handle),
    Blocking(Handle),
    /// It runs in the context of whatever polls its set.
    LocalSet(Arc<LocalTask>),
}

impl Home {
    /// Makes one poll. It is not generic, so that it is compiled once and not for each future.
    fn run(&self, poll: &mut dyn FnMut()) -> Result<(), Payload> {
        catch(|| match self {
            Self::Blocking(_) => budget::unlimited(poll),
            Self::LocalSet(_) => budget::fresh(poll),
            Self::Workers(_) => {
                // A frame thread is in async code only while it polls.
                let _mode = (MODE.get() == Mode::Sync).then(|| context::set(&MODE, Mode::Shared));
                let _polling = context::set(&context::IN_ASYNC_TASK, true);
                budget::fresh(poll);
            }
        })
    }

    /// Does nothing on the runtime's own threads.
    #[inline]
    fn enter(&self) -> Option<crate::runtime::EnterGuard<'_>> {
        let (Self::Workers(handle) | Self::Blocking(handle)) = self else { return None };
        (!context::is_current(handle) && context::is_alive()).then(|| handle.enter())
    }
}

pin_project! {
    pub(super) struct Harness<F: Future> {
        #[pin]
        future: Option<F>,
        // Absent once it has been finished.
        outcome: Option<Arc<Outcome<F::Output>>>,
        home: Home,
    }

    impl<F: Future> PinnedDrop for Harness<F> {
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            if let Some(outcome) = this.outcome.take() {
                let _scope = (this.home.enter(), context::set(&TASK, Some(outcome.id)));
                let cancelled = Err(JoinError::cancelled(outcome.id));
                end(this.future, this.home, &outcome, cancelled);
            }
        }
    }
}

impl<F: Future> Harness<F> {
    pub(super) fn new(future: F, outcome: Arc<Outcome<F::Output>>, home: Home) -> Self {
        if let Home::Workers(handle) = &home {
            handle.0.counters.task_starts();
        }
        Self { future: Some(future), outcome: Some(outcome), home }
    }
}

impl<F: Future> Future for Harness<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        let home = &*this.home;
        let Some(id) = this.outcome.as_ref().map(|outcome| outcome.id) else {
            return Poll::Ready(());
        };
        let _scope = (home.enter(), context::set(&TASK, Some(id)));
        let result = if matches!(home, Home::Workers(handle) if handle.is_shut_down()) {
            Err(JoinError::cancelled(id))
        } else {
            let mut polled = Poll::Pending;
            match (home.run(&mut || polled = poll_or_drop(this.future.as_mut(), cx)), polled) {
                (Ok(()), Poll::Pending) => return Poll::Pending,
                (Ok(()), Poll::Ready(output)) => Ok(output),
                (Err(payload), _) => Err(JoinError::panicked(id, payload)),
            }
        };

        let panic = result.as_ref().err().filter(|error| error.is_panic()).map(JoinError::message);
        if let Some(outcome) = this.outcome.take() {
            end(this.future, home, &outcome, result);
        }
        // The handle has the payload. The executor gets a copy, for its reports and its policy.
        match panic.filter(|_| matches!(home, Home::Workers(_))) {
            Some(Some(message)) => std::panic::resume_unwind(Box::new(message)),
            Some(None) => std::panic::resume_unwind(Box::new(())),
            None => Poll::Ready(()),
        }
    }
}

/// If the poll panics, the future is dropped during the unwinding, so that its guards poison.
fn poll_or_drop<F: Future>(future: Pin<&mut Option<F>>, cx: &mut Context<'_>) -> Poll<F::Output> {
    struct Polling<'a, F>(Pin<&'a mut Option<F>>, bool);

    impl<F> Drop for Polling<'_, F> {
        fn drop(&mut self) {
            let Self(future, has_returned) = self;
            if !*has_returned {
                future.set(None);
            }
        }
    }

    let mut polling = Polling(future, false);
    let polled = polling.0.as_mut().as_pin_mut().expect("the task has not ended").poll(cx);
    polling.1 = true;
    polled
}

fn end<F: Future>(
    mut future: Pin<&mut Option<F>>,
    home: &Home,
    outcome: &Outcome<F::Output>,
    mut result: Result<F::Output, JoinError>,
) {
    if let Err(payload) = catch((&mut || future.set(None)) as &mut dyn FnMut()) {
        let lost = std::mem::replace(&mut result, Err(JoinError::panicked(outcome.id, payload)));
        contain(|| drop(lost));
    }
    match home {
        Home::Workers(handle) => handle.0.counters.task_ends(),
        Home::Blocking(_) => {}
        Home::LocalSet(task) => task.mark_finished(),
    }
    outcome.finish(result);
}
